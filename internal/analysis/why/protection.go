package why

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/links"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/finalizers"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kube/volumes"
)

// checkClaim reports whether no Pod holds a PVC.
func (w *walk) checkClaim(v *visit) bool {
	free := w.sees(w.snap.Unseen(snapshot.For[*corev1.Pod](), v.obj.Namespace))
	claim := v.obj.Unstructured()
	for _, use := range w.uses.Direct(v.obj) {
		if pod, ok := snapshot.As[*corev1.Pod](use.User); ok && volumes.HoldsClaim(pod, claim) {
			free = false
			w.holdByPod(v, use.User)
		}
	}
	return free
}

// checkDeviceClaim reports whether nothing keeps a ResourceClaim reserved.
func (w *walk) checkDeviceClaim(v *visit) bool {
	free := w.sees(w.snap.Unseen(snapshot.For[*corev1.Pod](), v.obj.Namespace))
	for _, user := range links.Reservers(w.snap, v.obj) {
		switch pod, isPod := snapshot.As[*corev1.Pod](user); {
		case !isPod:
			free = false
			w.holdByUser(v, user, "reserves the ResourceClaim", w.deletion(user, "Delete the "+user.Kind+"."))
		case links.KeepsReservation(pod):
			free = false
			w.holdByPod(v, user)
		}
	}
	return free
}

func (w *walk) holdByPod(v *visit, obj *snapshot.Object) {
	noun, keeps := "ResourceClaim", "it keeps its devices while it runs."
	if v.obj.Is(snapshot.For[*corev1.PersistentVolumeClaim]()) {
		noun, keeps = "PVC", "it keeps its data while it runs. The deletion cannot be undone, so copy the data now."
	}
	if w.follow(v, obj, "uses the "+noun) {
		return
	}
	cause, first := w.hold(v, ClaimInUse, refTo(obj), "uses the "+noun+" "+v.obj.Name)
	if !first {
		return
	}
	pod, _ := snapshot.As[*corev1.Pod](obj)
	cause.Evidence = append(cause.Evidence, fmt.Sprintf("it is %s on node %s", pod.Status.Phase, pod.Spec.NodeName))
	text := "Delete the Pod."
	if pods.IsFinished(pod) {
		cause.Evidence = append(cause.Evidence, "a Pod holds its PVCs even after it has finished")
		text = "Delete the Pod, and its logs with it."
	} else {
		cause.Advice = append(cause.Advice, Step{Text: "Leave it if the Pod is still needed: " + keeps})
		if ref := obj.Controller(); ref != nil {
			text = fmt.Sprintf("Delete the Pod. %s %s will replace it, with one that cannot start until there is a new %s.",
				ref.Kind, ref.Name, noun)
		}
	}
	if claim, ok := snapshot.As[*corev1.PersistentVolumeClaim](v.obj); ok {
		volume := w.snap.Find(snapshot.For[*corev1.PersistentVolume](), "", claim.Spec.VolumeName)
		cause.Advice = append(cause.Advice, w.retain(volume)...)
	}
	cause.Advice = append(cause.Advice, w.deletion(obj, text))
}

// retain returns the step that sets a PV's reclaim policy to Retain, if it needs one. obj may be nil.
func (q *inquiry) retain(obj *snapshot.Object) []Step {
	volume, ok := snapshot.As[*corev1.PersistentVolume](obj)
	if !ok {
		return nil
	}
	policy := volume.Spec.PersistentVolumeReclaimPolicy
	if policy == corev1.PersistentVolumeReclaimRetain || policy == "" {
		return nil
	}
	return []Step{{
		writes:  true,
		Text:    fmt.Sprintf("To keep the data, first change the reclaim policy of %s from %s to Retain.", name(obj), policy),
		Command: q.patch(obj, operation{"replace", "/spec/persistentVolumeReclaimPolicy", corev1.PersistentVolumeReclaimRetain}),
	}}
}

