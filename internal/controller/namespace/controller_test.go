package namespace_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/controlplane/clustertest"
)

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
