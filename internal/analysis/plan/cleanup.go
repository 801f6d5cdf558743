package plan

import (
	"slices"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
)

// cleanup is how far a tool's controller has got with one finalizer of one object.
type cleanup struct {
	// waits and members count the leading Waits and Deletes that it no longer waits for.
	waits, members int
	// waves counts the waves that it has deleted, and deleted the objects in them.
	waves, deleted int
	started        bool
}

// finalize does what a tool's controller does about its finalizer, and returns what still holds that.
func (r *run) finalize(st *state, finalizer string, f *tools.Finalization) *hold {
	st.trace.recordForeign(finalizer)
	served := r.isServed(st, finalizer)
	stopping, stopped := r.stops(f.Controller, st)
	if !served && (!f.Proceeds || stopped) {
		held := &hold{code: HeldByFinalizer}
		if f.Blocked != nil {
			held.detail = f.Blocked.Reason
		}
		return held
	}
	progress := r.cleanups.get(Finalizer{st.obj, finalizer}, func() *cleanup { return &cleanup{} })
	deleteAll := func(members []*snapshot.Object) {
		w := st.trace.leads(CleanedUp)
		if r.tools.InventoryOf(st.obj) != nil {
			w.cause = Pruned
		}
		w.policy, w.stage = f.Policy, w.stage+progress.waves
		for _, member := range members {
			r.enqueueDelete(member, w)
		}
	}
	if !progress.started {
		progress.started = true
		deleteAll(f.AtOnce)
	}
	for ; progress.waits < len(f.Waits) && !r.released; progress.waits++ {
		if user := f.Waits[progress.waits]; !r.isPast(user) && r.awaitRemoval(st, user.Object) {
			return r.awaitObject(&hold{code: HeldByUser, on: user.Object, detail: user.Reason})
		}
	}
	for {
		// In the second phase finalizers are removed by force, so no wave may be left for later.
		if held := r.awaitMembers(st, f, progress); held != nil && !r.released {
			return held
		}
		if progress.waves > len(f.Waves) {
			break
		}
		end := len(f.Deletes)
		if progress.waves < len(f.Waves) {
			end = f.Waves[progress.waves]
		}
		deleteAll(f.Deletes[progress.deleted:end])
		progress.waves, progress.deleted = progress.waves+1, end
	}
	if stopping && !served {
		return &hold{code: HeldByFinalizer} // It may have had time to delete, but not to finish.
	}
	return r.awaitMembers(st, f, progress)
}

// awaitMembers returns a hold on an object that the controller has tried to delete, and still waits for.
func (r *run) awaitMembers(st *state, f *tools.Finalization, progress *cleanup) *hold {
	for ; progress.members < progress.deleted; progress.members++ {
		if member := f.Deletes[progress.members]; (f.AwaitsDeleted || r.lives(member)) && r.awaitRemoval(st, member) {
			return r.awaitObject(&hold{code: HeldByMember, on: member})
		}
	}
	return nil
}

// isPast reports whether a wait for the removal of another object's finalizer has ended.
func (r *run) isPast(wait tools.Wait) bool {
	return wait.Until != "" && !r.lives(wait.Object) && !r.load(wait.Object).has(wait.Until)
}

// stops reports whether the run has deleted a controller's workload or namespace, and whether its Pods were certainly gone
// before st was deleted. A namespace deletes its other contents only after its Pods.
func (r *run) stops(controller *tools.Controller, st *state) (stopping, stopped bool) {
	if !controller.Certain {
		return false, false
	}
	workload := controller.Workload.Object
	stopping = !r.lives(workload) || !r.mayCreateIn(workload)
	return stopping, stopping && st.trace.why.cause == InNamespace && st.obj.Namespace == workload.Namespace
}

// awaitRemoval reports whether obj still exists. If so, it resumes any deletion of obj, and has any change to it wake st.
func (r *run) awaitRemoval(st *state, obj *snapshot.Object) bool {
	if !r.exists(obj) {
		return false
	}
	r.nudge(obj)
	if r.waiters == nil {
		r.waiters = map[*snapshot.Object][]*state{}
	}
	if waiters := r.waiters[obj]; len(waiters) == 0 || waiters[len(waiters)-1] != st {
		r.waiters[obj] = append(waiters, st)
	}
	return true
}

// wakeWaiters wakes the objects whose finalizers wait for one that has changed, including those that were
// already terminating in the snapshot.
func (r *run) wakeWaiters(st *state) {
	for _, waiter := range r.waiters[st.obj] {
		r.wake(waiter, st)
	}
	for _, waiter := range r.tools.WaitingFor(st.obj) {
		r.wakeIfTerminating(waiter, st)
	}
}

// warnOfExternalLosses warns of what the tools' controllers destroy outside the cluster.
func (v *review) warnOfExternalLosses() {
	for _, e := range v.lost {
		var said []tools.Loss
		var left string
		for _, finalizer := range v.results[e.Object].trace.foreign {
			f := v.tools.FinalizationOf(e.Object, finalizer)
			if f != nil && f.Leaves != "" && f.Leaves != left {
				left = f.Leaves
				v.note(ExternalKept, e.Object, nil, "Deleting %s leaves %s.", name(e.Object, nil), left)
			}
			if f == nil || f.Destroys == nil || slices.Contains(said, *f.Destroys) {
				continue
			}
			said = append(said, *f.Destroys)
			code, remedy := ExternalLoss, ""
			if f.Destroys.Data {
				code = DataLoss
			}
			if f.Destroys.Remedy != "" {
				remedy = " To keep it, first " + f.Destroys.Remedy + "."
			}
			v.warn(code, e.Object, nil, "Deleting %s destroys %s%s.%s", name(e.Object, nil), f.Destroys.What, v.when(e.Object), remedy)
		}
	}
}
