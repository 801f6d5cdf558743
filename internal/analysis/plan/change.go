package plan

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
	"kinship.dev/kinship/internal/base/term"
)

// The causes of the deletes that a Change makes.
const (
	Uninstalled Cause = "uninstalled"
	Dropped     Cause = "pruned"
	HookRuns    Cause = "hook-runs"
	Forced      Cause = "replaced"
	ScaledIn    Cause = "replicas-lowered"
	RolledOut   Cause = "rolled-out"
)

// The codes of the warnings and the note that only a Change has.
const (
	ImmutableField WarningCode = "immutable-field"
	PruneWaits     WarningCode = "prune-waits"
	PrunesAll      WarningCode = "prunes-all"
	DeleteHook     WarningCode = "delete-hook"
	NotKept        WarningCode = "not-kept"
	LeftBehind     WarningCode = "left-behind"
)

// Change is what a tool such as Helm deletes on behalf of one command or commit. Package change works that out.
type Change struct {
	// Steps follow each other. The cluster settles in between.
	Steps []Step
	// Until is what the deferred steps wait for, as a clause such as "the upgrade succeeds".
	Until string
	// Frozen are the objects that cannot be updated.
	Frozen []Frozen
	// Unseen are the objects that the tool deletes if they exist, but that were not seen.
	Unseen   []tools.Member
	Warnings []Warning
}

// Step is some deletes, in any order.
type Step struct {
	Deletions []Deletion
	Cascade   metav1.DeletionPropagation
	// Mounts start once the deletes have settled, and outlast the change.
	Mounts []Mount
	// Deferred means that the deletes are made only later, once Change.Until holds.
	Deferred bool
	// NeedsSuccess means that the tool does not get this far if an earlier delete was refused.
	NeedsSuccess bool
}

// Deletion is one delete of a Change. Cause, By and Reason become those of the object's Entry.
type Deletion struct {
	Object, By *snapshot.Object
	Cause      Cause
	Reason     string
	// Recreated is set if the tool then creates the object again. It says so, as a clause.
	Recreated string
}

// Frozen is an object whose new manifest changes immutable fields.
type Frozen struct {
	Object *snapshot.Object
	// Fields has the API server's objections, each as "PATH: DETAIL".
	Fields []string
	// Outcome is a sentence that says what the tool does about it.
	Outcome string
	// Replaced means that the tool deletes the object, in one of the Steps.
	Replaced bool
}

// Apply predicts a change, given the snapshots before and after its updates. Its objects may be those of either.
func Apply(before, snap *snapshot.Snapshot, c Change) *Plan {
	f := newFacts(snap)
	steps := withLastingMounts(f, c.Steps)
	v := reviewSteps(f, steps).withRollouts(steps, before)
	v.plan.Until = c.Until
	v.plan.Warnings = slices.Clone(c.Warnings)
	for _, list := range [][]Entry{v.plan.Deleted, v.plan.Stuck, v.plan.Later, v.lost} {
		for i := range list {
			v.attribute(&list[i])
		}
	}
	for _, frozen := range c.Frozen {
		v.warnOfFrozen(snap.Get(frozen.Object.UID), frozen)
	}
	v.warnOfUnseenDeletions(c.Unseen)
	v.complete()
	return v.plan
}

// reviewSteps simulates the steps of a Change.
func reviewSteps(f *facts, all []Step) *review {
	steps, asked := make([]Request, len(all)), map[*snapshot.Object]Deletion{}
	for i, step := range all {
		steps[i] = Request{Cascade: step.Cascade, AnyOrder: true}
		for _, d := range step.Deletions {
			obj := f.Get(d.Object.UID)
			steps[i].Targets = append(steps[i].Targets, obj)
			// The first delete explains the loss, and the last one decides whether the object comes back.
			first := cmp.Or(asked[obj], d)
			first.Recreated = d.Recreated
			asked[obj] = first
		}
	}
	v := newReview(f, func(r *run) {
		for i, step := range all {
			if step.Deferred || step.NeedsSuccess && slices.ContainsFunc(r.refused, refusal.wasRequested) {
				r.deferred = append(r.deferred, steps[i])
			} else {
				r.request(steps[i])
				r.settle()
				r.mount(step.Mounts)
			}
		}
	})
	v.asked = asked
	return v
}

