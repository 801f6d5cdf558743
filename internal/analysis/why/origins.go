package why

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/analysis/links"
	"kinship.dev/kinship/internal/analysis/snapshot"
)

// origin is a line of the outline, and its object if the snapshot has it.
type origin struct {
	Hop
	obj *snapshot.Object
}

// origins follows owners and managers upwards from an object.
func (f *facts) origins(target *snapshot.Object) []Hop {
	snap := f.snap
	managers := map[*snapshot.Object][]*snapshot.Object{}
	for _, link := range links.Managed(snap) {
		managers[link.To] = append(managers[link.To], link.From)
	}
	var outline []Hop
	seen := map[*snapshot.Object]bool{}
	for pending := []origin{{Hop{Ref: refTo(target)}, target}}; len(pending) > 0; {
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		next.Repeated = seen[next.obj]
		outline = append(outline, next.Hop)
		if next.obj == nil || next.Repeated {
			continue
		}
		seen[next.obj] = true
		for _, above := range slices.Backward(slices.Concat(ownersOf(snap, next.obj), f.managersOf(next.obj, managers[next.obj]))) {
			above.Depth = next.Depth + 1
			pending = append(pending, above)
		}
	}
	return outline
}

func ownersOf(snap *snapshot.Snapshot, obj *snapshot.Object) []origin {
	var found []origin
	for _, owner := range snap.Owners(obj) {
		reason := "owns it"
		if ptr.Deref(owner.Ref.Controller, false) {
			reason = "controls it"
		}
		switch {
		case owner.Verdict != snapshot.Found:
			found = append(found, origin{Hop: Hop{Ref: refNamed(snap, obj, owner.Ref), Reason: "is named as its owner, but " + owner.Reason}})
		case owner.Object.Terminating:
			reason += ", and is being deleted"
			fallthrough
		default:
			found = append(found, origin{Hop{Ref: refTo(owner.Object), Reason: reason}, owner.Object})
		}
	}
	return found
}

func refNamed(snap *snapshot.Snapshot, dependent *snapshot.Object, ref metav1.OwnerReference) Ref {
	namespace := dependent.Namespace
	if kind := snap.Kind(snapshot.KindOf(ref).GroupKind()); kind != nil && !kind.Namespaced {
		namespace = ""
	}
	return Ref{Object: ref.Kind + "/" + namespace + "/" + ref.Name, APIVersion: ref.APIVersion, UID: ref.UID}
}

// managersOf returns the Helm, Argo CD and Flux records that list an object, or else those that its labels and annotations name.
func (f *facts) managersOf(obj *snapshot.Object, records []*snapshot.Object) []origin {
	var found []origin
	for _, record := range records {
		in := f.tools.InventoryOf(record)
		reason := in.Relation
		if in.Cascades && slices.Contains(in.Pruned, obj) {
			reason += ", and deleting that deletes it too"
		}
		found = append(found, origin{Hop{Ref: refTo(record), Reason: reason}, record})
	}
	if obj.Controller() != nil {
		return found // It may have inherited its controller's labels and annotations.
	}
	for _, mark := range f.tools.Marks(obj) {
		if !slices.ContainsFunc(records, func(record *snapshot.Object) bool { return f.tools.InventoryOf(record).Kind == mark.Kind }) {
			found = append(found, origin{Hop: Hop{Ref: Ref{Object: mark.Kind + "/" + mark.Namespace + "/" + mark.Name}, Reason: mark.Reason}})
		}
	}
	return found
}
