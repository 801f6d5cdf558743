package scheduler_test

import (
	"fmt"
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/kubelet/kubelettest"
)

const wholeNode = "containers: [{name: app, image: 'app:1', resources: {requests: {cpu: 64}}}]"

func expectNode(t *testing.T, c *kubelettest.Cluster, pod, want string) {
	t.Helper()
	if got := c.Pod(pod).Spec.NodeName; got != want {
		t.Fatalf("Pod %s is on node %q, want %q", pod, got, want)
	}
}

func TestControllersPodsAreSpreadWhateverElseRuns(t *testing.T) {
	c := kubelettest.Start(t)
	for i := range 5 {
		c.Run(fmt.Sprint("other-", i), "", "nodeName: node-1")
	}
	replicate(t, c, "web", 9, "")
	got := podsByNode(t, c, "web")
	if want := map[string]int{"node-1": 3, "node-2": 3, "node-3": 3}; !maps.Equal(got, want) {
		t.Errorf("the Pods are on %v, want %v", got, want)
	}
}

func TestPreferences(t *testing.T) {
	c := kubelettest.Start(t)
	prefer := func(kind string) string {
		return "affinity: {" + kind + ": {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, " +
			"podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db}}}}]}}"
	}
	c.PatchNode("node-1", "spec: {taints: [{key: example.com/old, effect: PreferNoSchedule}]}")
	c.Run("db", "", "")
	expectNode(t, c, "db", "node-2")
	c.Run("near", "", prefer("podAffinity"))
	expectNode(t, c, "near", "node-2")
	for i := range 3 {
		name := fmt.Sprint("far-", i)
		c.Run(name, "", prefer("podAntiAffinity"))
		expectNode(t, c, name, "node-3")
	}
	c.Run("web-1", "", "nodeName: node-2")
	c.Run("web-2", "", "topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, "+
		"whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: web}}}]")
	expectNode(t, c, "web-2", "node-3")
}

func TestFreedRoomGoesToTheHighestPriority(t *testing.T) {
	c := kubelettest.Start(t, kinship.WithNodes(1))
	high := kubelettest.Decode[schedulingv1.PriorityClass]("metadata: {name: high}, value: 10, preemptionPolicy: Never")
	c.Settled(c.SchedulingV1().PriorityClasses().Create(t.Context(), high, metav1.CreateOptions{}))
	c.Run("holder", "run-time=1s", "restartPolicy: Never, "+wholeNode)
	c.Run("humble", "", wholeNode)
	c.Run("urgent", "", "priorityClassName: high, "+wholeNode)
	c.ExpectEvent("urgent", "FailedScheduling", "preemption: not eligible due to preemptionPolicy=Never.")
	c.PatchPod("holder", "metadata: {annotations: {kinship.dev/run-time: 0s}}")
	expectNode(t, c, "urgent", "node-1")
	expectNode(t, c, "humble", "")
}

func TestPodWaitsForTheFirstNode(t *testing.T) {
	c := kubelettest.Start(t, kinship.WithNodes(0))
	c.Run("web", "", "")
	c.ExpectEvent("web", "FailedScheduling", "no nodes available to schedule pods")
	c.Settled(c.CoreV1().Nodes().Create(t.Context(), kubelettest.Decode[corev1.Node](
		"metadata: {name: mine}, status: {capacity: {pods: 1}, conditions: [{type: Ready, status: 'True'}]}"), metav1.CreateOptions{}))
	c.Expect("web", "Running ready app=running")
	c.Run("second", "", "")
	c.ExpectEvent("second", "FailedScheduling", "0/1 nodes are available: 1 Too many pods.")
}

func TestHugeRequestDoesNotOverflow(t *testing.T) {
	c := kubelettest.Start(t)
	c.Run("greedy", "", "containers: [{name: app, image: 'app:1', resources: {requests: {cpu: 9E}}}]")
	c.ExpectEvent("greedy", "FailedScheduling", "3 Insufficient cpu")
}

func TestRoomIsKeptWhileAVolumeIsMade(t *testing.T) {
	c := kubelettest.Start(t, kinship.WithNodes(1))
	addSlowClaim(t, c)
	c.Run("db", "", mountsData+wholeNode)
	c.Run("rival", "", wholeNode)
	expectNode(t, c, "db", "")
	expectNode(t, c, "rival", "")
	c.Delete("db")
	expectNode(t, c, "rival", "node-1")
}

func TestPreemptedReplicaIsReplacedOnlyWhereThereIsRoom(t *testing.T) {
	c := kubelettest.Start(t, kinship.WithNodes(0))
	addNode(t, c, "mine", "")
	addHighPriority(t, c)
	replicate(t, c, "web", 110, "")
	replicate(t, c, "urgent", 10, "priorityClassName: high")
	if got, want := podsByNode(t, c, "urgent"), map[string]int{"mine": 10}; !maps.Equal(got, want) {
		t.Errorf("the Pods of high priority are on %v, want %v", got, want)
	}
	if got, want := podsByNode(t, c, "web"), map[string]int{"mine": 100, "": 10}; !maps.Equal(got, want) {
		t.Errorf("the others are on %v, want %v", got, want)
	}
}

func TestNominatedPodsAntiAffinityHoldsItsNode(t *testing.T) {
	c := kubelettest.Start(t, kinship.WithNodes(1))
	addHighPriority(t, c)
	c.Run("pest-1", "shutdown-delay=10s", "")
	c.Run("urgent", "", "priorityClassName: high, "+shunsPests)
	c.Run("pest-2", "", "")
	c.ExpectEvent("pest-2", "FailedScheduling", "1 node(s) didn't satisfy existing pods anti-affinity rules")
	c.Delete("urgent")
	expectNode(t, c, "pest-2", "node-1")
}

func TestResizeFreesRoom(t *testing.T) {
	c := kubelettest.Start(t, kinship.WithNodes(1))
	c.Run("holder", "", wholeNode)
	c.Run("small", "", "containers: [{name: app, image: 'app:1', resources: {requests: {cpu: 1}}}]")
	expectNode(t, c, "small", "")
	c.PatchPod("holder", "spec: {containers: [{name: app, resources: {requests: {cpu: 63}}}]}", "resize")
	expectNode(t, c, "small", "node-1")
}
