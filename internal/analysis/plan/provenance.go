package plan

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/snapshot"
)

// A trace records why things happened to one object in one run. The simulation reports events to it,
// and the plan's reasons and warnings are read from it.
//
// A run also continues deletions that were under way before the request. The plan leaves those out
// unless the request has a part in them, which is what influenced and reached track.
type trace struct {
	obj *snapshot.Object
	// influenced means that a chain of events leads from the request to this object.
	influenced bool
	// reached means that the request changed the object or has a part in its deletion, so the plan lists it.
	reached bool
	why     why

	// lostWhy is why the object first lost an owner reference to the request.
	lostWhy why
	// kept is the owner references that an orphan still had when the run first settled.
	kept []metav1.OwnerReference
	// adopter is the controller that adopted the orphan.
	adopter *snapshot.Object
	// unseenOwner is an owner that the snapshot lacks, and that the run assumed to be gone.
	unseenOwner *metav1.OwnerReference

	// refusedBy is the last webhook or policy that refused to delete the object.
	// maybeRefusedBy is one that might have refused a write.
	refusedBy, maybeRefusedBy *availability.Refusal
	// guardedBy is the last object because of which a tool's webhook refused to delete this one.
	guardedBy *snapshot.Object
	// freedBy is the last such object that was removed.
	freedBy *trace
	// foreign lists the third-party finalizers that the object waited for.
	foreign []string
}

// A why is the last link in the chain of events from the request to an object.
type why struct {
	cause Cause
	// by is the previous object in the chain, if there is one.
	by     *trace
	policy metav1.DeletionPropagation
	stage  int
	// unseenOwner is set if an earlier link assumed that this owner is gone.
	unseenOwner *metav1.OwnerReference
}

// followsRequest reports whether the previous object in the chain was influenced by the request.
func (w why) followsRequest() bool { return w.by != nil && w.by.influenced }

// leads returns the why for another object that is affected because of this one.
func (t *trace) leads(cause Cause) why {
	return why{cause: cause, by: t, stage: t.why.stage + 1, unseenOwner: t.assumedGone()}
}

// assumedGone returns the unseen owner whose assumed absence led to this object, or nil.
func (t *trace) assumedGone() *metav1.OwnerReference { return cmp.Or(t.unseenOwner, t.why.unseenOwner) }

// lostOwner reports whether the request has removed one of the object's owner references.
func (t *trace) lostOwner() bool { return t.lostWhy.by != nil }

// recordTargeted is called before any delete is sent, so that a target counts even if something else deletes it first.
func (t *trace) recordTargeted(w why) { t.influenced, t.why = true, w }

func (t *trace) recordReached(w why) { t.influenced, t.reached, t.why = true, true, w }

// recordInvolved notes that the object is already terminating, and that the request deletes one of its owners.
func (t *trace) recordInvolved() { t.reached = true }

// recordWoken notes that a change to another object triggered a reconcile of this one.
func (t *trace) recordWoken(by *trace) {
	if by.influenced && !t.influenced {
		t.influenced, t.why = true, by.leads(Resumed)
	}
}

// recordDelete notes an accepted DELETE. first means that the object was live until now, and policy is the one that took effect.
func (t *trace) recordDelete(w why, first bool, policy metav1.DeletionPropagation) {
	if t.freedBy != nil && w.cause != Requested && !w.followsRequest() {
		w = t.freedBy.leads(Unguarded)
	}
	fromRequest := w.by == nil && w.cause == Requested || w.followsRequest()
	// A repeated delete counts only if it is the request itself, or comes from an object that the plan lists.
	counts := first || !t.reached && (w.by == nil || w.by.reached)
	if first {
		w.policy = policy
	}
	switch {
	case fromRequest && counts:
		t.recordReached(w)
	case first:
		t.why = w
	}
}

// recordDisowned notes the removal of an owner reference.
func (t *trace) recordDisowned(w why) {
	if !w.followsRequest() {
		return
	}
	if !t.lostOwner() {
		t.lostWhy = w
	}
	if !t.reached {
		t.recordReached(w)
	}
}

// recordRemoved notes that the object is gone. The plan lists it if the request had any part in that.
func (t *trace) recordRemoved() { t.reached = t.influenced }

func (t *trace) recordForeign(finalizer string) {
	if !slices.Contains(t.foreign, finalizer) {
		t.foreign = append(t.foreign, finalizer)
	}
}

// lastOwner attributes a change to st to one of its deleted owners: the one that the request reached last.
// If the run has deleted none of them, the cause is Dangling.
func (r *run) lastOwner(st *state, owners []types.UID, cause Cause) why {
	last := why{cause: Dangling, by: st.trace.why.by, stage: st.trace.why.stage}
	for _, uid := range owners {
		owner := r.states[r.Get(uid)]
		if owner == nil || !owner.isDeleted() {
			continue
		}
		t := &owner.trace
		if last.cause == Dangling || t.influenced && (!last.by.influenced || t.why.stage >= last.stage) {
			last = t.leads(cause)
		}
	}
	return last
}

// whyCollected explains the garbage collector's delete of st. ownerWaits means that an owner is in foreground deletion.
func (r *run) whyCollected(st *state, ownerWaits bool) why {
	owners := make([]types.UID, len(st.now.Owners))
	for i, ref := range st.now.Owners {
		owners[i] = ref.UID
	}
	w := r.lastOwner(st, owners, OwnerDeleted)
	if ownerWaits && w.cause == OwnerDeleted && r.exists(w.by.obj) {
		w.cause = OwnerWaits
	}
	if st.trace.reached && !w.followsRequest() {
		w.by = st.trace.lostWhy.by // The request removed the owner that kept it.
	}
	return w
}
