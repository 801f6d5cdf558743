package why

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/base/term"
	"kinship.dev/kinship/ownership"
)

// checkPolicy examines the garbage collector's finalizers, orphan and foregroundDeletion.
func (w *walk) checkPolicy(v *visit) {
	obj, policy := v.obj, v.policy
	if obj.Terminating {
		policy = obj.Policy()
	}
	// The namespace controller deletes everything again with the Background policy, which removes both finalizers.
	if policy == metav1.DeletePropagationBackground || obj.Is(snapshot.Event) ||
		w.emptied[obj.Namespace] && !w.admission().IsRefusedBy(availability.DeletionWithNamespace(obj), nil) {
		return
	}
	free, finalizer := w.seesEveryKind(obj.Namespace), metav1.FinalizerOrphanDependents
	if policy == metav1.DeletePropagationForeground {
		finalizer, w.foreground[obj] = metav1.FinalizerDeleteDependents, true
	}
	for _, dependent := range w.snap.Dependents(obj.UID) {
		switch {
		case policy == metav1.DeletePropagationOrphan:
			free = false
			w.admit(v, availability.Update(dependent, ""), w.overdue(obj))
			w.checkConversion(v, dependent.Type, "")
		case blockingIndex(dependent, obj) >= 0 && !dependent.Is(snapshot.Event):
			free = false
			w.checkBlocker(v, dependent)
		}
	}
	w.admit(v, availability.Update(obj, finalizer), free && w.overdue(obj))
}

// blockingIndex returns the index of a dependent's blocking reference to an owner, or -1.
func blockingIndex(dependent, owner *snapshot.Object) int {
	return slices.IndexFunc(dependent.Owners, func(ref metav1.OwnerReference) bool {
		return ref.UID == owner.UID && ptr.Deref(ref.BlockOwnerDeletion, false)
	})
}

func (w *walk) checkBlocker(v *visit, dependent *snapshot.Object) {
	next := wait{obj: dependent, reason: "a blocking dependent", blocks: true}
	newer := v.obj.Terminating && dependent.Created.After(v.obj.DeletionRequested())
	if !dependent.Terminating {
		// The garbage collector does not process a new dependent until something else queues it.
		next.due = w.overdue(v.obj) && !newer
		switch step, lost := w.decide(dependent); {
		case lost != nil:
			w.holdByReference(v, dependent, *lost)
			return
		case step.Op == ownership.Delete:
			next.policy = step.Policy
		default: // Another owner keeps it, so it only loses its reference.
			w.admit(v, availability.Update(dependent, ""), next.due)
			return
		}
	}
	if newer {
		v.newer = append(v.newer, dependent)
	}
	v.waits = append(v.waits, next)
}

// decide returns the garbage collector's step for a live object, or else an owner that it cannot resolve.
func (w *walk) decide(obj *snapshot.Object) (ownership.Step, *snapshot.Owner) {
	owners := w.snap.Owners(obj)
	standings := make([]ownership.Standing, len(owners))
	for i, owner := range owners {
		standings[i] = owner.Standing
		switch {
		case owner.Verdict == snapshot.Found && w.foreground[owner.Object]:
			standings[i] = ownership.Waiting
		case owner.Verdict == snapshot.Unseen && w.deadAPI(snapshot.KindOf(owner.Ref).GroupVersion().String()) == nil:
			standings[i] = ownership.Solid
			w.once(&w.answer.NotSeen, owner.Reason)
		case owner.Standing == ownership.Unknown, owner.Standing == ownership.OutOfScope:
			return ownership.Step{}, &owner
		}
	}
	return w.snap.Graph().Decide(&obj.Object, standings), nil
}

// willBeDeleted reports whether an object is terminating or certain to be deleted, and with which policy.
func (w *walk) willBeDeleted(obj *snapshot.Object) (metav1.DeletionPropagation, bool) {
	if obj.Terminating || w.terminatingNamespace(obj) != nil {
		return metav1.DeletePropagationBackground, true
	}
	step, _ := w.decide(obj)
	return step.Policy, step.Op == ownership.Delete
}

