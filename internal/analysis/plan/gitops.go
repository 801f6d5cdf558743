package plan

import (
	"slices"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
	"kinship.dev/kinship/internal/base/term"
)

// prunedInventory returns the inventory that is deleted along with a lost object, or nil.
func (v *review) prunedInventory(obj *snapshot.Object) *tools.Inventory {
	in := v.tools.InventoryOf(obj)
	// If the finalizer is removed by hand, the controller deletes nothing.
	if in == nil || !in.Deletes() || !slices.Contains(v.results[obj].trace.foreign, in.Finalizer) {
		return nil
	}
	return in
}

func (v *review) warnOfGitOps() {
	for _, e := range v.lost {
		in := v.prunedInventory(e.Object)
		if in == nil {
			continue
		}
		what := "objects"
		if count := len(in.Pruned) + in.Unseen; count > 0 {
			what = term.Count(count, "object")
		}
		message := "The controller of %s deletes the %s that it manages, even without owner references. To keep them, first %s."
		args := []any{name(e.Object, nil), what, in.Remedy}
		if in.Unseen > 0 {
			message += " The plan omits %d of them, which were not seen or are in another cluster."
			args = append(args, in.Unseen)
		}
		if len(in.NotKept) > 0 {
			message += " The keep annotation of %s is not known to be in the stored manifest. %s"
			args = append(args, names(in.NotKept, nil), tools.HelmKeepRemedy)
		}
		v.warn(GitOpsCascade, e.Object, in.Pruned, message, args...)
	}
}
