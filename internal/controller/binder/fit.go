package binder

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"
)

// bestFit returns the PV that suits a PVC best, or nil. It prefers the fewest access modes, then a PV that is reserved
// for the PVC, then the smallest size.
func bestFit(claim *volumeClaim, candidates []*persistentVolume) (*persistentVolume, error) {
	var best *persistentVolume
	for i, volume := range candidates {
		if best != nil && compareFit(volume, best) >= 0 || !storagehelpers.CheckAccessModes(claim, volume) {
			continue
		}
		match, err := storagehelpers.FindMatchingVolume(claim, candidates[i:i+1], nil, nil, false, true)
		if err != nil {
			return nil, err
		}
		best = cmp.Or(match, best)
	}
	return best, nil
}

func compareFit(a, b *persistentVolume) int {
	sizeA, sizeB := a.Spec.Capacity[corev1.ResourceStorage], b.Spec.Capacity[corev1.ResourceStorage]
	return cmp.Or(len(a.Spec.AccessModes)-len(b.Spec.AccessModes), reservations(b)-reservations(a),
		sizeA.Cmp(sizeB), cmp.Compare(a.Name, b.Name))
}

func reservations(volume *persistentVolume) int {
	if volume.Spec.ClaimRef == nil {
		return 0
	}
	return 1
}

// mismatch returns why a PVC cannot bind to the free PV that it names, or "" if it can.
func mismatch(volume *persistentVolume, claim *volumeClaim) string {
	switch {
	case volume.DeletionTimestamp != nil:
		return fmt.Sprintf("the volume is marked for deletion %q", volume.Name)
	case volume.Spec.Capacity.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) < 0:
		return "requested PV is too small"
	case storagehelpers.GetPersistentVolumeClass(volume) != storagehelpers.GetPersistentVolumeClaimClass(claim):
		return "storageClassName does not match"
	case ptr.Deref(volume.Spec.VolumeAttributesClassName, "") != ptr.Deref(claim.Spec.VolumeAttributesClassName, ""):
		return "volumeAttributesClassName does not match"
	case storagehelpers.CheckVolumeModeMismatches(&claim.Spec, &volume.Spec):
		return "incompatible volumeMode"
	case !storagehelpers.CheckAccessModes(claim, volume):
		return "incompatible accessMode"
	}
	return ""
}
