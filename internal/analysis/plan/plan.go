// Package plan predicts what a delete will do, by running Kubernetes' deletion rules on a copy of a
// snapshot. It does no I/O and reads no clock.
//
// A run plays the API server and the built-in controllers until nothing more follows, and then again
// with every hold released, which gives what goes later. Where the order of the controllers' moves can
// matter, there are more runs in other orders, and each object is given its worst outcome.
package plan

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// Request is one kubectl delete.
type Request struct {
	Targets []*snapshot.Object
	// Cascade may be empty, which leaves the choice to each target's finalizers and kind. kubectl's
	// default is Background.
	Cascade metav1.DeletionPropagation
	// Force removes Pods without waiting for their nodes.
	Force bool
	// AnyOrder says that the targets are deleted in an order that is not known.
	AnyOrder bool
}

// Plan is what follows from a request. Each list is ordered by stage, and then as the snapshot is.
type Plan struct {
	// Deleted objects are gone once the cluster has settled.
	Deleted []Entry
	// Orphaned objects are live, and have lost an owner reference. Some may be in Later too.
	Orphaned []Entry
	// Stuck objects are terminating, and wait for something that Kubernetes does not do by itself.
	Stuck []Entry
	// Later objects are live, and go once the stuck ones are released.
	Later []Entry
	// Recreated objects are deleted, and By makes another in their place.
	Recreated []Entry
	// Adopted objects are orphaned, and By becomes their controller.
	Adopted  []Entry
	Warnings []Warning
	// Notes are about what is left behind.
	Notes []Warning
}

// Entry is what becomes of one object.
type Entry struct {
	Object *snapshot.Object
	// Stage counts the steps from the request, from 1. Later has stages of its own.
	Stage int
	// Cause is the rule that reaches the object, and By the object from which it does. By may be nil.
	Cause Cause
	By    *snapshot.Object
	// Reason says the same as a clause. It may hold text from the cluster.
	Reason string
	// Holds are what a stuck object waits for.
	Holds []Hold
	// Race lists every outcome that was found, if there is more than one.
	Race []Outcome
}

// Hold is one thing that keeps a terminating object from going.
type Hold struct {
	Code HoldCode
	// Finalizer and On may be empty.
	Finalizer string
	On        *snapshot.Object
	// Reason is a clause. It may hold text from the cluster.
	Reason string
}

// Warning is something to know before the delete.
type Warning struct {
	Code WarningCode
	// Object is what the warning is about. It may be nil.
	Object *snapshot.Object
	// Message is one or more sentences. It may hold text from the cluster.
	Message string
	Related []*snapshot.Object
}

// Delete predicts a request.
func Delete(snap *snapshot.Snapshot, request Request) *Plan {
	return predict(snap, func(r *run) { r.request(request) })
}

// Finalizer is one finalizer of one object.
type Finalizer struct {
	Object *snapshot.Object
	Name   string
}

// Intervention is what someone does about a deletion that is stuck.
type Intervention struct {
	Request
	// Removed are taken off by hand, so without their controllers' clean-up. Those of live objects are left.
	Removed []Finalizer
	// Served are those whose controllers now clean up and remove them, as they then do on any object of the same kind
	// that the intervention goes on to delete.
	Served []Finalizer
}

// Intervene predicts an intervention.
func Intervene(snap *snapshot.Snapshot, change Intervention) *Plan {
	return predict(snap, func(r *run) {
		resume := func(obj *snapshot.Object) *state {
			st := r.open(obj)
			st.influenced, st.reached, st.why = true, true, why{cause: Unfinalized, stage: 1}
			return st
		}
		r.served = map[service]bool{}
		for _, finalizer := range change.Served {
			if r.served[service{finalizer.Object.Type, finalizer.Name}] = true; finalizer.Object.Terminating {
				r.agenda.examine(resume(finalizer.Object))
			}
		}
		r.request(change.Request)
		for _, finalizer := range change.Removed {
			if finalizer.Object.Terminating {
				r.dropFinalizer(resume(finalizer.Object), finalizer.Name)
			}
		}
	})
}

func predict(snap *snapshot.Snapshot, begin func(*run)) *Plan {
	f := newFacts(snap)
	found := explore(f, begin)
	p := found.lists()
	(&review{facts: f, findings: found, plan: p}).complete()
	return p
}
