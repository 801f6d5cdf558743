package why

import (
	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
)

// checkCleanup examines what a tool's finalizer waits for. It reports false if the controller cannot be counted on to go ahead.
func (w *walk) checkCleanup(v *visit, finalizer string, f *tools.Finalization) bool {
	w.sees(f.Unseen...)
	for _, user := range f.Waits {
		w.holdByUser(v, user.Object, user.Reason,
			Step{Text: "Leave it if it is still needed: " + f.Rule.String() + "."},
			w.deletion(user.Object, "Delete the "+user.Object.Kind+"."))
		v.waits[len(v.waits)-1].finalizer = finalizer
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

// inventoryHeldBy returns what an object manages if the finalizer is the one that deletes it, else nil.
func (f *facts) inventoryHeldBy(obj *snapshot.Object, finalizer string) *tools.Inventory {
	if in := f.tools.InventoryOf(obj); in != nil && in.Finalizer == finalizer {
		return in
	}
	return nil
}

// diagnoseBlock is diagnose for a controller that is paused, wants a confirmation, or keeps failing.
func (q *inquiry) diagnoseBlock(obj *snapshot.Object, finalizer string, f *tools.Finalization, evidence []string) (Diagnosis, []string, []Step) {
	block := f.Blocked
	var advice []Step
	if block.Remedy != "" {
		step := Step{Text: block.Remedy, outcome: afterServing(obj, finalizer)}
		if block.Annotation != "" && obj.Terminating {
			step.Command, step.writes = q.annotate(obj, block.Annotation, block.Value), true
		}
		advice = append(advice, step)
	}
	if state := f.Controller.State; state == tools.Down || state == tools.Gone && !f.Rule.External {
		advice = append(advice, q.restart(finalizer, f.Controller)...)
	}
	if block.Failing {
		return ControllerRunning, evidence, q.orRelease(obj, finalizer, advice...)
	}
	return Guarded, evidence, append([]Step{leaveGuard(finalizer)}, advice...)
}
