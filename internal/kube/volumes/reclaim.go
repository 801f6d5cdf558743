package volumes

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"
)

// Fate is what happens to a PV after its PVC is deleted.
type Fate int

const (
	// Retained volumes stay Released until someone clears their claimRef.
	Retained Fate = iota
	// Deleted volumes are deleted by the PV controller.
	Deleted
	// LeftToProvisioner volumes stay Released until their provisioner or CSI driver deletes them.
	LeftToProvisioner
	// Recycled volumes become Available again.
	Recycled
	// Failed volumes have a reclaim policy that no plugin supports for their volume type.
	Failed
)

// Reclaim returns the fate of a released PV. If that is Failed, it also returns Kubernetes' message.
func Reclaim(volume *corev1.PersistentVolume) (fate Fate, failure string) {
	switch volume.Spec.PersistentVolumeReclaimPolicy {
	case corev1.PersistentVolumeReclaimRecycle:
		if volume.Spec.HostPath == nil && volume.Spec.NFS == nil {
			return Failed, "No recycler plugin found for the volume!"
		}
		return Recycled, ""
	case corev1.PersistentVolumeReclaimDelete:
		return deletion(volume)
	}
	return Retained, ""
}

func deletion(volume *corev1.PersistentVolume) (Fate, string) {
	provisioner := Provisioner(volume)
	external := provisioner != "" && !IsInTree(provisioner) || MigratedDriver(provisioner) != ""
	if external || volume.Spec.CSI != nil || volume.Annotations[storagehelpers.AnnMigratedTo] != "" {
		return LeftToProvisioner, ""
	}
	if volume.Spec.HostPath == nil {
		return Failed, fmt.Sprintf("error getting deleter volume plugin for volume %q: no deletable volume plugin matched", volume.Name)
	}
	if _, below, _ := strings.Cut(volume.Spec.HostPath.Path, "/tmp/"); below == "" {
		return Failed, "host_path deleter only supports /tmp/.+ but received provided " + volume.Spec.HostPath.Path
	}
	return Deleted, ""
}

// Provisioner returns the name of the provisioner that created a PV, or "" for a static PV.
func Provisioner(volume *corev1.PersistentVolume) string {
	return volume.Annotations[storagehelpers.AnnDynamicallyProvisioned]
}

// IsInTree reports whether a provisioner's name is reserved for Kubernetes' in-tree plugins.
func IsInTree(provisioner string) bool { return strings.HasPrefix(provisioner, "kubernetes.io/") }
