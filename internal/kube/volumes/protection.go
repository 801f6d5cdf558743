// Package volumes holds the rules that decide when claims and volumes may go, and what follows. It
// does no I/O, so that controllers and predictions can share it.
package volumes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"
)

// The finalizers that hold storage while it is in use.
const (
	ClaimFinalizer           = "kubernetes.io/pvc-protection"
	VolumeFinalizer          = "kubernetes.io/pv-protection"
	AttributesClassFinalizer = "kubernetes.io/vac-protection"
)

// ClaimNames returns the names of the claims that a Pod mounts, ephemeral ones included.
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

// HoldsClaim reports whether a Pod keeps a terminating claim from going. Any scheduled Pod that names
// the claim does, even one that has finished.
func HoldsClaim(pod *corev1.Pod, claim metav1.Object) bool {
	if pod.Spec.NodeName == "" || pod.Namespace != claim.GetNamespace() {
		return false
	}
	// A Pod that is deleted in the foreground waits for its ephemeral claims, so it must let go of them
	// once it has stopped.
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

// IsHeld reports whether a terminating volume must stay.
func IsHeld(volume *corev1.PersistentVolume) bool { return volume.Status.Phase == corev1.VolumeBound }

// IsReclaimFinalizer reports whether a finalizer keeps a volume until its provisioner has deleted the disk.
func IsReclaimFinalizer(name string) bool {
	return name == storagehelpers.PVDeletionProtectionFinalizer || name == storagehelpers.PVDeletionInTreeProtectionFinalizer
}

// AttributesClasses returns the VolumeAttributesClasses that a claim has, wants or is moving to.
func AttributesClasses(claim *corev1.PersistentVolumeClaim) []string {
	names := []string{
		ptr.Deref(claim.Spec.VolumeAttributesClassName, ""), ptr.Deref(claim.Status.CurrentVolumeAttributesClassName, ""),
		ptr.Deref(claim.Status.ModifyVolumeStatus, corev1.ModifyVolumeStatus{}).TargetVolumeAttributesClassName,
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
