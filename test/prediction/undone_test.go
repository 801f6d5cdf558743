package prediction

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/ownership"
)

var (
	podKind   = snapshot.For[*corev1.Pod]()
	claimKind = snapshot.For[*corev1.PersistentVolumeClaim]()
)

// world is a reading of the cluster, and the guard, if any, that is in force in one graph.
type world struct {
	*snapshot.Snapshot
	guard *guard
}

// undone says what a controller has yet to do to an object, or nothing. It only tells the test how long
// to wait: it judges no outcome, and uses nothing of package plan.
func (w world) undone(obj *snapshot.Object) string {
	snap := w.Snapshot
	if obj.Terminating {
		return w.unfinished(obj)
	}
	if hasStaleOwner(snap, obj) && !w.stopsCollector(obj) {
		return "an owner is gone or waiting"
	}
	if namespace := snap.Find(snapshot.Namespace, "", obj.Namespace); namespace != nil && namespace.Terminating {
		return "" // Its controllers can create nothing more.
	}
	if !isUp(snap, obj) {
		return "it is not up"
	}
	return ""
}

// stopsCollector reports whether the guard may refuse the garbage collector's next request for an object that has a stale owner.
func (w world) stopsCollector(obj *snapshot.Object) bool {
	kept, awaited := false, false
	for _, owner := range w.Owners(obj) {
		kept, awaited = kept || owner.Standing == ownership.Solid, awaited || owner.Standing == ownership.Waiting
	}
	mayUnblock := awaited && len(w.Dependents(obj.UID)) > 0
	return !kept && w.guard.stops("DELETE", collector, obj) || (kept || mayUnblock) && w.guard.stops("UPDATE", collector, obj)
}

// isPassDue reports whether the namespace controller has more to delete.
func (w world) isPassDue(namespace *snapshot.Object) bool {
	refused := func(obj *snapshot.Object) bool { return w.guard.stops("DELETE", namespaceController, obj) }
	contents := w.In(podKind, namespace.Name)
	if len(contents) == 0 || slices.ContainsFunc(contents, refused) {
		contents = w.InNamespace(namespace.Name)
	}
	spared := map[*snapshot.Kind]bool{}
	return len(contents) == 0 || slices.ContainsFunc(contents, func(left *snapshot.Object) bool {
		spared[left.Type] = spared[left.Type] || refused(left)
		return !spared[left.Type] && !left.Is(snapshot.Event) && (!left.Terminating || left.Policy() != metav1.DeletePropagationBackground)
	})
}

func hasStaleOwner(snap *snapshot.Snapshot, obj *snapshot.Object) (stale bool) {
	for _, owner := range snap.Owners(obj) {
		switch {
		case owner.Ref.APIVersion == retired, owner.Verdict == snapshot.WrongScope, obj.Namespace == "" && owner.Ref.Kind == "Gadget":
			return false
		case owner.Object == nil, owner.Object.Terminating && owner.Object.Policy() == metav1.DeletePropagationForeground:
			stale = true
		}
	}
	return stale
}