func (w *walk) holdByReference(v *visit, dependent *snapshot.Object, lost snapshot.Owner) {
	if api := w.deadAPI(lost.Ref.APIVersion); api != nil {
		reason := fmt.Sprintf("serves an owner of the blocking dependent %s, which the garbage collector cannot look up", name(dependent))
		w.holdByAPI(v, *api, reason)
		return
	}
	cause, first := w.hold(v, UnresolvableOwner, refTo(dependent), "blocks its owner, and is never collected: "+lost.Reason)
	if first {
		cause.Evidence = append(cause.Evidence,
			fmt.Sprintf("it names the owner %s %s as %s", lost.Ref.Kind, lost.Ref.Name, lost.Ref.APIVersion),
			"the garbage collector leaves an object alone if it cannot look up even one of its owners")
	}
	cause.Advice = append(cause.Advice, w.unblock(dependent, v.obj, "It stays, and nothing will collect it."))
	if first {
		cause.Advice = append(cause.Advice, w.deletion(dependent, "Or delete it, as the cascading delete would have."))
	}
}

func (w *walk) unblock(dependent, owner *snapshot.Object, outcome string) Step {
	at := fmt.Sprintf("/metadata/ownerReferences/%d", blockingIndex(dependent, owner))
	return Step{
		writes: true, Text: fmt.Sprintf("Let %s be removed without waiting for %s. %s", name(owner), name(dependent), outcome),
		Command: w.patch(dependent, operation{"test", at + "/uid", owner.UID}, operation{"replace", at + "/blockOwnerDeletion", false}),
		outcome: afterUnblocking(owner), harm: "The owner may then be removed before this dependent, whose cleanup may need it.",
	}
}

// closeCycle handles a wait for an object that is itself waiting for this one.
func (w *walk) closeCycle(v *visit, back wait) {
	head := w.open[back.obj]
	if !head.obj.Terminating || v.live > head.live {
		return // The garbage collector unblocks a live member of a cycle before it deletes it.
	}
	if back.partial || slices.ContainsFunc(w.stack[head.depth+1:], func(member *visit) bool { return member.partial }) {
		return
	}
	// A cycle may pass through a PVC, but unless a tool closes it, it includes a blocking reference. Find that one.
	dependent, owner := back, v
	for !dependent.blocks && owner != head {
		dependent, owner = owner.wait, owner.parent
	}
	if !dependent.blocks {
		w.closeToolCycle(v, head, back)
		return
	}
	cause, first := w.hold(v, BlockingCycle, refTo(dependent.obj), "blocks "+name(owner.obj)+" and waits for it, in a cycle")
	if first {
		const shown = 6
		members := w.stack[head.depth:]
		var names []string
		for _, member := range members[:min(len(members), shown)] {
			names = append(names, name(member.obj))
		}
		if len(members) > shown {
			names = append(names, fmt.Sprintf("%d more", len(members)-shown))
		}
		cause.Evidence = append(cause.Evidence, "each waits for the next: "+strings.Join(append(names, name(head.obj)), " → "),
			"the garbage collector breaks a cycle only while one of its members is live")
	}
	cause.Advice = append(cause.Advice, w.unblock(dependent.obj, owner.obj, "Every member of the cycle is already being deleted."))
}

// checkRecreation blames blocking dependents that were created after their owner was deleted. It only adds a note if
// something else holds the owner, since releasing that wakes the garbage collector, which then deletes them.
func (w *walk) checkRecreation(v *visit) {
	if len(v.newer) == 0 {
		return
	}
	sign := fmt.Sprintf("has %s created after its deletion, such as %s", term.Count(len(v.newer), "blocking dependent"), name(v.newer[0]))
	if v.held {
		w.note(fmt.Sprintf("%s %s. If something keeps creating them, they will hold it next.", name(v.obj), sign))
		return
	}
	cause, _ := w.hold(v, DependentsRecreated, refTo(v.obj), sign)
	cause.Evidence = append(cause.Evidence, fmt.Sprintf("it was deleted %s ago, and %s was created %s ago",
		w.since(v.obj.DeletionRequested()), name(v.newer[0]), w.since(v.newer[0].Created)))
	cause.Advice = append(cause.Advice,
		Step{Text: "Its controller should stop creating dependents for an owner that has a deletionTimestamp.", outcome: w.afterResuming()},
		w.deletion(v.obj, "Delete it again, in the background. It is then removed first, and its dependents after it."))
}
