package nodelifecycle_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kubelet/kubelettest"
)

func expectEvents(t *testing.T, c *kubelettest.Cluster, source string, want ...string) {
	t.Helper()
	c.Settle()
	var got []string
	events := clustertest.Must(c.CoreV1().Events("default").List(t.Context(), metav1.ListOptions{FieldSelector: "source=" + source}))
	for _, event := range events.Items {
		got = append(got, event.Reason+": "+event.Message)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("Events (-want +got):\n%s", diff)
	}
}

func TestANodeThatJoinsAndLeavesIsAnnounced(t *testing.T) {
	c := kubelettest.Start(t)
	clustertest.Must(c.CoreV1().Nodes().Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "late"}}, metav1.CreateOptions{}))
	c.Settle()
	if err := c.CoreV1().Nodes().Delete(t.Context(), "late", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	expectEvents(t, c, "node-controller",
		"RegisteredNode: Node late event: Registered Node late in Controller",
		"RemovingNode: Node late event: Removing Node late from Controller")
}

func TestOnlyAnEvictionThatWasStillToComeIsCancelled(t *testing.T) {
	c := kubelettest.Start(t)
	c.Run("deleted", "", patient)
	c.Run("evicted", "", "nodeName: node-1")
	c.PatchNode("node-1", "spec: {taints: [{key: example.com/out, effect: NoExecute}]}")
	if err := c.CoreV1().Pods("default").Delete(t.Context(), "deleted", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	expectEvents(t, c, "taint-eviction-controller",
		"TaintManagerEviction: Cancelling deletion of Pod default/deleted",
		"TaintManagerEviction: Marking for deletion Pod default/evicted")
}
