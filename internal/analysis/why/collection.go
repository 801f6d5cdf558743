package why

import (
	"fmt"
	"slices"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/ownership"
)

// isGarbage reports whether the garbage collector is bound to delete a live object: each of its owners is absent, waits for
// its dependents, or is garbage itself.
func (f *facts) isGarbage(obj *snapshot.Object) bool {
	if len(obj.Owners) == 0 || obj.Terminating || obj.Manifest || obj.Type.Policy == catalog.Ignored {
		return false
	}
	garbage, known := f.garbage[obj]
	if known {
		return garbage
	}
	f.garbage[obj] = false // The members of a cycle keep each other.
	owners := f.snap.Owners(obj)
	standings := make([]ownership.Standing, len(owners))
	for i, owner := range owners {
		if standings[i] = owner.Standing; owner.Verdict == snapshot.Found && f.isGarbage(owner.Object) {
			standings[i] = ownership.Dangling
		}
	}
	f.garbage[obj] = f.snap.Graph().Decide(&obj.Object, standings).Op == ownership.Delete
	return f.garbage[obj]
}

// examineOwners reports a live object that the garbage collector is about to delete.
func (q *inquiry) examineOwners(obj *snapshot.Object) {
	if !q.isGarbage(obj) {
		return
	}
	var evidence []string
	for _, owner := range q.snap.Owners(obj) {
		switch {
		case owner.Verdict != snapshot.Found:
			evidence = append(evidence, fmt.Sprintf("its owner %s %s counts as absent: %s", owner.Ref.Kind, owner.Ref.Name, owner.Reason))
		case owner.Object.Terminating:
			evidence = append(evidence, "its owner "+name(owner.Object)+" is being deleted in the foreground")
		default:
			evidence = append(evidence, "its owner "+name(owner.Object)+" is about to be collected too")
		}
	}
	q.problem(WillBeCollected, obj, "has no owner that stays, so the garbage collector will delete it", evidence,
		Step{
			Text: "To keep it, remove its owner references before the garbage collector runs.", writes: true,
			Command: q.patch(obj, operation{Op: "remove", Path: "/metadata/ownerReferences"}),
		},
		Step{Text: "Or let it go.", outcome: afterDeleting(plan.Request{Targets: []*snapshot.Object{obj}})})
}

// IsCollected reports whether the garbage collector is about to delete the live target.
func (a *Answer) IsCollected() bool {
	return slices.ContainsFunc(a.Problems, func(p Problem) bool { return p.Code == WillBeCollected })
}
