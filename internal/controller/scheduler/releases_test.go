package scheduler_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kubelet/kubelettest"
)

const (
	mountsData = "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}], "
	shunsPests = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
		"[{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: pest}}}]}}"
	driver = "disks.example.com"
)

// acrossReleases runs a test as the last release before a change, and as the first with it.
func acrossReleases(t *testing.T, since, nodes int, test func(t *testing.T, c *kubelettest.Cluster, changed bool)) {
	for _, minor := range []int{since - 1, since} {
		version := fmt.Sprint("1.", minor)
		t.Run(version, func(t *testing.T) {
			test(t, kubelettest.Start(t, kinship.WithNodes(nodes), kinship.WithKubernetesVersion(version)), minor == since)
		})
	}
}

func either(changed bool, after, before string) string {
	if changed {
		return after
	}
	return before
}

func addHighPriority(t *testing.T, c *kubelettest.Cluster) {
	class := kubelettest.Decode[schedulingv1.PriorityClass]("metadata: {name: high}, value: 10")
	c.Settled(c.SchedulingV1().PriorityClasses().Create(t.Context(), class, metav1.CreateOptions{}))
}

// addSlowClaim creates the PVC data, which nothing provisions.
func addSlowClaim(t *testing.T, c *kubelettest.Cluster) {
	c.Settled(c.StorageV1().StorageClasses().Create(t.Context(), kubelettest.Decode[storagev1.StorageClass](
		"metadata: {name: slow}, provisioner: "+driver+", volumeBindingMode: WaitForFirstConsumer"), metav1.CreateOptions{}))
	c.Settled(c.CoreV1().PersistentVolumeClaims("default").Create(t.Context(), kubelettest.Decode[corev1.PersistentVolumeClaim](
		"metadata: {name: data}, spec: {storageClassName: slow, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"),
		metav1.CreateOptions{}))
}

func addDriver(t *testing.T, c *kubelettest.Cluster, spec string) {
	object := kubelettest.Decode[storagev1.CSIDriver]("metadata: {name: " + driver + "}, spec: {" + spec + "}")
	c.Settled(c.StorageV1().CSIDrivers().Create(t.Context(), object, metav1.CreateOptions{}))
}

func expectSelected(t *testing.T, c *kubelettest.Cluster, want string) {
	t.Helper()
	claim := clustertest.Must(c.CoreV1().PersistentVolumeClaims("default").Get(t.Context(), "data", metav1.GetOptions{}))
	if got := claim.Annotations["volume.kubernetes.io/selected-node"]; got != want {
		t.Fatalf("the PVC's selected node is %q, want %q", got, want)
	}
}

func expectMessage(t *testing.T, c *kubelettest.Cluster, pod, want string) {
	t.Helper()
	if got := pods.Condition(c.Pod(pod), corev1.PodScheduled); got == nil || got.Message != want {
		t.Fatalf("Pod %s has the condition %+v, want the message %q", pod, got, want)
	}
}

func TestPodIsNominatedWhileItsVolumeIsMade(t *testing.T) {
	acrossReleases(t, 35, 1, func(t *testing.T, c *kubelettest.Cluster, changed bool) {
		addSlowClaim(t, c)
		c.Run("db", "", mountsData)
		if got, want := c.Pod("db").Status.NominatedNodeName, either(changed, "node-1", ""); got != want {
			t.Errorf("the Pod is nominated to %q, want %q", got, want)
		}
		c.Advance(10 * time.Minute)
		c.ExpectCondition("db", corev1.PodScheduled, "False SchedulerError")
		expectMessage(t, c, "db", `running PreBind plugin "VolumeBinding": binding volumes: context deadline exceeded`)
	})
}

func TestVictimThatIsNotBoundYetIsRequeued(t *testing.T) {
	acrossReleases(t, 36, 1, func(t *testing.T, c *kubelettest.Cluster, changed bool) {
		addHighPriority(t, c)
		addSlowClaim(t, c)
		c.Run("db", "", mountsData+wholeNode)
		c.Run("urgent", "", "priorityClassName: high, "+wholeNode)
		expectNode(t, c, "urgent", "node-1")
		c.ExpectEvent("db", "Preempted", "on node node-1")
		c.Expect("db", either(changed, "Pending", "gone"))
	})
}

func TestPodIsRetriedOnceAPodThatShunsItHasGone(t *testing.T) {
	acrossReleases(t, 36, 1, func(t *testing.T, c *kubelettest.Cluster, changed bool) {
		c.Run("hermit", "", shunsPests)
		c.Run("pest", "", "")
		c.Delete("hermit")
		expectNode(t, c, "pest", either(changed, "node-1", ""))
		c.Advance(5 * time.Minute)
		expectNode(t, c, "pest", "node-1")
	})
}

