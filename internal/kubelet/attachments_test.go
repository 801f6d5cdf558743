package kubelet_test

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kubelet/kubelettest"
)

const (
	running  = "Running ready app=running"
	creating = "Pending app=ContainerCreating"
)

// claimData creates the PVC "data", with the further fields in its spec.
func claimData(t *testing.T, c *kubelettest.Cluster, fields string) {
	claim := kubelettest.Decode[corev1.PersistentVolumeClaim]("metadata: {name: data}, spec: {resources: {requests: {storage: 1Gi}}, " +
		fields + "}")
	c.Settled(c.CoreV1().PersistentVolumeClaims("default").Create(t.Context(), claim, metav1.CreateOptions{}))
}

func usesDataOn(node string) string {
	return "nodeName: " + node + `, volumes: [{name: data, persistentVolumeClaim: {claimName: data}}],
		containers: [{name: app, image: 'app:1', volumeMounts: [{name: data, mountPath: /data}]}]`
}

func TestAReadWriteOnceVolumeServesOneNodeAtATime(t *testing.T) {
	for version, message := range map[string]string{"1.34": "Multi-Attach error", "1.37": "Waiting for detach"} {
		c := kubelettest.Start(t, kinship.WithKubernetesVersion(version))
		claimData(t, c, "accessModes: [ReadWriteOnce]")
		c.Run("first", "", usesDataOn("node-1"))
		c.Run("neighbour", "", usesDataOn("node-1"))
		c.Run("second", "", usesDataOn("node-2"))
		c.Expect("neighbour", running)
		c.Expect("second", creating)
		c.ExpectEvent("second", "FailedAttachVolume", message)
		c.ExpectEvent("second", "FailedAttachVolume", "already used by pod(s) first, neighbour")
		c.Delete("first")
		c.Expect("second", creating)
		c.Delete("neighbour")
		c.Expect("second", running)
		c.Delete("second")
		if left := clustertest.Must(c.StorageV1().VolumeAttachments().List(t.Context(), metav1.ListOptions{})).Items; len(left) > 0 {
			t.Errorf("attachments are left: %v", left)
		}
	}
}

func TestALostNodeKeepsItsVolume(t *testing.T) {
	for name, release := range map[string]func(*kubelettest.Cluster){
		"until six minutes have passed": func(c *kubelettest.Cluster) { c.Advance(time.Second) },
		"until it is back": func(c *kubelettest.Cluster) {
			c.PatchNode("node-1", "metadata: {annotations: {kinship.dev/unreachable: null}}")
		},
		"until it is out of service": func(c *kubelettest.Cluster) {
			c.PatchNode("node-1", "spec: {taints: [{key: node.kubernetes.io/out-of-service, effect: NoExecute}]}")
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := kubelettest.Start(t)
			claimData(t, c, "accessModes: [ReadWriteOnce]")
			c.Run("first", "", usesDataOn("node-1"))
			c.PatchNode("node-1", "metadata: {annotations: {kinship.dev/unreachable: 'true'}}")
			c.Settled(nil, c.Pods.Delete(t.Context(), "first", *metav1.NewDeleteOptions(0)))
			c.Run("second", "", usesDataOn("node-2"))
			c.Advance(6*time.Minute - time.Second)
			c.Expect("second", creating)
			release(c)
			c.Expect("second", running)
		})
	}
}

func TestAPodWaitsForAnotherDriver(t *testing.T) {
	start := func(options ...kinship.Option) *kubelettest.Cluster {
		c := kubelettest.Start(t, options...)
		volume := kubelettest.Decode[corev1.PersistentVolume](`metadata: {name: disk}, spec: {capacity: {storage: 1Gi},
			accessModes: [ReadWriteOnce], csi: {driver: disks.example.com, volumeHandle: disk-1}}`)
		c.Settled(c.CoreV1().PersistentVolumes().Create(t.Context(), volume, metav1.CreateOptions{}))
		claimData(t, c, "accessModes: [ReadWriteOnce], storageClassName: ''")
		c.Run("db", "", usesDataOn("node-1"))
		return c
	}
	start(kinship.WithAssumePodsWork()).Expect("db", running)
	start(kinship.WithControllers("*", "-attachdetach")).Expect("db", running)

	c := start()
	c.Advance(2 * time.Minute)
	c.Expect("db", creating)
	c.ExpectEvent("db", "FailedAttachVolume", "timed out waiting for external-attacher of disks.example.com")
	attachments := c.StorageV1().VolumeAttachments()
	name := clustertest.Must(attachments.List(t.Context(), metav1.ListOptions{})).Items[0].Name
	c.Settled(attachments.Patch(t.Context(), name, types.MergePatchType, []byte(`{"status":{"attached":true}}`), metav1.PatchOptions{},
		"status"))
	c.Expect("db", running)
}

func TestABurstOfAttachesSharesItsWritesToTheNode(t *testing.T) {
	const disks = 200
	c := kubelettest.Start(t)
	c.Settle()
	before := clustertest.Must(c.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})).ResourceVersion
	changes := clustertest.Must(c.CoreV1().Nodes().Watch(t.Context(), metav1.ListOptions{ResourceVersion: before}))
	defer changes.Stop()
	set := kubelettest.Decode[appsv1.StatefulSet](`metadata: {name: db}, spec: {podManagementPolicy: Parallel,
		selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {nodeName: node-1,
		containers: [{name: db, image: 'db:1', volumeMounts: [{name: data, mountPath: /data}]}]}},
		volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}`)
	set.Spec.Replicas = new(int32(disks))
	c.Settled(c.AppsV1().StatefulSets("default").Create(t.Context(), set, metav1.CreateOptions{}))
	final := clustertest.Must(c.CoreV1().Nodes().Get(t.Context(), "node-1", metav1.GetOptions{}))
	if got := len(final.Status.VolumesAttached); got != disks {
		t.Fatalf("%d disks are attached, want %d", got, disks)
	}
	writes := 0
	for change := range changes.ResultChan() {
		if writes++; change.Object.(*corev1.Node).ResourceVersion == final.ResourceVersion {
			break
		}
	}
	if writes >= disks {
		t.Errorf("%d attaches took %d writes", disks, writes)
	}
}
