// Package plan predicts what a delete will do, by running Kubernetes' deletion rules on a copy of a
// snapshot. It does no I/O and reads no clock.
//
// A run simulates the API server and the built-in controllers until the cluster has settled. It then releases
// every stuck object and settles again, which shows what is deleted later. If the order of the controllers' work
// can matter, there are more runs in other orders, and each object gets its worst outcome.
//
// The simulation (run.go) keeps a state for each object. Why each thing happened is recorded apart, in a trace
// (provenance.go). The review (review.go, warn_*.go) turns outcomes and traces into warnings.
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
	// Resumes says that a target that is already terminating is named only to follow its deletion, and so meets no admission.
	Resumes bool
	Access  Access
}

// Plan is what follows from a request. Each list is ordered by stage, and then as the snapshot is.
type Plan struct {
	// Deleted objects are gone once the cluster has settled.
	Deleted []Entry
	// Orphaned objects are live, and have lost an owner reference. Some may be in Later too.
	Orphaned []Entry
	// Stuck objects are terminating, and wait for something that Kubernetes will not do by itself.
	Stuck []Entry
	// Later objects are live, and are deleted once the stuck ones are released.
	Later []Entry
	// Recreated objects are deleted, and By creates a replacement.
	Recreated []Entry
	// Adopted objects are orphaned, and By becomes their controller.
	Adopted  []Entry
	Warnings []Warning
	// Notes are about what is left behind.
	Notes []Warning
	// Until is what a Change waits for before it deletes what is in Later, as a clause. It is empty if it waits for nothing.
	Until string
}

// Entry is what becomes of one object.
type Entry struct {
	Object *snapshot.Object
	// Stage counts the steps from the request, from 1. Later has stages of its own.
	Stage int
	// Cause is the rule that affects the object, and By is the object that triggers the rule. By may be nil.
	Cause Cause
	By    *snapshot.Object
	// Reason is Cause and By as a clause. It may contain text from the cluster.
	Reason string
	// Holds are what a stuck object waits for.
	Holds []Hold
	// Race lists every outcome that was found, if there is more than one.
	Race []Outcome
}

// Hold is one thing that blocks the removal of a terminating object.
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

// IsLoss reports whether a warning describes a loss that the lists of objects may not show.
func (w Warning) IsLoss() bool {
	return w.Code == DataLoss || w.Code == ExternalLoss || w.Code == GitOpsCascade || w.Code == DefinitionGoes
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

// Intervention is a manual action on a stuck deletion.
type Intervention struct {
	Request
	// Removed finalizers are removed by hand, which skips their controllers' cleanup. Those of live objects are ignored.
	Removed []Finalizer
	// Served finalizers are removed by their controllers, after cleanup. So is the same finalizer on any other object
	// of that kind that the intervention deletes.
	Served []Finalizer
}

// Intervene predicts an intervention.
func Intervene(snap *snapshot.Snapshot, change Intervention) *Plan {
	return predict(snap, func(r *run) {
		resume := func(obj *snapshot.Object) *state {
			st := r.open(obj)
			st.trace.recordReached(why{cause: Unfinalized, stage: 1})
			return st
		}
		r.served = map[kindFinalizer]bool{}
		for _, finalizer := range change.Served {
			r.served[kindFinalizer{finalizer.Object.Type, finalizer.Name}] = true
			if finalizer.Object.Terminating {
				r.queue.reconcile(resume(finalizer.Object))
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
	v := newReview(newFacts(snap), begin)
	v.complete()
	return v.plan
}
