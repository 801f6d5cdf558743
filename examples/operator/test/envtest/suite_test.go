// This is an ordinary envtest suite: one API server and one operator for all tests, and no other controller.
package envtest_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship/examples/operator/site"
)

var admin client.Client

func TestMain(m *testing.M) {
	if err := runSuite(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runSuite(m *testing.M) (err error) {
	ctrl.SetLogger(logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})))
	removeAssets, err := provideAssets()
	if err != nil {
		return err
	}
	defer removeAssets()

	env := &envtest.Environment{
		UseExistingCluster: new(false), ControlPlaneStartTimeout: time.Minute,
		CRDDirectoryPaths: []string{"../../config/crd/bases"}, ErrorIfCRDPathMissing: true,
		WebhookInstallOptions: envtest.WebhookInstallOptions{Paths: []string{"../../config/webhook"}},
	}
	config, err := env.Start()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, env.Stop()) }()
	if admin, err = client.New(config, client.Options{Scheme: site.NewScheme()}); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	manager, err := newManager(ctx, env)
	if err != nil {
		return err
	}
	stopped := make(chan error, 1)
	go func() { stopped <- manager.Start(ctx) }()
	if err = await(ctx, func() error { return manager.GetWebhookServer().StartedChecker()(nil) }); err == nil {
		m.Run()
	}
	stop()
	return errors.Join(err, <-stopped)
}

// newManager returns the operator, running under its role.
func newManager(ctx context.Context, env *envtest.Environment) (ctrl.Manager, error) {
	if err := admin.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: site.Namespace}}); err != nil {
		return nil, err
	}
	files, _ := filepath.Glob("../../config/rbac/*role*.yaml") // Only a malformed pattern fails.
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		obj := &unstructured.Unstructured{}
		if err := yaml.Unmarshal(text, obj); err != nil {
			return nil, err
		}
		if err := client.NewNamespacedClient(admin, site.Namespace).Create(ctx, obj); err != nil {
			return nil, err
		}
	}
	user, err := env.AddUser(envtest.User{Name: "system:serviceaccount:" + site.Namespace + ":" + site.ServiceAccount}, env.Config)
	if err != nil {
		return nil, err
	}
	serving := env.WebhookInstallOptions
	return site.NewManager(user.Config(), ctrl.Options{WebhookServer: webhook.NewServer(webhook.Options{
		Host: serving.LocalServingHost, Port: serving.LocalServingPort, CertDir: serving.LocalServingCertDir,
	})})
}

// await returns nil once condition does, or else its last error.
func await(ctx context.Context, condition func() error) (last error) {
	err := wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, 30*time.Second, true, func(context.Context) (bool, error) {
		last = condition()
		return last == nil, nil
	})
	return errors.Join(err, last)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
