package plan

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/ownership"
)

// A run is one way in which the cluster may go. It copies an object only on reaching it, so that it
// costs what the delete touches, and not what the cluster holds.
type run struct {
	*facts
	graph  ownership.Graph
	states map[*snapshot.Object]*state
	loaded []*state
	agenda agenda
	// released is set for the second part of the run, in which holds give way.
	released bool
	// served has the finalizers whose controllers are taken to work from the start.
	served map[service]bool
	// refused are the deletes that did not get through.
	refused []refusal
	// The order of moves can matter only if the run has met a policy other than Background and also
	// something that can be reached in two ways, or if it has made a choice.
	metPolicy, tangled, chose bool
	targets                   int
}

// service is a finalizer on the objects of one kind.
type service struct {
	kind      *snapshot.Kind
	finalizer string
}

// state is one object in a run.
type state struct {
	obj *snapshot.Object
	// now is nil once the object has gone.
	now *ownership.Object
	// id counts the states of a run.
	id int
	// inGrace means that a Pod waits for its node to stop it. afterGrace is a delete to repeat then.
	inGrace    bool
	afterGrace *order
	// refuser is the last webhook to have refused to delete the object, and doubter one that might have.
	refuser, doubter *availability.Webhook
	// foreign are the object's finalizers that Kubernetes does not remove.
	foreign []string

	opened, nudged, queued bool
	// influenced means that the request has led to the object, and reached that it has acted on it.
	// What else happens in a run was under way before, and is left out of the plan.
	influenced, reached bool
	why                 why
	// lostWhy is why the object first lost a reference, and kept those that it had left when the run
	// first settled.
	lostWhy why
	kept    []metav1.OwnerReference

	// blocker is a live dependent for which a foreground deletion waits.
	blocker *state
	waited  bool
	// passes and cursor say how far a namespace, definition or claim has come through what it waits for.
	passes, cursor int
	adopter        *snapshot.Object
	// failures counts the Pods that a Job has lost.
	failures int32
}

// why is how the request comes to an object.
type why struct {
	cause  Cause
	by     *state
	policy metav1.DeletionPropagation
	stage  int
}

// leads returns the why of an object to which st leads.
func (st *state) leads(cause Cause) why { return why{cause: cause, by: st, stage: st.why.stage + 1} }

func (st *state) gone() bool   { return st.now == nil }
func (st *state) doomed() bool { return st.now == nil || st.now.Terminating }

func (st *state) has(finalizer string) bool {
	return st.now != nil && slices.Contains(st.now.Finalizers, finalizer)
}

func (st *state) refersTo(owner *state) bool {
	return st.now != nil && slices.ContainsFunc(st.now.Owners, func(ref metav1.OwnerReference) bool { return ref.UID == owner.obj.UID })
}

// collected reports whether the collector watches the object.
func collected(obj *snapshot.Object) bool { return obj.Type.Policy != catalog.Ignored }

func ignore(types.UID) {}

// load returns an object's state.
func (r *run) load(obj *snapshot.Object) *state {
	st := r.states[obj]
	if st == nil {
		st = &state{obj: obj, now: &obj.Object, id: len(r.loaded), inGrace: obj.Terminating && obj.Grace > 0 && obj.Is(podKind)}
		r.states[obj], r.loaded = st, append(r.loaded, st)
		if collected(obj) {
			r.guessPast(st)
			r.graph.Put(st.now, ignore)
		}
	}
	return st
}

// guessPast has some runs take a terminating object for one that was deleted in the foreground. The
// collector remembers that, and no snapshot shows it.
func (r *run) guessPast(st *state) {
	r.tangled = r.tangled || st.obj.Terminating
	if st.obj.Terminating && !r.agenda.usual() && r.agenda.random.IntN(2) == 0 {
		past := *st.now
		past.Finalizers = ownership.WithPolicy(past.Finalizers, metav1.DeletePropagationForeground)
		r.graph.Put(&past, ignore)
	}
}

// open loads an object with its owners and dependents, as the graph needs before it changes or decides.
func (r *run) open(obj *snapshot.Object) *state {
	st := r.load(obj)
	if st.opened {
		return st
	}
	st.opened = true
	for _, ref := range obj.Owners {
		if owner := r.Get(ref.UID); owner != nil {
			r.load(owner)
		}
	}
	for _, dependent := range r.Dependents(obj.UID) {
		r.load(dependent)
	}
	return st
}

func (r *run) stateOf(uid types.UID) *state { return r.load(r.Get(uid)) }

// exists reports whether an object, which may be nil, is still there.
func (r *run) exists(obj *snapshot.Object) bool {
	return obj != nil && (r.states[obj] == nil || !r.states[obj].gone())
}

// lives reports whether an object, which may be nil, is still there and not terminating.
func (r *run) lives(obj *snapshot.Object) bool {
	return obj != nil && !obj.Terminating && (r.states[obj] == nil || !r.states[obj].doomed())
}

// mayCreateIn reports whether the namespace of an object still takes new ones.
func (r *run) mayCreateIn(obj *snapshot.Object) bool {
	namespace := r.namespaceOf(obj)
	return namespace == nil || r.lives(namespace)
}

// wake has the controllers look at st, because of something that happened to another.
func (r *run) wake(st, by *state) {
	if by.influenced && !st.influenced {
		st.influenced, st.why = true, by.leads(Resumed)
	}
	r.agenda.examine(st)
}

// wakeIfTerminating wakes an object that may be waiting for another. obj may be nil.
func (r *run) wakeIfTerminating(obj *snapshot.Object, by *state) {
	if r.exists(obj) && !r.lives(obj) {
		r.wake(r.load(obj), by)
	}
}

// nudge lets what was already under way for an object go on, since the outcome depends on it.
func (r *run) nudge(obj *snapshot.Object) {
	if st := r.load(obj); !st.nudged {
		st.nudged = true
		r.agenda.examine(st)
	}
}

func (r *run) orderMatters() bool { return r.chose || r.metPolicy && r.tangled || r.breaksWebhook() }

// settle makes moves until there is none left.
func (r *run) settle() {
	for next, more := r.agenda.next(); more; next, more = r.agenda.next() {
		st := r.open(next.st.obj)
		switch {
		case next.order != nil:
			r.tangled = r.tangled || len(st.obj.Owners) > 0 && (r.targets > 1 || next.order.cause != Requested)
			r.delete(st, *next.order)
		case st.gone():
		case st.now.Terminating:
			st.nudged = true
			r.finish(st)
		default:
			r.collect(st)
		}
	}
}

// finish makes the next move for a terminating object.
func (r *run) finish(st *state) {
	if st.now.Policy() != metav1.DeletePropagationBackground {
		r.collect(st)
	}
	if st.inGrace && r.awaitNode(st) == nil {
		r.stop(st)
	}
	if !st.gone() && st.obj.IsNamespace() {
		r.emptyNamespace(st)
	}
	if st.gone() {
		return
	}
	for _, finalizer := range st.now.Finalizers {
		if st.has(finalizer) && !isPolicy(finalizer) && r.holdOf(st, finalizer) == nil {
			r.release(st, finalizer)
		}
	}
}
