package admission_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

func newPod(account string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "web-"},
		Spec:       corev1.PodSpec{ServiceAccountName: account, Containers: []corev1.Container{{Name: "web", Image: "web:1"}}},
	}
}

func TestPodNeedNotWaitForTheDefaultAccount(t *testing.T) {
	c := clustertest.Start(t, kinship.WithControllers("serviceaccount"))
	for range 50 {
		wanted := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "new-"}}
		namespace := clustertest.Must(c.CoreV1().Namespaces().Create(t.Context(), wanted, metav1.CreateOptions{}))
		if _, err := c.CoreV1().Pods(namespace.Name).Create(t.Context(), newPod(""), metav1.CreateOptions{}); err != nil {
			t.Fatal(err)
		}
	}
}

func TestWithNoControllersAdmissionIsEnvtests(t *testing.T) {
	c := clustertest.Start(t, kinship.WithControllers())
	pods := c.CoreV1().Pods("default")
	pod := clustertest.Must(pods.Create(t.Context(), newPod("missing"), metav1.CreateOptions{}))
	if len(pod.Spec.Volumes) != 0 || len(pod.Spec.Tolerations) != 2 {
		t.Errorf("the Pod has volumes %v and tolerations %v, want none and two", pod.Spec.Volumes, pod.Spec.Tolerations)
	}
	pod.Spec.Priority, pod.Spec.PreemptionPolicy, pod.Spec.Tolerations = nil, nil, nil
	if _, err := pods.Update(t.Context(), pod, metav1.UpdateOptions{}); err != nil {
		t.Errorf("replace the Pod with what was first sent: %v", err)
	}
	newNode := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "new"}}
	node := clustertest.Must(c.CoreV1().Nodes().Create(t.Context(), newNode, metav1.CreateOptions{}))
	if taints := node.Spec.Taints; len(taints) != 1 || taints[0].ToString() != "node.kubernetes.io/not-ready:NoSchedule" {
		t.Errorf("the Node has taints %v, want not-ready", taints)
	}
}

func TestSimulatedNodesAreNotLeftTainted(t *testing.T) {
	for _, controllers := range [][]string{{"*"}, {"*", "-nodelifecycle"}} {
		c := clustertest.Start(t, kinship.WithControllers(controllers...))
		if node := clustertest.Must(c.CoreV1().Nodes().Get(t.Context(), "node-1", metav1.GetOptions{})); len(node.Spec.Taints) > 0 {
			t.Errorf("with %v, the Node has taints %v", controllers, node.Spec.Taints)
		}
	}
}
