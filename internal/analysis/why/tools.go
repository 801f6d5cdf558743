package why

import (
	"strings"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
)

// checkCleanup examines what a tool's finalizer waits for. It reports false if the controller cannot be counted on to go ahead.
func (w *walk) checkCleanup(v *visit, finalizer string, f *tools.Finalization) bool {
	w.sees(f.Unseen...)
	for _, user := range f.Waits {
		w.checkWait(v, user, finalizer, "Leave it if it is still needed: "+f.Rule.Remover+" waits for it on purpose.")
	}
	if !f.AwaitsDeleted && f.Blocked == nil {
		for _, member := range f.Deletes {
			if !member.Terminating {
				w.admit(v, availability.Deletion(member), false) // The controller retries a refused delete for ever.
			}
		}
	}
	if !f.Proceeds {
		return false
	}
	if f.AwaitsDeleted {
		for _, member := range f.Deletes {
			w.members[member] = true
			v.waits = append(v.waits, wait{obj: member, reason: "deleted by " + f.Rule.Remover, policy: f.Policy, finalizer: finalizer})
		}
	}
	w.admit(v, availability.Update(v.obj, finalizer), false)
	return true
}

// closeToolCycle blames a tool's finalizer for a cycle that has no blocking owner reference, such as that of an Application
// which deletes its own namespace.
func (w *walk) closeToolCycle(v, head *visit, back wait) {
	awaited, waiter := back, v
	for awaited.finalizer == "" && waiter != head {
		awaited, waiter = waiter.wait, waiter.parent
	}
	if awaited.finalizer == "" {
		return
	}
	reason := "has the finalizer " + awaited.finalizer + ", which waits for " + name(awaited.obj) + ", in a cycle"
	if cause, first := w.hold(v, Finalizer, refTo(waiter.obj), reason); first {
		cause.Diagnosis, cause.holds = ControllerRunning, waiter
		cause.Evidence = append(cause.Evidence, name(awaited.obj)+" waits for "+name(waiter.obj)+" in turn, so neither can be removed")
		cause.Advice = append(cause.Advice, w.orRelease(waiter.obj, awaited.finalizer)...)
	}
}

// checkWait examines one object that a tool waits for. leave is the advice to do nothing.
func (w *walk) checkWait(v *visit, user tools.Wait, finalizer, leave string) {
	obj := user.Object
	deleted := w.follow(v, obj, user.Reason)
	next := &v.waits[len(v.waits)-1]
	next.finalizer, next.partial = finalizer, user.Until != ""
	if deleted || user.Passing || w.members[obj] || w.open[obj] != nil {
		return
	}
	cause, first := w.hold(v, InUse, refTo(obj), user.Reason)
	if !first {
		return
	}
	if user.Evidence != "" {
		cause.Evidence = append(cause.Evidence, user.Evidence)
	}
	cause.Evidence = withError(cause.Evidence, user.Error)
	cause.Advice = append(cause.Advice, Step{Text: leave})
	if user.Remedy != "" {
		// The remedy lets the waiting object go, and may have the controller delete the other.
		step := Step{Text: user.Remedy, outcome: w.afterResuming()}
		if user.Evicts {
			step.outcome = w.deletion(obj, "").outcome
		}
		cause.Advice = append(cause.Advice, step)
	}
	deletion := w.deletion(obj, "Delete the "+obj.Kind+".")
	deletion.harm = user.Harm
	cause.Advice = append(cause.Advice, deletion)
}

func withError(evidence []string, message string) []string {
	if message == "" {
		return evidence
	}
	return append(evidence, "its status has the error: "+message)
}

// checkGuards examines the objects because of which a tool's webhook refuses to delete a live one.
func (w *walk) checkGuards(v *visit) {
	for _, guard := range w.tools.GuardsOf(v.obj) {
		if guard.Protects == v.obj {
			w.checkWait(v, tools.Wait{Object: guard.Object, Reason: "protects " + name(v.obj) + " from deletion"}, "",
				"Leave it if what it protects is still needed.")
		}
	}
}

// inventoryHeldBy returns what an object manages if the finalizer is the one that deletes it, else nil.
func (f *facts) inventoryHeldBy(obj *snapshot.Object, finalizer string) *tools.Inventory {
	if in := f.tools.InventoryOf(obj); in != nil && in.Finalizer == finalizer {
		return in
	}
	return nil
}

// diagnoseBlock is diagnose for a controller that is paused, wants a confirmation, or keeps failing.
func (q *inquiry) diagnoseBlock(
	obj *snapshot.Object, finalizer string, f *tools.Finalization, evidence []string,
) (Diagnosis, []string, []Step) {
	block := f.Blocked
	evidence = withError(evidence, block.Error)
	var advice []Step
	if block.Remedy != "" {
		step := Step{Text: block.Remedy, outcome: afterServing(obj, finalizer)}
		if block.Annotation != "" && obj.Terminating {
			step.Command, step.writes = q.annotate(obj, block.Annotation, block.Value), true
		}
		if block.Unset != nil {
			step.Command, step.writes, step.outcome = q.unset(block.Unset), true, q.afterUnsetting(block.Unset.Object)
		}
		advice = append(advice, step)
	}
	if state := f.Controller.State; state == tools.Down || state == tools.Gone && !f.Rule.External {
		advice = append(advice, q.restart(finalizer, f.Controller)...)
	}
	if block.Failing {
		return diagnosisOf(f.Controller), evidence, q.orRelease(obj, finalizer, advice...)
	}
	return Guarded, evidence, append([]Step{leaveGuard(finalizer)}, advice...)
}

// unset returns the command that removes a field.
func (c commands) unset(field *tools.Field) string {
	pointer, escape := "", strings.NewReplacer("~", "~0", "/", "~1")
	for _, key := range field.Path {
		pointer += "/" + escape.Replace(key)
	}
	return c.patch(field.Object, operation{Op: "remove", Path: pointer})
}

// afterUnsetting predicts the end of a pause that is set on one object. That resumes every deletion that it holds.
func (q *inquiry) afterUnsetting(paused *snapshot.Object) *prediction {
	return q.shared(predictionKey{step: "unset", object: paused}, nil, func() (change plan.Intervention) {
		objects := []*snapshot.Object{paused}
		if paused.Namespace != "" {
			objects = q.snap.InNamespace(paused.Namespace)
		}
		for _, obj := range objects {
			for _, finalizer := range obj.Finalizers {
				f := q.tools.FinalizationOf(obj, finalizer)
				if f != nil && f.Blocked != nil && f.Blocked.Unset != nil && f.Blocked.Unset.Object == paused {
					change.Served = append(change.Served, plan.Finalizer{Object: obj, Name: finalizer})
				}
			}
		}
		return change
	})
}
