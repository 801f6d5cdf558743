package why

import (
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/links"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kube/volumes"
)

// More finalizers by which built-in controllers protect what is in use.
const (
	reclaimFinalizer = storagehelpers.PVDeletionInTreeProtectionFinalizer
	deviceFinalizer  = "resource.kubernetes.io/delete-protection"
	rangeFinalizer   = "networking.k8s.io/service-cidr-finalizer"
)

// checkClaim reports whether no Pod holds a claim.
func (w *walk) checkClaim(v *visit) bool {
	free := w.sees(w.snap.Unseen(snapshot.For[*corev1.Pod](), v.obj.Namespace))
	claim := v.obj.Unstructured()
	for _, obj := range w.mounts()[types.NamespacedName{Namespace: v.obj.Namespace, Name: v.obj.Name}] {
		if pod, _ := snapshot.As[*corev1.Pod](obj); volumes.HoldsClaim(pod, claim) {
			free = false
			w.holdByPod(v, obj)
		}
	}
	return free
}

// checkDeviceClaim reports whether no Pod has reserved a ResourceClaim.
func (w *walk) checkDeviceClaim(v *visit) bool {
	var body struct {
		Status struct{ ReservedFor []struct{ UID types.UID } }
	}
	v.obj.Decode(&body)
	for _, user := range body.Status.ReservedFor {
		if pod, ok := snapshot.As[*corev1.Pod](w.snap.Get(user.UID)); ok && !pods.IsFinished(pod) {
			w.holdByPod(v, w.snap.Get(user.UID))
		}
	}
	return len(body.Status.ReservedFor) == 0
}

func (w *walk) holdByPod(v *visit, obj *snapshot.Object) {
	if w.follow(v, obj, "uses the claim") {
		return
	}
	cause, first := w.hold(v, ClaimInUse, refTo(obj), "uses the claim "+v.obj.Name)
	if !first {
		return
	}
	pod, _ := snapshot.As[*corev1.Pod](obj)
	cause.Evidence = append(cause.Evidence, fmt.Sprintf("it is %s on node %s", pod.Status.Phase, pod.Spec.NodeName))
	text := "Delete the Pod."
	if pods.IsFinished(pod) {
		cause.Evidence = append(cause.Evidence, "a Pod holds its claims even after it has finished")
		text = "Delete the Pod, and its logs with it."
	} else {
		cause.Advice = append(cause.Advice, Step{
			Text: "Leave it if the Pod is still needed: it keeps its data while it runs. The deletion cannot be undone, so copy the data now.",
		})
		if ref := obj.Controller(); ref != nil {
			text = fmt.Sprintf("Delete the Pod. %s %s will replace it, with one that cannot start until there is a new claim.", ref.Kind, ref.Name)
		}
	}
	if claim, ok := snapshot.As[*corev1.PersistentVolumeClaim](v.obj); ok {
		cause.Advice = append(cause.Advice, w.retain(w.snap.Find(snapshot.For[*corev1.PersistentVolume](), "", claim.Spec.VolumeName))...)
	}
	cause.Advice = append(cause.Advice, w.deletion(obj, text))
}

// retain returns the step that saves a volume's data, if the volume, which may be nil, needs one.
func (q *inquiry) retain(obj *snapshot.Object) []Step {
	volume, ok := snapshot.As[*corev1.PersistentVolume](obj)
	if !ok || volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain || volume.Spec.PersistentVolumeReclaimPolicy == "" {
		return nil
	}
	return []Step{{
		writes:  true,
		Text:    fmt.Sprintf("To keep the data, first change the reclaim policy of %s from %s to Retain.", name(obj), volume.Spec.PersistentVolumeReclaimPolicy),
		Command: q.patch(obj, operation{"replace", "/spec/persistentVolumeReclaimPolicy", corev1.PersistentVolumeReclaimRetain}),
	}}
}

