package plan

import (
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
)

// guardedDelete is a delete that a tool's webhook refused, because of a guard such as a Crossplane Usage.
type guardedDelete struct {
	st    *state
	call  deleteCall
	guard tools.Guard
}

// guardedDeletes has all those of a run in order, and by guard those that may yet be repeated.
type guardedDeletes struct {
	all     []guardedDelete
	pending map[*snapshot.Object][]guardedDelete
}

// isGuarded reports whether a guard stops a delete, and records it if so.
func (r *run) isGuarded(st *state, call deleteCall) bool {
	if r.released || call.cause == InstanceOf {
		return false
	}
	for _, guard := range r.tools.GuardsOf(st.obj) {
		if guard.Protects == st.obj && r.exists(guard.Object) {
			refused := guardedDelete{st, call, guard}
			if r.guarded.pending == nil {
				r.guarded.pending = map[*snapshot.Object][]guardedDelete{}
			}
			r.guarded.all = append(r.guarded.all, refused)
			r.guarded.pending[guard.Object] = append(r.guarded.pending[guard.Object], refused)
			st.trace.guardedBy = guard.Object
			r.nudge(guard.Object)
			return true
		}
	}
	return false
}

// retryGuarded repeats the deletes that a guard stopped. Controllers retry, and kubectl does not, though the tool may do so for it.
func (r *run) retryGuarded(guard *snapshot.Object) {
	for _, refused := range r.guarded.pending[guard] {
		if refused.call.cause != Requested || refused.guard.Replays {
			r.queue.delete(refused.st, refused.call)
		}
	}
	delete(r.guarded.pending, guard)
}

// unguard resumes the deletions that a removed object may have stopped, including those from before the snapshot.
func (r *run) unguard(st *state) {
	for _, guard := range r.tools.GuardsOf(st.obj) {
		if guard.Object == st.obj && r.lives(guard.Protects) {
			r.load(guard.Protects).trace.freedBy = &st.trace
			r.nudge(guard.Protects)
			r.wakeIfTerminating(r.namespaceOf(guard.Protects), st)
		}
	}
	r.retryGuarded(st.obj)
}

// liftGuards is part of the second phase of a run.
func (r *run) liftGuards() {
	for _, refused := range r.guarded.all {
		r.retryGuarded(refused.guard.Object)
	}
}

func (v *review) warnOfGuards() {
	said := map[*snapshot.Object]bool{}
	for _, refused := range v.usual.guarded.all {
		obj, guard := refused.st.obj, refused.guard.Object
		if !said[obj] && !v.deletedNow(obj) && (refused.call.cause == Requested || refused.call.followsRequest()) {
			said[obj] = true
			v.warn(Refused, guard, []*snapshot.Object{obj}, "%s protects %s, so a webhook refuses its deletion.", name(guard, nil), name(obj, nil))
		}
	}
}
