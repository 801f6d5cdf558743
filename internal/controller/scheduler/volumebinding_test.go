package scheduler_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kubelet/kubelettest"
)

func TestAReservedVolumeOfAnotherClassIsPassedOver(t *testing.T) {
	c := kubelettest.Start(t, kinship.WithNodes(1))
	for _, volume := range []string{
		// The binder leaves this one alone because of its access mode.
		"metadata: {name: reserved}, spec: {storageClassName: other, accessModes: [ReadOnlyMany], claimRef: {namespace: default, name: data}",
		"metadata: {name: free}, spec: {storageClassName: slow, accessModes: [ReadWriteOnce]",
	} {
		object := kubelettest.Decode[corev1.PersistentVolume](volume + ", capacity: {storage: 1Gi}, hostPath: {path: /data}}")
		c.Settled(c.CoreV1().PersistentVolumes().Create(t.Context(), object, metav1.CreateOptions{}))
	}
	addSlowClaim(t, c)
	c.Run("db", "", mountsData)
	expectNode(t, c, "db", "node-1")
	claim := clustertest.Must(c.CoreV1().PersistentVolumeClaims("default").Get(t.Context(), "data", metav1.GetOptions{}))
	if claim.Spec.VolumeName != "free" {
		t.Errorf("the PVC is bound to %q", claim.Spec.VolumeName)
	}
}
