// Package site tests a small operator with testclient. For each ConfigMap that names an image, the operator makes a Deployment.
package site

import (
	"context"
	"testing"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"kinship.dev/kinship/testclient"
)

func TestABrokenImageKeepsRestartingAndLeavesNothing(t *testing.T) {
	ctx := t.Context()
	cluster := testclient.Start(t, "--apply", "../config")
	startOperator(t, cluster.ServiceAccountKubeconfig(t, "default", "operator"))
	admin := must(client.New(must(clientcmd.BuildConfigFromFlags("", cluster.Kubeconfig())), client.Options{}))

	cluster.ScriptPods(t, testclient.Pods{Image: "blog:2"}, "run-time=0s", "exit-code=1")
	site := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "blog"}, Data: map[string]string{"image": "blog:2"}}
	check(t, admin.Create(ctx, site))
	cluster.WaitFor(t, func() error { return admin.Get(ctx, client.ObjectKeyFromObject(site), &appsv1.Deployment{}) })
	cluster.SettleWith(t, "system:serviceaccount:default:operator")

	cluster.Advance(t, time.Hour)
	var pods corev1.PodList
	check(t, admin.List(ctx, &pods))
	if restarts := pods.Items[0].Status.ContainerStatuses[0].RestartCount; restarts < 10 {
		t.Errorf("an hour gave %d restarts", restarts)
	}

	check(t, admin.Delete(ctx, site))
	cluster.CheckLeaks(t, "default", "configmap/blog")
}

func startOperator(t *testing.T, kubeconfig string) {
	log.SetLogger(logr.Discard())
	skip := true // Tests in one process share the controller's name.
	operator := must(manager.New(must(clientcmd.BuildConfigFromFlags("", kubeconfig)), manager.Options{
		Metrics: metrics.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: &skip},
	}))
	deploy := func(ctx context.Context, site *corev1.ConfigMap) (reconcile.Result, error) {
		if site.Data["image"] == "" {
			return reconcile.Result{}, nil
		}
		return reconcile.Result{}, client.IgnoreAlreadyExists(operator.GetClient().Create(ctx, deploymentOf(site)))
	}
	check(t, builder.ControllerManagedBy(operator).For(&corev1.ConfigMap{}).
		Complete(reconcile.AsReconciler(operator.GetClient(), reconcilerFunc(deploy))))
	stopped := make(chan error)
	go func() { stopped <- operator.Start(t.Context()) }()
	t.Cleanup(func() { check(t, <-stopped) })
}

type reconcilerFunc func(context.Context, *corev1.ConfigMap) (reconcile.Result, error)

func (f reconcilerFunc) Reconcile(ctx context.Context, site *corev1.ConfigMap) (reconcile.Result, error) {
	return f(ctx, site)
}

func deploymentOf(site *corev1.ConfigMap) *appsv1.Deployment {
	labels, owner := map[string]string{"site": site.Name}, metav1.NewControllerRef(site, corev1.SchemeGroupVersion.WithKind("ConfigMap"))
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: site.Namespace, Name: site.Name, OwnerReferences: []metav1.OwnerReference{*owner}},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: site.Data["image"]}}},
			},
		},
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