func isUp(snap *snapshot.Snapshot, obj *snapshot.Object) bool {
	has := func(kind, namespace, name string) bool {
		return snap.Find(schema.GroupKind{Kind: kind}, namespace, name) != nil
	}
	switch obj.Kind {
	case "Namespace":
		return has("ServiceAccount", obj.Name, "default") && has("ConfigMap", obj.Name, "kube-root-ca.crt")
	case "Service":
		return has("Endpoints", obj.Namespace, obj.Name) && slices.ContainsFunc(snap.Dependents(obj.UID), func(dependent *snapshot.Object) bool {
			return dependent.Is(snapshot.For[*discoveryv1.EndpointSlice]())
		})
	case "Endpoints":
		return has("Service", obj.Namespace, obj.Name)
	case "Deployment":
		deployment, _ := snapshot.As[*appsv1.Deployment](obj)
		return deployment.Status.ReadyReplicas > 0
	case "ReplicaSet":
		set, _ := snapshot.As[*appsv1.ReplicaSet](obj)
		orphans := slices.ContainsFunc(snap.In(podKind, obj.Namespace), func(pod *snapshot.Object) bool {
			return pod.Labels["app"] == "shared" && pod.Controller() == nil && !pod.Terminating
		})
		pods := slices.DeleteFunc(snap.Dependents(obj.UID), func(pod *snapshot.Object) bool { return pod.Terminating || !pod.Is(podKind) })
		return set.Spec.Template.Labels["app"] != "shared" || !orphans && len(pods) == int(*set.Spec.Replicas)
	case "Job":
		job, _ := snapshot.As[*batchv1.Job](obj)
		return job.Status.CompletionTime != nil
	case "PersistentVolumeClaim":
		claim, _ := snapshot.As[*corev1.PersistentVolumeClaim](obj)
		return claim.Status.Phase != corev1.ClaimPending
	case "PersistentVolume":
		volume, _ := snapshot.As[*corev1.PersistentVolume](obj)
		retained := volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain
		return isBound(snap, obj) || volume.Status.Phase == corev1.VolumeReleased && retained
	}
	return true
}

func isBound(snap *snapshot.Snapshot, obj *snapshot.Object) bool {
	volume, _ := snapshot.As[*corev1.PersistentVolume](obj)
	return volume.Spec.ClaimRef != nil && snap.Get(volume.Spec.ClaimRef.UID) != nil
}

func (w world) unfinished(obj *snapshot.Object) string {
	if obj.Grace > 0 && !w.guard.stops("DELETE", anyoneElse, obj) {
		return "it has not stopped"
	}
	if namespace, is := snapshot.As[*corev1.Namespace](obj); is && len(namespace.Spec.Finalizers) > 0 {
		if w.isPassDue(obj) {
			return "a pass is due"
		}
	} else if len(obj.Finalizers) == 0 && obj.Grace == 0 {
		return "nothing holds it"
	}
	for _, name := range obj.Finalizers {
		remover := anyoneElse
		if name == metav1.FinalizerOrphanDependents || name == metav1.FinalizerDeleteDependents {
			remover = collector
		}
		cannotOrphan := name == metav1.FinalizerOrphanDependents && slices.ContainsFunc(w.Dependents(obj.UID), func(d *snapshot.Object) bool {
			return w.guard.stops("UPDATE", collector, d)
		})
		if !holds(w.Snapshot, obj, name) && !w.guard.stops("UPDATE", remover, obj) && !cannotOrphan {
			return name + " has no reason to stay"
		}
	}
	return ""
}

func holds(snap *snapshot.Snapshot, obj *snapshot.Object, name string) bool {
	switch name {
	case metav1.FinalizerDeleteDependents:
		return slices.ContainsFunc(snap.Dependents(obj.UID), func(dependent *snapshot.Object) bool {
			return slices.ContainsFunc(dependent.Owners, func(ref metav1.OwnerReference) bool {
				return ref.UID == obj.UID && ref.BlockOwnerDeletion != nil && *ref.BlockOwnerDeletion
			})
		})
	case apiextensionsv1.CustomResourceCleanupFinalizer:
		instances := snap.OfKind(snap.DefinedBy(obj).GroupKind())
		return len(instances) > 0 && !slices.ContainsFunc(instances, func(instance *snapshot.Object) bool { return !instance.Terminating })
	case "kubernetes.io/pvc-protection":
		return obj.Is(claimKind) && slices.ContainsFunc(snap.In(podKind, obj.Namespace), func(user *snapshot.Object) bool {
			pod, _ := snapshot.As[*corev1.Pod](user)
			return slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
				return volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == obj.Name
			})
		})
	case "kubernetes.io/pv-protection":
		return isBound(snap, obj)
	}
	return name == finalizer
}
