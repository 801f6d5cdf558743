package volume

import (
	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/claimspec"
)

// DefaultInline fills in the spec by which a VolumeAttachment describes a volume that only a Pod has.
func DefaultInline(spec *corev1.PersistentVolumeSpec) {
	claimspec.RoundUp(spec.Capacity)
	defaultSource(&spec.PersistentVolumeSource)
}

// ValidateInline checks such a spec, which names a CSI driver and has nothing by which a claim could bind it.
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
