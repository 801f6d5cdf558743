package links

import (
	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/volumes"
)

// AttributesClasses returns the VolumeAttributesClasses that a PVC or PV protects from deletion.
func AttributesClasses(obj *snapshot.Object) []string {
	if claim, ok := snapshot.As[*corev1.PersistentVolumeClaim](obj); ok {
		return volumes.AttributesClasses(claim)
	}
	if volume, ok := snapshot.As[*corev1.PersistentVolume](obj); ok && volume.Spec.VolumeAttributesClassName != nil {
		return []string{*volume.Spec.VolumeAttributesClassName}
	}
	return nil
}
