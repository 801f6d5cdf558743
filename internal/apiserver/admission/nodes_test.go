package admission_test

import (
	"maps"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

func cpu(amount string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
}

func startWithNode(t *testing.T) *clustertest.Cluster {
	t.Helper()
	c := clustertest.Start(t, kinship.WithControllers())
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "n", Labels: map[string]string{corev1.LabelTopologyZone: "z", corev1.LabelHostname: "n"}},
		Status:     corev1.NodeStatus{Allocatable: cpu("2")},
	}
	clustertest.Must(c.CoreV1().Nodes().Create(t.Context(), node, metav1.CreateOptions{}))
	return c
}

func TestAPodGetsItsNodesZone(t *testing.T) {
	pods := startWithNode(t).CoreV1().Pods("default")
	for _, node := range []string{"n", ""} {
		pod := newPod("")
		pod.Labels, pod.Spec.NodeName = map[string]string{"app": "web", corev1.LabelTopologyZone: "own"}, node
		pod = clustertest.Must(pods.Create(t.Context(), pod, metav1.CreateOptions{}))
		if node == "" {
			binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Kind: "Node", Name: "n"}}
			if err := pods.Bind(t.Context(), binding, metav1.CreateOptions{}); err != nil {
				t.Fatal(err)
			}
		}
		got := clustertest.Must(pods.Get(t.Context(), pod.Name, metav1.GetOptions{})).Labels
		if !maps.Equal(got, map[string]string{"app": "web", corev1.LabelTopologyZone: "z"}) {
			t.Errorf("a Pod created with nodeName %q has the labels %v", node, got)
		}
	}
}

func TestAResizeMustFitTheNode(t *testing.T) {
	pods, pod := startWithNode(t).CoreV1().Pods("default"), newPod("")
	pod.Spec.NodeName, pod.Spec.Containers[0].Resources.Requests = "n", cpu("1")
	pod = clustertest.Must(pods.Create(t.Context(), pod, metav1.CreateOptions{}))
	pod.Spec.Containers[0].Resources.Requests = cpu("3")
	_, err := pods.UpdateResize(t.Context(), pod.Name, pod, metav1.UpdateOptions{})
	if !apierrors.HasStatusCause(err, "NodeCapacity") || !strings.HasSuffix(err.Error(), "cpu, requested: 3000, allocatable: 2000") {
		t.Errorf("beyond the node: %v", err)
	}
	pod.Spec.Containers[0].Resources.Requests = cpu("2")
	if _, err := pods.UpdateResize(t.Context(), pod.Name, pod, metav1.UpdateOptions{}); err != nil {
		t.Errorf("to the whole node: %v", err)
	}
}