func (refused refusal) wasRequested() bool { return refused.call.cause == Requested }

// resume makes the deferred deletes.
func (r *run) resume() {
	for _, request := range r.deferred {
		r.request(request)
		r.releaseAll()
	}
}

// attribute gives the entry of a requested delete the cause that its tool gave.
func (v *review) attribute(e *Entry) {
	if d, asked := v.asked[e.Object]; asked && e.Cause == Requested {
		e.Reason = d.Reason + strings.TrimPrefix(e.Reason, why{cause: Requested}.clause(nil, ""))
		e.Cause = d.Cause
		if d.By != nil {
			e.By = v.Get(d.By.UID)
		}
	}
}

// recreatedByTool returns a clause if the tool that deletes an object creates it again. decided is false if that is up to others.
func (v *review) recreatedByTool(obj *snapshot.Object) (reason string, decided bool) {
	d := v.asked[obj]
	return d.Recreated, d.Recreated != "" || d.Cause == Dropped || d.Cause == ScaledIn
}

// once returns the words to add to a sentence about an object that is stuck, or deleted only later.
func (v *review) once(obj *snapshot.Object) string {
	if v.plan.Until != "" && v.outcome(obj) != Stuck {
		return " once " + v.plan.Until
	}
	return " once the stuck objects are released"
}

// warnOfFrozen names an object's immutable fields, and simulates the delete that replacing it would take.
func (v *review) warnOfFrozen(obj *snapshot.Object, frozen Frozen) {
	message := name(obj, nil) + " cannot be updated: " + strings.Join(frozen.Fields, "; ") + ". " + frozen.Outcome
	if frozen.Replaced {
		v.warn(ImmutableField, obj, nil, "%s", message)
		return
	}
	replaced := newReview(v.facts, func(r *run) {
		r.request(Request{Targets: []*snapshot.Object{obj}, Cascade: metav1.DeletePropagationBackground})
	})
	var lost []*snapshot.Object
	for _, e := range replaced.lost {
		if e.Object != obj {
			lost = append(lost, e.Object)
		}
		if e.Object.Is(claimKind) && !v.outcome(e.Object).lost() {
			replaced.warnOfClaim(e.Object, "If "+name(obj, nil)+" is replaced, the data")
		}
	}
	if len(lost) == 0 {
		message += " Replacing it deletes nothing else."
	} else {
		message += " Replacing it also deletes " + names(lost, obj) + "."
	}
	if res := replaced.results[obj]; res != nil && len(res.holds) > 0 {
		message += " Its delete waits for " + res.holds[0].explain(obj) + "."
	}
	if obj.Is(statefulSetKind) && len(lost) > 0 {
		message += " With --cascade=orphan they stay, and a new StatefulSet with the same selector adopts them."
	}
	v.warn(ImmutableField, obj, lost, "%s", message)
	v.plan.Warnings = append(v.plan.Warnings, replaced.plan.Warnings...)
}

func (v *review) warnOfUnseenDeletions(unseen []tools.Member) {
	var claims []string
	for _, member := range unseen {
		switch {
		case member.Kind == claimKind && !v.isRetained(member.Namespace, member.Name):
			claims = append(claims, member.Namespace+"/"+member.Name)
		case member.Kind == snapshot.Namespace:
			claims = append(claims, "any in the Namespace "+member.Name)
		}
	}
	if len(claims) > 0 {
		v.warn(DataLoss, nil, nil, "The change probably destroys the data of PVCs that were not seen: %s. "+
			"To keep it, set their PVs' reclaim policy to Retain first.", listed(claims))
	}
	if len(unseen) > 0 {
		v.warn(Unseen, nil, nil, "The change also deletes %s that the plan omits, with all that goes with them, since they were not seen: %s.",
			term.Count(len(unseen), "object"), MemberNames(unseen))
	}
}

// MemberNames is Names for objects that were not seen.
func MemberNames(members []tools.Member) string {
	all := make([]string, len(members))
	for i, member := range members {
		all[i] = member.Kind.Kind + " " + strings.TrimPrefix(member.Namespace+"/"+member.Name, "/")
	}
	return listed(all)
}

// Names formats the first few objects for a sentence, and counts the rest.
func Names(objects ...*snapshot.Object) string { return names(objects, nil) }
