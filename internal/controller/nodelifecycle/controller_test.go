package nodelifecycle_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kubelet/kubelettest"
)

const (
	cutOff    = "metadata: {annotations: {kinship.dev/unreachable: 'true'}}"
	reconnect = "metadata: {annotations: {kinship.dev/unreachable: null}}"
	patient   = "nodeName: node-1, tolerations: [{operator: Exists, effect: NoExecute, tolerationSeconds: 60}]"
)

func expectTaints(t *testing.T, c *kubelettest.Cluster, want ...string) {
	t.Helper()
	var got []string
	for _, taint := range clustertest.Must(c.CoreV1().Nodes().Get(t.Context(), "node-1", metav1.GetOptions{})).Spec.Taints {
		got = append(got, taint.ToString())
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the taints are %v, want %v", got, want)
	}
}

func TestUnreachableNodeHoldsItsEvictedPodsUntilItIsBack(t *testing.T) {
	c := kubelettest.Start(t)
	c.Run("web", "", patient)
	c.Run("agent", "", "nodeName: node-1, tolerations: [{operator: Exists}]")
	c.PatchNode("node-1", cutOff)
	expectTaints(t, c, "node.kubernetes.io/unreachable:NoSchedule", "node.kubernetes.io/unreachable:NoExecute")
	c.Advance(59 * time.Second)
	c.Expect("web", "Running app=running")
	c.Advance(time.Second)
	c.ExpectCondition("web", corev1.DisruptionTarget, "True DeletionByTaintManager")
	c.Advance(time.Hour)
	c.Expect("web", "Running terminating app=running")
	c.Expect("agent", "Running app=running")

	c.PatchNode("node-1", reconnect)
	expectTaints(t, c)
	c.Expect("web", "gone")
	c.Expect("agent", "Running ready app=running")
}

func TestTolerationStartsAfreshWithEachOutage(t *testing.T) {
	c := kubelettest.Start(t)
	c.Run("web", "", patient)
	for range 3 {
		c.PatchNode("node-1", cutOff)
		c.Advance(50 * time.Second)
		c.PatchNode("node-1", reconnect)
		c.Expect("web", "Running ready app=running")
	}
	c.ExpectEvent("web", "TaintManagerEviction", "Cancelling deletion of Pod default/web")
}

func TestUsersTaintEvicts(t *testing.T) {
	c := kubelettest.Start(t)
	c.Run("plain", "", "nodeName: node-1")
	c.Run("patient", "", patient)
	c.PatchNode("node-1", "spec: {taints: [{key: example.com/repair, effect: NoExecute}]}")
	c.Expect("plain", "gone")
	c.Expect("patient", "Running ready app=running")
	c.Advance(time.Minute)
	c.Expect("patient", "gone")
}

func TestTaintsFollowConditionsAndCordons(t *testing.T) {
	c := kubelettest.Start(t)
	c.Run("web", "", patient)
	c.PatchNode("node-1", "spec: {unschedulable: true}")
	expectTaints(t, c, "node.kubernetes.io/unschedulable:NoSchedule")
	c.PatchNode("node-1", "spec: {unschedulable: false}")
	c.PatchNode("node-1", "status: {conditions: [{type: DiskPressure, status: 'True'}, {type: Ready, status: 'False'}]}", "status")
	expectTaints(t, c,
		"node.kubernetes.io/disk-pressure:NoSchedule", "node.kubernetes.io/not-ready:NoSchedule", "node.kubernetes.io/not-ready:NoExecute")
	c.Expect("web", "Running app=running")
	c.PatchNode("node-1", "status: {conditions: [{type: DiskPressure, status: 'False'}, {type: Ready, status: 'True'}]}", "status")
	expectTaints(t, c)
	c.Expect("web", "Running ready app=running")
}