func TestPreemptorSaysWhereItWillGo(t *testing.T) {
	acrossReleases(t, 37, 1, func(t *testing.T, c *kubelettest.Cluster, changed bool) {
		addHighPriority(t, c)
		c.Run("humble", "shutdown-delay=10s", wholeNode)
		c.Run("urgent", "", "priorityClassName: high, "+wholeNode)
		expectMessage(t, c, "urgent", "0/1 nodes are available: 1 Insufficient cpu."+
			either(changed, " preemption: found a potential placement for pod on node node-1, preempting 1 victims", ""))
		c.Advance(10 * time.Second)
		expectNode(t, c, "urgent", "node-1")
	})
}

func TestBalanceIsJudgedByItsImprovement(t *testing.T) {
	acrossReleases(t, 36, 2, func(t *testing.T, c *kubelettest.Cluster, changed bool) {
		requests := func(list string) string {
			return "containers: [{name: app, image: 'app:1', resources: {requests: {" + list + "}}}]"
		}
		// Both nodes are a quarter full on average. With the Pod, node-1 is the better balanced, but only node-2 gains.
		c.Run("even", "", "nodeName: node-1, "+requests("cpu: 16, memory: 64Gi"))
		c.Run("lopsided", "", "nodeName: node-2, "+requests("cpu: 0, memory: 128Gi"))
		c.Run("new", "", requests("cpu: 8, memory: 0"))
		expectNode(t, c, "new", either(changed, "node-2", "node-1"))
	})
}

func TestImageVolumesCountForLocality(t *testing.T) {
	acrossReleases(t, 36, 2, func(t *testing.T, c *kubelettest.Cluster, changed bool) {
		c.PatchNode("node-2", "status: {images: [{names: ['model:1'], sizeBytes: 1000000000}]}", "status")
		c.Run("web", "", "volumes: [{name: model, image: {reference: 'model:1'}}]")
		expectNode(t, c, "web", either(changed, "node-2", "node-1"))
	})
}

func TestVolumeGoesWhereThereIsMostCapacity(t *testing.T) {
	acrossReleases(t, 37, 2, func(t *testing.T, c *kubelettest.Cluster, changed bool) {
		addDriver(t, c, "storageCapacity: true")
		addSlowClaim(t, c)
		for node, size := range map[string]string{"node-1": "2Gi", "node-2": "20Gi"} {
			c.Settled(c.StorageV1().CSIStorageCapacities("default").Create(t.Context(), kubelettest.Decode[storagev1.CSIStorageCapacity](
				fmt.Sprintf("metadata: {name: %s}, storageClassName: slow, capacity: %s, nodeTopology: {matchLabels: {kubernetes.io/hostname: %[1]s}}",
					node, size)), metav1.CreateOptions{}))
		}
		c.Run("db", "", mountsData)
		expectSelected(t, c, either(changed, "node-2", "node-1"))
	})
}

func TestDriverMayHaveToBeInstalled(t *testing.T) {
	c := kubelettest.Start(t, kinship.WithNodes(0))
	addNode(t, c, "mine", "")
	addDriver(t, c, "preventPodSchedulingIfMissing: true")
	addSlowClaim(t, c)
	c.Run("db", "", mountsData)
	c.ExpectEvent("db", "FailedScheduling", "1 "+driver+" CSI driver is not installed on the node.")
	c.Settled(c.StorageV1().CSINodes().Create(t.Context(), kubelettest.Decode[storagev1.CSINode](
		"metadata: {name: mine}, spec: {drivers: [{name: "+driver+", nodeID: mine}]}"), metav1.CreateOptions{}))
	expectSelected(t, c, "mine")
}

func TestPodNeedsANodeThatDeclaresItsFeatures(t *testing.T) {
	const restartsAll = "restartPolicy: Never, containers: [{name: app, image: 'app:1', restartPolicy: Never, " +
		"restartPolicyRules: [{action: RestartAllContainers, exitCodes: {operator: In, values: [42]}}]}]"
	c := kubelettest.Start(t, kinship.WithNodes(1))
	addNode(t, c, "mine", "")
	c.Run("anywhere", "", restartsAll)
	expectNode(t, c, "anywhere", "node-1")
	c.Run("picky", "", "nodeSelector: {kubernetes.io/hostname: mine}, "+restartsAll)
	c.ExpectEvent("picky", "FailedScheduling", "1 node(s) didn't match Pod's required features")
	c.PatchNode("mine", "status: {declaredFeatures: [RestartAllContainersOnContainerExits]}", "status")
	expectNode(t, c, "picky", "mine")
}
