package podgc_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/kubelet/kubelettest"
)

func TestPodWaitsForANodeThatMayJoin(t *testing.T) {
	c := kubelettest.Start(t)
	c.Run("early", "", "nodeName: late")
	c.Run("astray", "", "nodeName: never")
	c.Advance(39 * time.Second)
	c.Expect("astray", "Pending")
	c.Settled(c.CoreV1().Nodes().Create(t.Context(), kubelettest.Decode[corev1.Node]("metadata: {name: late}"), metav1.CreateOptions{}))
	c.Advance(time.Second)
	c.Expect("astray", "gone")
	c.Expect("early", "Running ready app=running")
	c.Settled(nil, c.CoreV1().Nodes().Delete(t.Context(), "late", metav1.DeleteOptions{}))
	c.Expect("early", "gone")
}

func TestOutOfServiceReleasesOnlyTerminatingPods(t *testing.T) {
	c := kubelettest.Start(t)
	for _, name := range []string{"deleted", "kept"} {
		c.Run(name, "", "nodeName: node-1, tolerations: [{operator: Exists}]")
	}
	c.PatchNode("node-1", "metadata: {annotations: {kinship.dev/unreachable: 'true'}}")
	c.Delete("deleted")
	c.Expect("deleted", "Running terminating app=running")
	c.PatchNode("node-1", "spec: {taints: [{key: node.kubernetes.io/out-of-service, effect: NoExecute}]}")
	c.Expect("deleted", "gone")
	c.Expect("kept", "Running app=running")
}
