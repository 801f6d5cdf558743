package rehearsal

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/uuid"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/pods"
)

// link rewrites an object's owner references so that they mean the same in the cluster as in the dump. It reports whether
// they leave the garbage collector nothing to do.
func (r *Rehearsal) link(obj *snapshot.Object, live metav1.Object) (sound bool) {
	if len(obj.Owners) == 0 {
		return true
	}
	refs, sound := slices.Clone(obj.Owners), true
	var presumed []string
	for i, owner := range r.snap.Owners(obj) {
		ref := &refs[i]
		if owner.Object != nil {
			ref.UID = r.uidOf(owner.Object)
		} else if ref.UID == "" {
			ref.UID = uuid.NewUUID()
		}
		switch {
		case owner.Verdict == snapshot.Found && r.loaded[owner.Object] != nil:
			ref.APIVersion = r.servedVersion(owner.Object, *ref)
			if loaded := r.loaded[owner.Object]; owner.Object.Kind != ref.Kind && r.snap.Kind(snapshot.KindOf(*ref).GroupKind()) != nil {
				// It names another view of the object, as a Project is of a Namespace.
				ref.APIVersion, ref.Kind = loaded.GetObjectKind().GroupVersionKind().ToAPIVersionAndKind()
			}
		case r.loaded[owner.Object] != nil:
			sound = false
		case owner.Verdict == snapshot.Found, owner.Verdict == snapshot.Unseen,
			// A partial dump may be of a cluster that serves other versions.
			r.snap.Partial() && owner.Verdict == snapshot.UnservedVersion:
			r.past.Presumed[ref.UID] = true
			presumed = append(presumed, string(ref.UID))
			r.notes.add(presumedOwner, ref.Kind+"/"+r.namespaceOf(*ref, obj)+"/"+ref.Name)
		default:
			sound = false
		}
	}
	live.SetOwnerReferences(refs)
	if len(presumed) > 0 {
		live.SetAnnotations(labels.Merge(live.GetAnnotations(), labels.Set{snapshot.PresumedOwners: strings.Join(presumed, ",")}))
	}
	return sound
}

func (r *Rehearsal) namespaceOf(ref metav1.OwnerReference, dependent *snapshot.Object) string {
	if kind := r.snap.Kind(snapshot.KindOf(ref).GroupKind()); kind != nil && !kind.Namespaced {
		return ""
	}
	return dependent.Namespace
}

// isAtRest reports whether the controllers should leave an object alone until it changes.
func (r *Rehearsal) isAtRest(obj *snapshot.Object) bool {
	switch {
	case obj.Terminating:
		held := r.mayBeHeld(obj)
		if held {
			r.notes.add(heldDeletion, obj.String())
		}
		// A foreground delete whose dependents are all terminating must not be reconciled, since that would reconcile them too.
		dependents := r.snap.Dependents(obj.UID)
		anyLive := slices.ContainsFunc(dependents, func(dependent *snapshot.Object) bool { return !dependent.Terminating })
		waitsForDependents := obj.Policy() == metav1.DeletePropagationForeground && len(dependents) > 0 && !anyLive
		return held || r.snap.Partial() && waitsForDependents
	case obj.Is(snapshot.Namespace):
		// The API server makes its own objects once it sees the namespace default.
		return obj.Name != metav1.NamespaceDefault &&
			has[*corev1.ServiceAccount](r, obj.Name, "default") && has[*corev1.ConfigMap](r, obj.Name, pods.RootCAConfigMap)
	}
	return !obj.Manifest
}

// mayBeHeld reports whether a terminating object may be waiting for something that the dump lacks. Any other deletion
// continues.
func (r *Rehearsal) mayBeHeld(obj *snapshot.Object) bool {
	switch live := r.loaded[obj].(type) {
	case *corev1.Pod:
		if node := live.Spec.NodeName; node != "" && obj.Grace > 0 && !has[*corev1.Node](r, "", node) {
			return true
		}
	case *corev1.PersistentVolumeClaim:
		return !r.snap.Sees(snapshot.For[*corev1.Pod](), obj.Namespace)
	case *corev1.Namespace:
		return len(r.snap.Gaps(obj.Name)) > 0 && len(r.snap.InNamespace(obj.Name)) == 0
	case *apiextensionsv1.CustomResourceDefinition:
		kind := r.snap.DefinedBy(obj)
		return kind != nil && len(r.snap.OfKind(kind.GroupKind())) == 0 && !r.snap.Sees(kind.GroupKind(), "")
	}
	return r.snap.Partial() && obj.Policy() == metav1.DeletePropagationForeground && len(r.snap.Dependents(obj.UID)) == 0
}
