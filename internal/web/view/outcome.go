package view

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
)

var claimKind, volumeKind = snapshot.For[*corev1.PersistentVolumeClaim](), snapshot.For[*corev1.PersistentVolume]()

// outcome is one of a plan's lists.
type outcome struct {
	name  string
	mark  Mark
	fates []fate
}

// fate is an entry, with the step at which the delete reaches its object, and the one at which the outcome holds.
// They differ for an object that waits for others to go.
type fate struct {
	plan.Entry
	begins, ends int
}

// outcomesOf also returns the number of steps that need nothing to be released, and the number of all.
func outcomesOf(p *plan.Plan) (_ []outcome, stages, steps int) {
	deleted, stuck, orphaned := awaitDependents(fatesOf(p.Deleted, 0)), fatesOf(p.Stuck, 0), fatesOf(p.Orphaned, 0)
	stages = lastStep(slices.Concat(deleted, stuck, orphaned))
	later := awaitDependents(fatesOf(p.Later, stages))
	return []outcome{
		{"deleted", Deleted, deleted},
		{"stuck", Stuck, stuck},
		{"orphaned", Orphaned, orphaned},
		{"later", Later, later},
		{"recreated", "", fatesOf(p.Recreated, 0)},
		{"adopted", "", fatesOf(p.Adopted, 0)},
	}, stages, max(stages, lastStep(later))
}

func fatesOf(entries []plan.Entry, after int) []fate {
	fates := make([]fate, len(entries))
	for i, entry := range entries {
		fates[i] = fate{entry, after + entry.Stage, after + entry.Stage}
	}
	return fates
}

func lastStep(fates []fate) (last int) {
	for _, f := range fates {
		last = max(last, f.ends)
	}
	return last
}

// awaitDependents ends each object after those that it waits for, and sorts the fates by their ends.
// They must come in the order of their stages.
func awaitDependents(fates []fate) []fate {
	byUID := map[types.UID]*fate{}
	for i := range fates {
		byUID[fates[i].Object.UID] = &fates[i]
	}
	for i := range slices.Backward(fates) {
		if waiter := byUID[fates[i].waiter()]; waiter != nil {
			waiter.ends = max(waiter.ends, fates[i].ends+1)
		}
	}
	slices.SortStableFunc(fates, func(a, b fate) int { return cmp.Compare(a.ends, b.ends) })
	return fates
}

// waiter returns the owner, Namespace or CRD that deletes the object and then waits for it, if there is one.
func (f fate) waiter() types.UID {
	switch f.Cause {
	case plan.InNamespace, plan.InstanceOf:
		return f.By.UID
	case plan.OwnerWaits:
		if ref := findOwner(f.Object.Owners, f.By.UID); ref != nil && ptr.Deref(ref.BlockOwnerDeletion, false) {
			return f.By.UID
		}
	}
	return ""
}

func (f fate) isVital() bool {
	return f.Cause == plan.Requested || f.Object.Is(claimKind) || f.Object.Is(volumeKind)
}

func (f fate) reasons() []string {
	reasons := []string{f.Reason}
	for _, hold := range f.Holds {
		reasons = append(reasons, "waits for "+hold.Reason)
	}
	if f.Race != nil {
		var ends []string
		for _, end := range f.Race {
			ends = append(ends, strings.ReplaceAll(string(end), "-", " "))
		}
		reasons = append(reasons, "a race: "+strings.Join(ends, ", or "))
	}
	return reasons
}
