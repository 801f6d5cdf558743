package plan

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/ownership"
)

// collect performs the garbage collector's next step for an object.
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
		r.orphanings++
		r.adoptsNow = !r.queue.isFIFO() && r.queue.random.IntN(1+r.orphanings) == 0 // Ever less often, since each time is a pass over the run.
		for _, dependent := range step.Dependents {
			orphan := r.open(r.Get(dependent.UID))
			if r.disown(orphan, []types.UID{st.obj.UID}, st.trace.leads(OwnerOrphans)) {
				r.queue.reconcile(st)
			}
		}
	case ownership.Release:
		// The garbage collector queues these dependents first, but in other timings it may finish them after the release.
		for _, dependent := range step.Dependents {
			if other := r.open(r.Get(dependent.UID)); r.queue.isFIFO() && !other.isDeleted() {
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
			standings[i] = r.unseenStanding(st, i)
		default:
			standings[i] = owner.Standing
		}
	}
	return standings
}

// unseenStanding decides whether the object's i-th owner, which the snapshot lacks, counts as existing.
// Normally it does: had it been deleted, the garbage collector would have removed the reference by now.
func (r *run) unseenStanding(st *state, i int) ownership.Standing {
	if !st.trace.lostOwner() {
		return ownership.Solid
	}
	// The request removed another of its owners, so the object's survival may rest on this one.
	r.metUnseenOwner = true
	if !r.unseenOwnersGone {
		return ownership.Solid
	}
	st.trace.unseenOwner = &st.now.Owners[i]
	return ownership.Dangling
}

func (r *run) collectDependent(st *state, step ownership.Step, ownerWaits bool) {
	call := deleteCall{why: r.whyCollected(st, ownerWaits)}
	call.policy = step.Policy
	if step.Unblock {
		unblock := availability.Update(st.obj, "")
		unblock.Unblocks = true
		if r.refuser(unblock) != nil {
			return
		}
		next := *st.now
		next.Owners = slices.Clone(next.Owners)
		for i := range next.Owners {
			next.Owners[i].BlockOwnerDeletion = nil
		}
		r.write(st, &next)
		// The delete is a second request, and in other timings the unblocked owner may be gone by then.
		if !r.queue.isFIFO() {
			return
		}
	}
	r.delete(st, call)
}

// disown removes owner references from an object. It reports false if admission refuses the update.
func (r *run) disown(st *state, owners []types.UID, w why) bool {
	r.tangled = r.tangled || len(st.obj.Owners) > 1
	if !r.mayUpdate(st) {
		return false
	}
	st.trace.recordDisowned(w)
	next := *st.now
	lost := sets.New(owners...)
	next.Owners = slices.DeleteFunc(slices.Clone(next.Owners), func(ref metav1.OwnerReference) bool { return lost.Has(ref.UID) })
	r.write(st, &next)
	return true
}

func (r *run) wait(st *state, live []*ownership.Object) {
	if len(live) > 0 {
		st.blocker = r.stateOf(live[len(live)-1].UID)
		st.blockerAs = st.blocker.now
	}
	if st.waited {
		return
	}
	// If the deletion began before the snapshot was taken, nothing else queues the dependents.
	st.waited = true
	for _, dependent := range r.graph.Dependents(st.obj.UID) {
		other := r.stateOf(dependent.UID)
		r.nudge(other.obj)
		if st.trace.reached {
			r.wake(other, st)
			if other.isDeleted() {
				other.trace.recordInvolved()
			}
		}
	}
}

// stillBlocked checks the last known blocker, to avoid a scan of all the owner's dependents each time one is deleted.
func (st *state) stillBlocked() bool {
	return st.blocker != nil && st.blocker.now == st.blockerAs && st.now.Policy() == metav1.DeletePropagationForeground
}

func blocks(dependent *ownership.Object, owner types.UID) bool {
	return slices.ContainsFunc(dependent.Owners, func(ref metav1.OwnerReference) bool {
		return ref.UID == owner && ref.BlockOwnerDeletion != nil && *ref.BlockOwnerDeletion
	})
}