// checkVolume reports whether no claim holds a volume.
func (w *walk) checkVolume(v *visit) bool {
	volume, ok := snapshot.As[*corev1.PersistentVolume](v.obj)
	if !ok || !volumes.IsHeld(volume) || volume.Spec.ClaimRef == nil {
		return ok
	}
	kind, named := snapshot.For[*corev1.PersistentVolumeClaim](), volume.Spec.ClaimRef
	claim := w.snap.Find(kind, named.Namespace, named.Name)
	unseen := claim == nil && !w.sees(w.snap.Unseen(kind, named.Namespace))
	gone := !unseen && (claim == nil || named.UID != "" && claim.UID != named.UID)
	w.admit(v, availability.Update(v.obj, "").On("status"), gone && w.overdue(v.obj)) // The binder marks it Released.
	switch {
	case unseen:
		ref := Ref{Object: kind.Kind + "/" + named.Namespace + "/" + named.Name, APIVersion: "v1", UID: named.UID}
		cause, _ := w.hold(v, VolumeBound, ref, "is bound to the volume")
		cause.Evidence = append(cause.Evidence, "the volume is Bound, and its claimRef names this claim, which was not seen")
		cause.Advice = append(cause.Advice, Step{Text: "Look at the claim.",
			Command: w.kubectl(named.Namespace, "describe", "persistentvolumeclaim/"+named.Name)})
	case !gone && !w.follow(v, claim, "bound to the volume"):
		w.holdByClaim(v, volume, claim)
	}
	return false
}

func (w *walk) holdByClaim(v *visit, volume *corev1.PersistentVolume, claim *snapshot.Object) {
	cause, first := w.hold(v, VolumeBound, refTo(claim), "is bound to the volume "+volume.Name)
	if !first {
		return
	}
	policy := volume.Spec.PersistentVolumeReclaimPolicy
	cause.Evidence = append(cause.Evidence, fmt.Sprintf("the volume is Bound, and its reclaim policy is %s", policy))
	if policy == corev1.PersistentVolumeReclaimDelete && !slices.ContainsFunc(volume.Finalizers, volumes.IsReclaimFinalizer) {
		cause.Evidence = append(cause.Evidence, "it was deleted before its claim and has no provisioner's finalizer, so its disk may be left behind")
	}
	cause.Advice = slices.Concat(
		[]Step{{Text: "Leave it if the claim is still needed: the volume works for as long as it is bound."}},
		w.retain(v.obj), []Step{w.deletion(claim, "Delete the claim.")})
}

// checkReclaim reports false if the binder has given up deleting a volume's disk, and so its finalizer.
func (w *walk) checkReclaim(v *visit) bool {
	volume, ok := snapshot.As[*corev1.PersistentVolume](v.obj)
	if ok && volume.Status.Phase == corev1.VolumeFailed {
		return false
	}
	if !slices.Contains(v.obj.Finalizers, volumes.VolumeFinalizer) {
		w.checkVolume(v)
	}
	w.admit(v, availability.Update(v.obj, reclaimFinalizer), false)
	return true
}

// checkAttributesClass reports whether no claim or volume names a VolumeAttributesClass.
func (w *walk) checkAttributesClass(v *visit) bool {
	free := true
	for _, kind := range []schema.GroupKind{snapshot.For[*corev1.PersistentVolumeClaim](), snapshot.For[*corev1.PersistentVolume]()} {
		free = w.sees(w.snap.Unseen(kind, "")) && free
		for _, obj := range w.snap.OfKind(kind) {
			if slices.Contains(links.AttributesClasses(obj), v.obj.Name) {
				free = false
				w.holdByUser(v, obj, "names the class",
					Step{Text: "Leave it: the class works for as long as it is named."}, Step{Text: "Or move the claim to another class."})
			}
		}
	}
	return free
}

// checkRange reports whether no Service has an address that only this ServiceCIDR covers.
func (w *walk) checkRange(v *visit) bool {
	var own, others []netip.Prefix
	for _, obj := range w.snap.OfKind(snapshot.For[*networkingv1.ServiceCIDR]()) {
		var body struct {
			Spec struct{ CIDRs []netip.Prefix }
		}
		if obj.Decode(&body); obj == v.obj {
			own = body.Spec.CIDRs
		} else if !obj.Terminating {
			others = append(others, body.Spec.CIDRs...)
		}
	}
	kind := snapshot.For[*corev1.Service]()
	free := w.sees(w.snap.Unseen(kind, ""))
	for _, obj := range w.snap.OfKind(kind) {
		var body struct{ Spec struct{ ClusterIPs []string } }
		obj.Decode(&body)
		if slices.ContainsFunc(body.Spec.ClusterIPs, func(text string) bool {
			address, _ := netip.ParseAddr(text) // No range contains "None".
			covers := func(prefix netip.Prefix) bool { return prefix.Contains(address) }
			return slices.ContainsFunc(own, covers) && !slices.ContainsFunc(others, covers)
		}) {
			free = false
			w.holdByUser(v, obj, "has an address in the range",
				Step{Text: "Leave it if the Service needs its address: that works for as long as the range is held."},
				w.deletion(obj, "Save the Service's manifest, delete it, and create it without its clusterIP, so that it gets one from another range."))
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
