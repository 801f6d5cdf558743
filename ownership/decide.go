package ownership

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Standing is what became of the owner that one reference names.
type Standing int

// The standings. Unknown is the zero value, so that an owner nobody has checked can never pass for a deleted one.
const (
	// Unknown: the kind or version is not served, or the lookup failed.
	Unknown Standing = iota
	// Solid: the owner exists, and is not in foreground deletion.
	Solid
	// Waiting: the owner is in foreground deletion.
	Waiting
	// Dangling: no object has that name, or it has a different UID.
	Dangling
	// OutOfScope: a cluster-scoped dependent names a namespaced kind.
	OutOfScope
)

// StandingOf returns the standing of a reference. found is the object with that kind and name in the
// dependent's namespace; pass nil only if there is known to be none.
func StandingOf(ref metav1.OwnerReference, found *Object) Standing {
	switch {
	case found == nil || found.UID != ref.UID:
		return Dangling
	case found.waits():
		return Waiting
	}
	return Solid
}

// Op is what a Step does to its object.
type Op int

// The operations.
const (
	// Keep does nothing.
	Keep Op = iota
	// Retry does nothing for now: decide again when more is known of the owners.
	Retry
	// Disown removes the object's references to Step.Owners.
	Disown
	// Delete deletes the object with Step.Policy, after clearing blockOwnerDeletion from all of its
	// references if Step.Unblock is set.
	Delete
	// Wait leaves a foreground owner to its blockers. Step.Dependents are those that are still live,
	// and each needs a decision.
	Wait
	// Orphan removes the references to the object from Step.Dependents. Then decide again.
	Orphan
	// Release removes Step.Finalizer. Step.Dependents are live, though they do not block: decide for
	// them first, since they are treated differently once their owner has gone.
	Release
)

// Step is the garbage collector's next action for one object.
type Step struct {
	Op         Op
	Policy     metav1.DeletionPropagation
	Unblock    bool
	Owners     []types.UID
	Dependents []*Object
	Finalizer  string
}

// Decide returns the next step for an object. standings has one entry for each of obj.Owners; for a
// terminating object it is not read.
func (g *Graph) Decide(obj *Object, standings []Standing) Step {
	n := g.nodes[obj.UID]
	if n == nil {
		n = &node{}
	}
	if obj.Terminating {
		return finish(n, obj)
	}
	var stale []types.UID
	for i, ref := range obj.Owners {
		switch standings[i] {
		case Unknown:
			return Step{Op: Retry}
		case OutOfScope:
			return Step{Op: Keep}
		case Waiting, Dangling:
			stale = append(stale, ref.UID)
		}
	}
	switch {
	case len(stale) == 0:
		return Step{Op: Keep}
	case len(stale) < len(obj.Owners):
		return Step{Op: Disown, Owners: stale}
	case slices.Contains(standings, Waiting) && len(n.dependents) > 0:
		// A dependent that already waits may be waiting for obj, in a cycle. Kubernetes does not check,
		// and does not notice when a dependent has stopped waiting.
		cyclic := slices.ContainsFunc(n.dependents, func(e *edge) bool { return e.dependent.waited })
		return Step{Op: Delete, Policy: metav1.DeletePropagationForeground, Unblock: cyclic && slices.ContainsFunc(obj.Owners, blocks)}
	}
	return Step{Op: Delete, Policy: obj.Policy()}
}

func finish(n *node, obj *Object) Step {
	switch obj.Policy() {
	case metav1.DeletePropagationOrphan:
		if len(n.dependents) == 0 {
			return Step{Op: Release, Finalizer: metav1.FinalizerOrphanDependents}
		}
		return Step{Op: Orphan, Dependents: n.dependentsWhere(func(*edge) bool { return true })}
	case metav1.DeletePropagationForeground:
		if n.blockers == 0 {
			live := n.dependentsWhere(func(e *edge) bool { return e.live })
			return Step{Op: Release, Finalizer: metav1.FinalizerDeleteDependents, Dependents: live}
		}
		if n.liveBlockers == 0 {
			return Step{Op: Wait}
		}
		return Step{Op: Wait, Dependents: n.dependentsWhere(func(e *edge) bool { return e.live && e.blocks })}
	}
	return Step{Op: Keep}
}
