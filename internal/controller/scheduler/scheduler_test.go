package scheduler_test

import (
	"fmt"
	"maps"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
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
	set := kubelettest.Decode[appsv1.ReplicaSet](`metadata: {name: web}, spec: {replicas: 9,
		selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'app:1'}]}}}`)
	c.Settled(c.AppsV1().ReplicaSets("default").Create(t.Context(), set, metav1.CreateOptions{}))
	got := map[string]int{}
	for _, pod := range clustertest.Must(c.Pods.List(t.Context(), metav1.ListOptions{LabelSelector: "app=web"})).Items {
		got[pod.Spec.NodeName]++
	}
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
	c.Settled(c.StorageV1().StorageClasses().Create(t.Context(), kubelettest.Decode[storagev1.StorageClass](
		"metadata: {name: slow}, provisioner: example.com/slow, volumeBindingMode: WaitForFirstConsumer"), metav1.CreateOptions{}))
	c.Settled(c.CoreV1().PersistentVolumeClaims("default").Create(t.Context(), kubelettest.Decode[corev1.PersistentVolumeClaim](
		"metadata: {name: data}, spec: {storageClassName: slow, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"),
		metav1.CreateOptions{}))
	c.Run("db", "", "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}], "+wholeNode)
	c.Run("rival", "", wholeNode)
	expectNode(t, c, "db", "")
	expectNode(t, c, "rival", "")
	c.Delete("db")
	expectNode(t, c, "rival", "node-1")
}
