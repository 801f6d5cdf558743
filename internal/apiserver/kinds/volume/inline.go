package volume

import (
	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/claimspec"
)

// DefaultInline sets the defaults of a VolumeAttachment's inlineVolumeSpec.
func DefaultInline(spec *corev1.PersistentVolumeSpec) {
	claimspec.RoundUp(spec.Capacity)
	defaultSource(&spec.PersistentVolumeSource)
}

// ValidateInline checks an inlineVolumeSpec. It must name a CSI driver, and have none of the fields that bind a PV to a PVC.
func ValidateInline(at check.At, spec *corev1.PersistentVolumeSpec) {
	const where = " in the context of inline volumes"
	for name, set := range map[string]bool{
		"claimRef": spec.ClaimRef != nil, "capacity": len(spec.Capacity) > 0,
		"storageClassName": spec.StorageClassName != "", "nodeAffinity": spec.NodeAffinity != nil,
	} {
		if set {
			at.Child(name).Forbidden("may not be specified" + where)
		}
	}
	if spec.CSI == nil {
		at.Child("csi").Required("has to be specified" + where)
	}
	if policy := spec.PersistentVolumeReclaimPolicy; policy != "" && policy != corev1.PersistentVolumeReclaimRetain {
		at.Child("persistentVolumeReclaimPolicy").Forbidden("may only be Retain" + where)
	}
	if mode := spec.VolumeMode; mode != nil && *mode != corev1.PersistentVolumeFilesystem {
		at.Child("volumeMode").Forbidden("may not specify volumeMode other than Filesystem" + where)
	}
	validateStorage(at, "", spec, nil)
}
