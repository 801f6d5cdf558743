package plan

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/ownership"
)

// collect performs the collector's next step for an object.
func (r *run) collect(st *state) {
	if !collected(st.obj) || st.stillBlocked() {
		return
	}
	var standings []ownership.Standing
	if !st.now.Terminating {
		standings = r.standings(st)
	}
	step := r.graph.Decide(st.now, standings)
	r.metPolicy = r.metPolicy || st.now.Policy() != metav1.DeletePropagationBackground
	r.tangled = r.tangled || len(st.obj.Owners) > 1 || step.Unblock ||
		step.Policy == metav1.DeletePropagationForeground && !blocks(st.now, st.now.Owners[0].UID)
	switch step.Op {
	case ownership.Keep, ownership.Retry:
	case ownership.Disown:
		r.disown(st, step.Owners, r.lastOwner(st, step.Owners, Disowned))
	case ownership.Delete:
		r.collectDependent(st, step, slices.Contains(standings, ownership.Waiting))
	case ownership.Wait:
		r.wait(st, step.Dependents)
	case ownership.Orphan:
		for _, dependent := range step.Dependents {
			orphan := r.open(r.Get(dependent.UID))
			if r.disown(orphan, []types.UID{st.obj.UID}, st.leads(OwnerOrphans)) {
				r.agenda.examine(st)
			}
		}
	case ownership.Release:
		// The collector takes these up first, but nothing makes it finish with them first.
		for _, dependent := range step.Dependents {
			if other := r.open(r.Get(dependent.UID)); r.agenda.usual() && !other.doomed() {
				r.wake(other, st)
				r.collect(other)
			}
		}
		r.release(st, step.Finalizer)
	}
}

// standings says what has become of each of an object's owners.
func (r *run) standings(st *state) []ownership.Standing {
	standings := make([]ownership.Standing, len(st.now.Owners))
	for i, ref := range st.now.Owners {
		switch owner := r.Owner(st.obj.Namespace, ref); owner.Verdict {
		case snapshot.Found:
			r.nudge(owner.Object)
			standings[i] = ownership.StandingOf(ref, r.load(owner.Object).now)
		case snapshot.Unseen:
			// Had it gone, the collector would have removed the reference by now. The plan warns of the doubt.
			standings[i] = ownership.Solid
		default:
			standings[i] = owner.Standing
		}
	}
	return standings
}

// lastOwner returns a why that starts from the owner, among these, to which the request came last.
func (r *run) lastOwner(st *state, owners []types.UID, cause Cause) why {
	last := why{cause: Dangling, by: st.why.by, stage: st.why.stage}
	for _, uid := range owners {
		owner := r.states[r.Get(uid)]
		if owner == nil || !owner.doomed() {
			continue
		}
		if last.cause == Dangling || owner.influenced && (!last.by.influenced || owner.why.stage >= last.stage) {
			last = owner.leads(cause)
		}
	}
	return last
}

func (r *run) collectDependent(st *state, step ownership.Step, ownerWaits bool) {
	owners := make([]types.UID, len(st.now.Owners))
	for i, ref := range st.now.Owners {
		owners[i] = ref.UID
	}
	o := order{why: r.lastOwner(st, owners, OwnerDeleted)}
	if o.policy = step.Policy; ownerWaits && o.cause == OwnerDeleted && !o.by.gone() {
		o.cause = OwnerWaits
	}
	if st.reached && (o.by == nil || !o.by.influenced) {
		o.by = st.lostWhy.by // The request took away the owner that kept it.
	}
	if step.Unblock {
		if !r.mayUpdate(st) {
			return
		}
		next := *st.now
		next.Owners = slices.Clone(next.Owners)
		for i := range next.Owners {
			next.Owners[i].BlockOwnerDeletion = nil
		}
		// The delete is a second request, and the owner that was unblocked may be gone by then.
		if r.write(st, &next); !r.agenda.usual() {
			return
		}
	}
	r.delete(st, o)
}

// disown removes references from an object, and reports whether admission let it.
func (r *run) disown(st *state, owners []types.UID, w why) bool {
	r.tangled = r.tangled || len(st.obj.Owners) > 1
	if !r.mayUpdate(st) {
		return false
	}
	if w.by != nil && w.by.influenced {
		if st.lostWhy.by == nil {
			st.lostWhy = w
		}
		if !st.reached {
			st.influenced, st.reached, st.why = true, true, w
		}
	}
	next := *st.now
	next.Owners = slices.DeleteFunc(slices.Clone(next.Owners), func(ref metav1.OwnerReference) bool { return slices.Contains(owners, ref.UID) })
	r.write(st, &next)
	return true
}

func (r *run) wait(st *state, live []*ownership.Object) {
	if len(live) > 0 {
		st.blocker = r.stateOf(live[len(live)-1].UID)
	}
	if st.waited {
		return
	}
	// If the deletion began before the snapshot, nothing else leads to the dependents.
	st.waited = true
	for _, dependent := range r.graph.Dependents(st.obj.UID) {
		other := r.stateOf(dependent.UID)
		if r.nudge(other.obj); st.reached {
			r.wake(other, st)
			other.reached = other.reached || other.doomed()
		}
	}
}

// stillBlocked spares an owner a walk over all its dependents each time that one of them goes.
func (st *state) stillBlocked() bool {
	return st.blocker != nil && !st.blocker.doomed() && blocks(st.blocker.now, st.obj.UID) && st.now.Policy() == metav1.DeletePropagationForeground
}

func blocks(dependent *ownership.Object, owner types.UID) bool {
	return slices.ContainsFunc(dependent.Owners, func(ref metav1.OwnerReference) bool {
		return ref.UID == owner && ref.BlockOwnerDeletion != nil && *ref.BlockOwnerDeletion
	})
}
