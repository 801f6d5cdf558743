package rehearsal

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/volumes"
	"kinship.dev/kinship/internal/reconcile"
)

// standInForVolumes adds the missing PVs of bound PVCs, which would otherwise become Lost.
func (r *Rehearsal) standInForVolumes() {
	made := map[string]bool{}
	for _, claim := range all[*corev1.PersistentVolumeClaim](r) {
		name := claim.Spec.VolumeName
		if name == "" || claim.Status.Phase != corev1.ClaimBound || made[name] || has[*corev1.PersistentVolume](r, "", name) {
			continue
		}
		made[name] = true
		source := &corev1.CSIPersistentVolumeSource{Driver: "stand-in.kinship.dev", VolumeHandle: name}
		r.standIn(&corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{Name: name, Finalizers: []string{volumes.VolumeFinalizer}},
			Spec: corev1.PersistentVolumeSpec{
				PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: source},
				Capacity:               claim.Status.Capacity, AccessModes: claim.Status.AccessModes, VolumeMode: claim.Spec.VolumeMode,
				ClaimRef: new(reconcile.Involved(claim)), StorageClassName: storagehelpers.GetPersistentVolumeClaimClass(claim),
				PersistentVolumeReclaimPolicy: r.likelyPolicy(claim),
			},
			Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound},
		})
	}
}

// likelyPolicy returns the reclaim policy that a PVC's PV got from its StorageClass. If the dump lacks the class, it returns
// Delete, so that a rehearsal never shows data surviving a delete that may destroy it.
func (r *Rehearsal) likelyPolicy(claim *corev1.PersistentVolumeClaim) corev1.PersistentVolumeReclaimPolicy {
	obj := r.snap.Find(snapshot.For[*storagev1.StorageClass](), "", storagehelpers.GetPersistentVolumeClaimClass(claim))
	if class, ok := r.loaded[obj].(*storagev1.StorageClass); ok {
		return ptr.Deref(class.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete)
	}
	return corev1.PersistentVolumeReclaimDelete
}

// standInForClaims adds the missing PVCs of bound PVs, so that a PV is not reclaimed at the start, but is once its PVC's
// namespace is deleted. If a stand-in would be deleted at once, or its name is taken, the PVC is only presumed to exist.
func (r *Rehearsal) standInForClaims() {
	made := map[reconcile.Key]bool{}
	for _, volume := range all[*corev1.PersistentVolume](r) {
		ref := volume.Spec.ClaimRef
		if ref == nil || ref.UID == "" || r.snap.Get(ref.UID) != nil ||
			volume.Status.Phase == corev1.VolumeReleased || volume.Status.Phase == corev1.VolumeFailed {
			continue
		}
		key := reconcile.Key{Namespace: ref.Namespace, Name: ref.Name}
		if made[key] || r.past.Settled[ref.UID] || !mayStandIn[*corev1.PersistentVolumeClaim](r, key) {
			r.past.Presumed[ref.UID] = true
			r.notes.add(presumedClaim, ref.Namespace+"/"+ref.Name)
			continue
		}
		made[key] = true
		r.standIn(claimFor(volume))
	}
}

func claimFor(volume *corev1.PersistentVolume) *corev1.PersistentVolumeClaim {
	spec := volume.Spec
	class := cmp.Or(volume.Annotations[corev1.BetaStorageClassAnnotation], spec.StorageClassName)
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: spec.ClaimRef.Namespace, Name: spec.ClaimRef.Name, UID: spec.ClaimRef.UID,
			Finalizers: []string{volumes.ClaimFinalizer}, Annotations: map[string]string{storagehelpers.AnnBindCompleted: "yes"},
		},
		Spec: corev1.PersistentVolumeClaimSpec{
			VolumeName: volume.Name, StorageClassName: &class, AccessModes: spec.AccessModes, VolumeMode: spec.VolumeMode,
			Resources: corev1.VolumeResourceRequirements{Requests: spec.Capacity},
		},
		Status: corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, AccessModes: spec.AccessModes, Capacity: spec.Capacity},
	}
}

// standInForDrivers lets a running Pod's replacement start: the CSI drivers of its inline volumes must be installed.
func (r *Rehearsal) standInForDrivers() {
	made := map[string]bool{}
	for _, pod := range all[*corev1.Pod](r) {
		for _, volume := range pod.Spec.Volumes {
			if volume.CSI == nil || pod.Status.Phase != corev1.PodRunning {
				continue
			}
			if name := volume.CSI.Driver; !made[name] && name != "" && !has[*storagev1.CSIDriver](r, "", name) {
				made[name] = true
				modes := []storagev1.VolumeLifecycleMode{storagev1.VolumeLifecyclePersistent, storagev1.VolumeLifecycleEphemeral}
				r.standIn(&storagev1.CSIDriver{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: storagev1.CSIDriverSpec{VolumeLifecycleModes: modes}})
			}
		}
	}
}
