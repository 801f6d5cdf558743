// This suite gives each test a cluster and an operator of its own, with all of the cluster's controllers.
package kinship_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"kinship.dev/kinship"
	"kinship.dev/kinship/examples/operator/site"
	"kinship.dev/kinship/kinshiptest"
)

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard()) // This logger is the whole process's. Each manager gets its test's.
	m.Run()
}

// start returns a new cluster in which the operator runs, and a client for its administrator.
func start(t *testing.T) (*kinshiptest.Cluster, client.Client) {
	t.Helper()
	cluster, admin := startCluster(t)
	startOperator(t, cluster)
	return cluster, admin
}

func startCluster(t *testing.T) (*kinshiptest.Cluster, client.Client) {
	t.Helper()
	t.Parallel()
	cluster := kinshiptest.Start(t,
		kinshiptest.WithManifests("../../config/crd", "../../config/rbac", "../../config/webhook"),
		kinshiptest.WithOptions(kinship.WithAdmissionPlugins("OwnerReferencesPermissionEnforcement")))
	admin, err := client.New(cluster.Config(), client.Options{Scheme: site.NewScheme()})
	must(t, err)
	return cluster, admin
}

// startOperator runs the operator under its role, until stop is called or the test ends.
func startOperator(t *testing.T, cluster *kinshiptest.Cluster) (stop func()) {
	t.Helper()
	serving := cluster.WebhookServer(t)
	manager, err := site.NewManager(cluster.ServiceAccountConfig(t, site.Namespace, site.ServiceAccount), ctrl.Options{
		WebhookServer: webhook.NewServer(webhook.Options{Host: serving.Host, Port: serving.Port, CertDir: serving.CertDir}),
		Logger:        logr.FromSlogHandler(cluster.Logger().Handler()),
		// Every test's controller has the same name.
		Controller: config.Controller{SkipNameValidation: new(true)},
	})
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- manager.Start(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-stopped; err != nil {
			t.Errorf("the operator failed: %v", err)
		}
	})
	t.Cleanup(stop)
	cluster.WaitForWebhooks(t)
	return stop
}

func createBlog(t *testing.T, admin client.Client) *site.Site {
	t.Helper()
	blog := &site.Site{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "blog"},
		Spec:       site.Spec{Host: "blog.example.com", Image: "blog:1"},
	}
	must(t, admin.Create(t.Context(), blog))
	return blog
}

// hasReason is the condition that the operator has seen the Site's latest spec, and gives Ready this reason.
func hasReason(t *testing.T, admin client.Client, blog *site.Site, reason string) func() error {
	return func() error {
		if err := admin.Get(t.Context(), client.ObjectKeyFromObject(blog), blog); err != nil {
			return err
		}
		ready := meta.FindStatusCondition(blog.Status.Conditions, "Ready")
		if ready == nil || ready.Reason != reason || ready.ObservedGeneration != blog.Generation {
			return fmt.Errorf("at generation %d, Ready is %v; want the reason %s", blog.Generation, ready, reason)
		}
		return nil
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
