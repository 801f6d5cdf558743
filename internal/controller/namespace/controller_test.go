package namespace_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	clocktesting "k8s.io/utils/clock/testing"

	"kinship.dev/kinship/internal/controlplane"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

func TestEachNamespaceGetsItsWholePause(t *testing.T) {
	ctx, clock, config := t.Context(), clocktesting.NewFakeClock(time.Now()), controlplane.DefaultConfig()
	config.Clock, config.Controllers, config.Tuning.NamespacePause = clock, []string{"namespace"}, 5*time.Second
	cluster := clustertest.Must(controlplane.Start(ctx, config))
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	defer func() { check(cluster.Stop()) }()
	core := kubernetes.NewForConfigOrDie(cluster.Config()).CoreV1()
	namespaces, contents := core.Namespaces(), core.ConfigMaps("old")
	createAndDelete := func(content string) {
		clustertest.Must(namespaces.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "old"}}, metav1.CreateOptions{}))
		clustertest.Must(contents.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: content}}, metav1.CreateOptions{}))
		check(namespaces.Delete(ctx, "old", metav1.DeleteOptions{}))
	}
	expectAfter := func(step time.Duration, want int) {
		t.Helper()
		check(cluster.Settle(ctx))
		clock.Step(step)
		check(cluster.Settle(ctx))
		if left := clustertest.Must(contents.List(ctx, metav1.ListOptions{})).Items; len(left) != want {
			t.Fatalf("%d ConfigMaps are left, want %d", len(left), want)
		}
	}

	createAndDelete("first")
	expectAfter(3*time.Second, 1)
	forced := clustertest.Must(namespaces.Get(ctx, "old", metav1.GetOptions{}))
	forced.Spec.Finalizers = nil
	clustertest.Must(namespaces.Finalize(ctx, forced, metav1.UpdateOptions{}))

	// Neither the first one's timer nor a change of the contents cuts the replacement's pause short.
	createAndDelete("second")
	check(contents.Delete(ctx, "first", metav1.DeleteOptions{}))
	expectAfter(4999*time.Millisecond, 1)
	expectAfter(time.Millisecond, 0)
	if _, err := namespaces.Get(ctx, "old", metav1.GetOptions{}); err == nil {
		t.Error("the namespace is still there")
	}
}

// Kubernetes marks every Pod long before a kubelet has removed one, so its collector never edits a held Pod.
func TestAHeldPodIsMarkedBeforeItsOwnerGoes(t *testing.T) {
	c, ctx := clustertest.Start(t), t.Context()
	old := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "old"}}
	clustertest.Must(c.CoreV1().Namespaces().Create(ctx, old, metav1.CreateOptions{}))
	c.Settle()
	pods := c.CoreV1().Pods("old")
	create := func(meta metav1.ObjectMeta) *corev1.Pod {
		spec := corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "x"}}}
		return clustertest.Must(pods.Create(ctx, &corev1.Pod{ObjectMeta: meta, Spec: spec}, metav1.CreateOptions{}))
	}
	lasting := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "lasting"}}
	lasting = clustertest.Must(c.CoreV1().ConfigMaps("old").Create(ctx, lasting, metav1.CreateOptions{}))
	first := create(metav1.ObjectMeta{Name: "a"})
	for range 300 {
		create(metav1.ObjectMeta{GenerateName: "between-"})
	}
	create(metav1.ObjectMeta{Name: "held", Finalizers: []string{"example.com/hold"}, OwnerReferences: []metav1.OwnerReference{
		{APIVersion: "v1", Kind: "ConfigMap", Name: lasting.Name, UID: lasting.UID},
		{APIVersion: "v1", Kind: "Pod", Name: first.Name, UID: first.UID},
	}})
	c.Settle()
	if err := c.CoreV1().Namespaces().Delete(ctx, "old", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	c.Settle()
	if owners := clustertest.Must(pods.Get(ctx, "held", metav1.GetOptions{})).OwnerReferences; len(owners) != 2 {
		t.Errorf("the held Pod's owners are %v, want both", owners)
	}
}
