// Package volumes holds the rules that decide when PVCs and PVs may be removed, and how a PV is reclaimed.
// It does no I/O, so that the controllers and the analysis commands can share it.
package volumes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"
)

// The finalizers that protect storage while it is in use.
const (
	ClaimFinalizer           = "kubernetes.io/pvc-protection"
	VolumeFinalizer          = "kubernetes.io/pv-protection"
	AttributesClassFinalizer = "kubernetes.io/vac-protection"
)

// ClaimNames returns the names of the PVCs that a Pod mounts, including those of ephemeral volumes.
func ClaimNames(pod *corev1.Pod) []string {
	var names []string
	for i := range pod.Spec.Volumes {
		if volume := &pod.Spec.Volumes[i]; volume.PersistentVolumeClaim != nil {
			names = append(names, volume.PersistentVolumeClaim.ClaimName)
		} else if volume.Ephemeral != nil {
			names = append(names, ephemeral.VolumeClaimName(pod, volume))
		}
	}
	return names
}

// HoldsClaim reports whether a Pod blocks the removal of a terminating PVC. Any scheduled Pod that refers to
// the PVC does, even one that has finished.
func HoldsClaim(pod *corev1.Pod, claim metav1.Object) bool {
	if pod.Spec.NodeName == "" || pod.Namespace != claim.GetNamespace() {
		return false
	}
	// A Pod in foreground deletion waits for its ephemeral PVCs. It must release them once it has stopped,
	// or each would wait for the other.
	stopped := pod.DeletionTimestamp != nil && ptr.Equal(pod.DeletionGracePeriodSeconds, ptr.To[int64](0))
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		if volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == claim.GetName() {
			return true
		}
		if volume.Ephemeral != nil && !stopped && ephemeral.VolumeClaimName(pod, volume) == claim.GetName() && metav1.IsControlledBy(claim, pod) {
			return true
		}
	}
	return false
}

// IsHeld reports whether a terminating PV must stay because it is still bound.
func IsHeld(volume *corev1.PersistentVolume) bool { return volume.Status.Phase == corev1.VolumeBound }

// IsReclaimFinalizer reports whether a finalizer keeps a PV until its provisioner has deleted the disk.
func IsReclaimFinalizer(name string) bool {
	return name == storagehelpers.PVDeletionProtectionFinalizer || name == storagehelpers.PVDeletionInTreeProtectionFinalizer
}

// AttributesClasses returns the names of a PVC's current, desired and target VolumeAttributesClasses.
func AttributesClasses(claim *corev1.PersistentVolumeClaim) []string {
	names := []string{
		ptr.Deref(claim.Spec.VolumeAttributesClassName, ""), ptr.Deref(claim.Status.CurrentVolumeAttributesClassName, ""),
		ptr.Deref(claim.Status.ModifyVolumeStatus, corev1.ModifyVolumeStatus{}).TargetVolumeAttributesClassName,
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
