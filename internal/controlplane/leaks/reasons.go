package leaks

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/controlplane/recorder"
	"kinship.dev/kinship/internal/kube/finalizers"
)

// reasonFor says why an object is left, or nothing if that is only because its owner is. present has the objects that exist.
func (s *Search) reasonFor(place int, ownerLeaked bool, present map[types.UID]bool) string {
	obj, owner := s.lives[place], s.lives[s.owner]
	late := ""
	if place >= s.beforeDelete {
		late = "was created after the delete, and "
	}
	terminating, refs := obj.GetDeletionTimestamp() != nil, obj.GetOwnerReferences()
	hasLiveOwner := slices.ContainsFunc(refs, func(ref metav1.OwnerReference) bool { return present[ref.UID] })
	switch {
	case terminating && len(obj.GetFinalizers()) > 0:
		return late + "is stuck terminating, held by " + describeFinalizers(obj)
	case terminating:
		return late + "is still terminating"
	case hasLiveOwner, ownerLeaked && len(refs) == 0:
		return ""
	case len(refs) > 0:
		return late + "has an owner reference, but the garbage collector has not deleted it"
	case s.adopted[place]:
		return "has lost its owner reference"
	case isBuiltin(obj, "PersistentVolumeClaim"):
		return late + "has no owner reference. A StatefulSet gives its claims none, unless its persistentVolumeClaimRetentionPolicy says so"
	case isBuiltin(obj, "PersistentVolume"):
		return late + "has no owner reference. A volume goes with its claim only under the reclaim policy Delete"
	case owner.GetNamespace() != "" && obj.GetNamespace() == "":
		return late + "has no owner reference. It is cluster-scoped, so a namespaced owner must delete it in a finalizer"
	case owner.GetNamespace() != "" && obj.GetNamespace() != owner.GetNamespace():
		return late + "has no owner reference. It is in another namespace, so the owner must delete it in a finalizer"
	}
	return late + "has no owner reference"
}

// describeFinalizers lists an object's finalizers, and says what each of Kubernetes' own waits for.
func describeFinalizers(obj recorder.Life) string {
	var described []string
	for _, finalizer := range obj.GetFinalizers() {
		if rule := finalizers.Lookup(obj.Kind.GVK().GroupKind(), finalizer); rule.Waits != finalizers.Unknown {
			finalizer += " (" + rule.String() + ")"
		}
		described = append(described, finalizer)
	}
	return strings.Join(described, ", ")
}
