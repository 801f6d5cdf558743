package snapshot

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/ownership"
)

// Verdict says in more detail than ownership's standing what became of an owner. Each verdict's comment names its standing.
type Verdict int

// The verdicts. The zero value is Unseen, so that an unchecked owner never looks deleted.
const (
	// Unseen (Unknown): the owner could not have been seen. The cluster's collector knows more.
	Unseen Verdict = iota
	// Found (Solid or Waiting): the owner is here.
	Found
	// UnknownKind (Unknown): the cluster has no such kind, so its collector cannot decide either.
	UnknownKind
	// UnservedVersion (Unknown): the kind is not served under that apiVersion, with the same effect.
	UnservedVersion
	// WrongScope (OutOfScope): a cluster-scoped dependent names a namespaced kind.
	WrongScope
	// OtherNamespace (Dangling): the UID belongs to an object in another namespace.
	OtherNamespace
	// Misnamed (Dangling): the UID belongs to an object of another kind or name.
	Misnamed
	// Replaced (Dangling): the name now belongs to an object with another UID.
	Replaced
	// Missing (Dangling): neither the name nor the UID exists.
	Missing
)

// Owner is what became of the owner that one reference names.
type Owner struct {
	Ref      metav1.OwnerReference
	Standing ownership.Standing
	Verdict  Verdict
	// Object has the reference's UID, wherever it is and whatever the verdict. It may be nil.
	Object *Object
	// Replacement has the reference's kind and name, but another UID. It may be nil.
	Replacement *Object
	// Reason explains any verdict but Found, as a clause. It may hold text from the cluster.
	Reason string
}

// PresumedOwners is the annotation in which a rehearsal lists, with commas between, the UIDs of an
// object's owners that its dump lacked. The rehearsal's collector takes them to exist.
const PresumedOwners = "kinship.dev/presumed-owners"

func (s *Snapshot) notePresumedOwners(obj *Object) {
	if uids := obj.Annotations[PresumedOwners]; uids != "" {
		for uid := range strings.SplitSeq(uids, ",") {
			s.presumed[types.UID(uid)] = true
		}
	}
}

// Owners returns the owner of each of an object's references, in their order.
func (s *Snapshot) Owners(obj *Object) []Owner {
	owners := make([]Owner, len(obj.Owners))
	for i, ref := range obj.Owners {
		owners[i] = s.Owner(obj.Namespace, ref)
	}
	return owners
}

// Owner looks up a reference as the collector would for a dependent in the namespace.
func (s *Snapshot) Owner(namespace string, ref metav1.OwnerReference) Owner {
	owner := Owner{Ref: ref, Object: s.byUID[ref.UID]}
	gvk := s.kinds.spell(KindOf(ref))
	kind := s.Kind(gvk.GroupKind())
	if named := s.Find(gvk.GroupKind(), namespace, ref.Name); named != owner.Object {
		owner.Replacement = named
	}
	undiscovered, failed := s.gaps[Scope{Group: gvk.Group}]
	switch {
	case owner.Object == nil && s.presumed[ref.UID]:
		return owner.is(Unseen, "%s %s was not in the dump that this cluster started from", ref.Kind, ref.Name)
	case failed && (kind == nil || !s.kinds.serves(kind, gvk)):
		return owner.is(Unseen, "%s", undiscovered)
	case kind == nil && !s.Discovered() && !s.Sees(CustomResourceDefinition, ""):
		return owner.is(Unseen, "the dump neither defines nor holds the kind %s", gvk.GroupKind())
	case kind == nil:
		return owner.is(UnknownKind, "the cluster has no kind %s", gvk.GroupKind())
	case !s.kinds.serves(kind, gvk):
		return owner.is(UnservedVersion, "the cluster does not serve %s as %s", ref.Kind, ref.APIVersion)
	case kind.Namespaced && namespace == "":
		return owner.is(WrongScope, "a cluster-scoped object cannot be owned by the namespaced kind %s", ref.Kind)
	}
	return s.locate(owner, kind, namespace)
}

// locate judges a reference that the collector can follow.
func (s *Snapshot) locate(owner Owner, kind *Kind, namespace string) Owner {
	ref, holder := owner.Ref, owner.Object
	switch {
	case holder == nil:
	case holder.Namespace != "" && differ(holder.Namespace, namespace):
		return owner.is(OtherNamespace, "the owner is in namespace %s, and references do not cross namespaces", holder.Namespace)
	case !s.isShownAs(holder, kind) && mayBeView(holder.Type, kind) && !s.Sees(kind.GroupKind(), namespace):
		return owner.is(Unseen, "%s %s was not seen, only %s %s, which may be a view of it", ref.Kind, ref.Name, holder.Kind, holder.Name)
	case !s.isShownAs(holder, kind) || differ(holder.Name, ref.Name):
		return owner.is(Misnamed, "the UID belongs to %s %s, not to %s %s", holder.Kind, holder.Name, ref.Kind, ref.Name)
	default:
		owner.Verdict, owner.Standing = Found, ownership.StandingOf(ref, &holder.Object)
		return owner
	}
	switch _, unconfirmed := slices.BinarySearch(s.record.Unconfirmed, ref.UID); {
	case unconfirmed:
		return owner.is(Unseen, "%s %s was not listed, and could not be read again", ref.Kind, ref.Name)
	case owner.Replacement != nil && owner.Replacement.Manifest:
		return owner.is(Unseen, "%s %s is a manifest, which has no UID yet", ref.Kind, ref.Name)
	case strings.Contains(ref.Name+namespace+string(ref.UID), Redacted), owner.Replacement != nil && owner.Replacement.hasRedactedUID():
		return owner.is(Unseen, "the dump has redacted what identifies %s %s", ref.Kind, ref.Name)
	case owner.Replacement != nil:
		return owner.is(Replaced, "%s %s exists, but with another UID", ref.Kind, ref.Name)
	}
	if gap := s.Unseen(kind.GroupKind(), namespace); gap != nil {
		return owner.is(Unseen, "%s", gap)
	}
	return owner.is(Missing, "%s %s does not exist", ref.Kind, ref.Name)
}

// differ reports whether two names are known to differ. A name that a support bundle has redacted may be any.
func differ(a, b string) bool {
	return a != b && !strings.Contains(a, Redacted) && !strings.Contains(b, Redacted)
}

func (o *Object) hasRedactedUID() bool { return strings.HasPrefix(string(o.UID), redactedUIDPrefix) }

// isShownAs reports whether the cluster is known to serve an object as the kind.
func (s *Snapshot) isShownAs(obj *Object, kind *Kind) bool {
	return obj.Type == kind || s.views[view{obj.UID, kind}] || obj.Is(Project) && kind.GroupKind() == Namespace
}

func (o Owner) is(verdict Verdict, reason string, args ...any) Owner {
	o.Verdict, o.Reason = verdict, fmt.Sprintf(reason, args...)
	switch verdict {
	case WrongScope:
		o.Standing = ownership.OutOfScope
	case OtherNamespace, Misnamed, Replaced, Missing:
		o.Standing = ownership.Dangling
	default:
		o.Standing = ownership.Unknown
	}
	return o
}