// checkVolume reports whether no PVC holds a PV.
func (w *walk) checkVolume(v *visit) bool {
	volume, ok := snapshot.As[*corev1.PersistentVolume](v.obj)
	if !ok || !volumes.IsHeld(volume) || volume.Spec.ClaimRef == nil {
		return ok
	}
	kind, named := snapshot.For[*corev1.PersistentVolumeClaim](), volume.Spec.ClaimRef
	claim := w.snap.Find(kind, named.Namespace, named.Name)
	unseen := claim == nil && !w.sees(w.snap.Unseen(kind, named.Namespace))
	gone := !unseen && (claim == nil || named.UID != "" && claim.UID != named.UID)
	w.admit(v, availability.Update(v.obj, "").On("status"), gone && w.overdue(v.obj)) // The PV controller marks it Released.
	switch {
	case unseen:
		ref := Ref{Object: kind.Kind + "/" + named.Namespace + "/" + named.Name, APIVersion: "v1", UID: named.UID}
		cause, _ := w.hold(v, VolumeBound, ref, "is bound to the PV")
		cause.Evidence = append(cause.Evidence, "the PV is Bound, and its claimRef names this PVC, which was not seen")
		cause.Advice = append(cause.Advice, Step{Text: "Look at the PVC.",
			Command: w.kubectl(named.Namespace, "describe", "persistentvolumeclaim/"+named.Name)})
	case !gone && !w.follow(v, claim, "bound to the PV"):
		w.holdByClaim(v, volume, claim)
	}
	return false
}

func (w *walk) holdByClaim(v *visit, volume *corev1.PersistentVolume, claim *snapshot.Object) {
	cause, first := w.hold(v, VolumeBound, refTo(claim), "is bound to the PV "+volume.Name)
	if !first {
		return
	}
	policy := volume.Spec.PersistentVolumeReclaimPolicy
	cause.Evidence = append(cause.Evidence, fmt.Sprintf("the PV is Bound, and its reclaim policy is %s", policy))
	if policy == corev1.PersistentVolumeReclaimDelete && !slices.ContainsFunc(volume.Finalizers, volumes.IsReclaimFinalizer) {
		cause.Evidence = append(cause.Evidence,
			"the PV was deleted before its PVC and has no provisioner finalizer, so its disk may be left behind")
	}
	cause.Advice = slices.Concat(
		[]Step{{Text: "Leave it if the PVC is still needed: the PV works for as long as it is bound."}},
		w.retain(v.obj), []Step{w.deletion(claim, "Delete the PVC.")})
}

// checkReclaim reports false if the PV controller has given up deleting a PV's disk, and so will never remove its finalizer,
// or if nothing but an external provisioner is left to wait for.
func (w *walk) checkReclaim(v *visit, finalizer string, rule finalizers.Rule) bool {
	volume, ok := snapshot.As[*corev1.PersistentVolume](v.obj)
	if ok && volume.Status.Phase == corev1.VolumeFailed {
		return false
	}
	if !slices.Contains(v.obj.Finalizers, volumes.VolumeFinalizer) {
		w.checkVolume(v)
	}
	w.admit(v, availability.Update(v.obj, finalizer), false)
	// A CSI provisioner does not try to delete a disk that is still bound or attached.
	return !rule.External || ok && volumes.IsHeld(volume) || w.tools.AwaitsDetach(v.obj)
}

// checkAttributesClass reports whether no PVC or PV uses a VolumeAttributesClass.
func (w *walk) checkAttributesClass(v *visit) bool {
	free := true
	for _, kind := range []schema.GroupKind{snapshot.For[*corev1.PersistentVolumeClaim](), snapshot.For[*corev1.PersistentVolume]()} {
		free = w.sees(w.snap.Unseen(kind, "")) && free
	}
	for _, obj := range w.uses.VolumesOf(v.obj) {
		free = false
		w.holdByUser(v, obj, "uses the class",
			Step{Text: "Leave it: the class works for as long as it is in use."}, Step{Text: "Or move the PVC to another class."})
	}
	return free
}

// checkRange reports whether no Service has an address that only this ServiceCIDR covers.
func (w *walk) checkRange(v *visit) bool {
	free := w.sees(w.snap.Unseen(snapshot.For[*corev1.Service](), ""))
	var last *snapshot.Object
	for _, user := range links.RangeUsers(w.snap, v.obj) {
		if obj := user.Service; obj != last && user.Holds(func(other *snapshot.Object) bool { return !other.Terminating }) {
			last = obj
			free = false
			w.holdByUser(v, obj, "has an address in the range",
				Step{Text: "Leave it if the Service needs its address: that works for as long as the range is held."},
				w.deletion(obj, "Save the Service's manifest, delete the Service, "+
					"and create it again without its clusterIP, so that it gets one from another range."))
		}
	}
	return free
}

func (w *walk) holdByUser(v *visit, user *snapshot.Object, reason string, advice ...Step) {
	if w.follow(v, user, reason) {
		return
	}
	if cause, first := w.hold(v, InUse, refTo(user), reason); first {
		cause.Advice = append(cause.Advice, advice...)
	}
}
