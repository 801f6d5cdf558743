package plan

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/links"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/volumes"
)

// awaitUsers returns a hold on a Pod that still uses a PVC.
func (r *run) awaitUsers(st *state) *hold {
	users := r.index("pods by claim", podKind, st.obj.Namespace, func(obj *snapshot.Object) []string {
		return volumes.ClaimNames(r.pod(obj))
	})
	claim := &metav1.ObjectMeta{Namespace: st.obj.Namespace, Name: st.obj.Name, OwnerReferences: st.now.Owners}
	held := r.await(st, HeldByPod, users[st.obj.Name], func(obj *snapshot.Object) bool {
		return r.exists(obj) && volumes.HoldsClaim(r.podNow(r.load(obj)), claim)
	})
	return cmp.Or(held, r.awaitHook(st))
}

// wakeClaims wakes the terminating PVCs and ResourceClaims that a Pod may have stopped using.
func (r *run) wakeClaims(st *state) {
	for _, name := range volumes.ClaimNames(r.pod(st.obj)) {
		r.wakeIfTerminating(r.Find(claimKind, st.obj.Namespace, name), st)
	}
	reserved := r.index("devices by consumer", deviceClaimKind, st.obj.Namespace, r.consumers)
	for _, claim := range reserved[string(st.obj.UID)] {
		r.wakeIfTerminating(claim, st)
	}
}

// consumers returns the UIDs for which a ResourceClaim is reserved.
func (f *facts) consumers(obj *snapshot.Object) []string {
	var uids []string
	for _, user := range links.Reservers(f.Snapshot, obj) {
		uids = append(uids, string(user.UID))
	}
	return uids
}

// awaitConsumers returns a hold on an object, usually a Pod, that still reserves a ResourceClaim.
func (r *run) awaitConsumers(st *state) *hold {
	held := r.await(st, HeldByPod, links.Reservers(r.Snapshot, st.obj), func(obj *snapshot.Object) bool {
		return r.exists(obj) && (!obj.Is(podKind) || links.KeepsReservation(r.podNow(r.load(obj))))
	})
	if held != nil && !held.on.Is(podKind) && r.awaitRemoval(st, held.on) {
		held.code = HeldByUser
	}
	return held
}

// awaitClassUsers returns a hold on a PVC or PV that still uses a VolumeAttributesClass.
func (r *run) awaitClassUsers(st *state) *hold {
	return r.await(st, HeldByUser, r.uses.VolumesOf(st.obj), r.exists)
}

// volumesOf returns the PVs that are bound to a PVC. There is seldom more than one.
func (f *facts) volumesOf(claim *snapshot.Object) []*snapshot.Object {
	return f.index("volumes by claim", volumeKind, "", func(obj *snapshot.Object) []string {
		if volume := typed[*corev1.PersistentVolume](f, obj); volume != nil && volume.Spec.ClaimRef != nil {
			return []string{string(volume.Spec.ClaimRef.UID)}
		}
		return nil
	})[string(claim.UID)]
}

// awaitClaim returns a hold on the PVC that is still bound to a PV.
func (r *run) awaitClaim(st *state, finalizer string) *hold {
	volume := typed[*corev1.PersistentVolume](r.facts, st.obj)
	if volume == nil || volume.Spec.ClaimRef == nil || !volumes.IsHeld(volume) {
		return nil
	}
	ref := volume.Spec.ClaimRef
	claim := r.Get(ref.UID)
	switch {
	case r.exists(claim) && (finalizer == volumes.VolumeFinalizer || volumes.IsReclaimFinalizer(finalizer)):
		r.nudge(claim)
		return &hold{code: HeldByClaim, on: claim}
	case claim == nil && !r.Sees(claimKind, ref.Namespace):
		return &hold{code: HeldByClaim, detail: ref.Namespace + "/" + ref.Name}
	}
	return nil
}

// isDestroyed reports whether a PV is deleted, with its data, once its PVC is gone. It assumes that the provisioner is running.
func isDestroyed(volume *corev1.PersistentVolume) bool {
	fate, _ := volumes.Reclaim(volume)
	return fate == volumes.Deleted || fate == volumes.LeftToProvisioner
}

// reclaim applies the reclaim policy of the PV whose PVC has been removed.
func (r *run) reclaim(claim *state) {
	for _, obj := range r.volumesOf(claim.obj) {
		if r.lives(obj) && isDestroyed(typed[*corev1.PersistentVolume](r.facts, obj)) {
			r.enqueueDelete(obj, claim.trace.leads(Reclaimed))
		}
		r.wakeIfTerminating(obj, claim)
	}
}

// wakeClass wakes the VolumeAttributesClass of a PVC or PV that has been removed.
func (r *run) wakeClass(st *state) {
	if len(r.OfKind(attributesKind)) > 0 {
		for _, use := range r.uses.Declared(st.obj) {
			if use.Used.Kind == attributesKind {
				r.wakeIfTerminating(r.uses.Find(use.Used), st)
			}
		}
	}
}
