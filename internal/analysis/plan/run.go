package plan

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/finalizers"
	"kinship.dev/kinship/ownership"
)

// A run simulates one possible order of events. It copies an object only when the delete reaches it,
// so its cost depends on the size of the delete and not of the cluster.
type run struct {
	*facts
	graph  ownership.Graph
	states map[*snapshot.Object]*state
	loaded []*state
	queue  workQueue
	// released is set in the second phase of the run, which assumes that every hold is fixed.
	released bool
	// served has the finalizers whose controllers are assumed to work from the start.
	served map[kindFinalizer]bool
	// cleanups has the progress of the tools' finalizers, and waiters the objects whose finalizers wait for each object.
	cleanups memo[Finalizer, *cleanup]
	waiters  map[*snapshot.Object][]*state
	// deferred are the deletes of a Change that are made only in the second phase.
	deferred []Request
	// hookUsers has the hook whose new Pod holds each PVC.
	hookUsers memo[*snapshot.Object, string]
	// orphanings counts the Orphan steps so far. adoptsNow means that controllers notice the orphans before the run has settled.
	orphanings int
	adoptsNow  bool
	// asked is the request that the run simulates.
	asked Request
	refusals
	// metUnseenOwner means that an object lost an owner to the request, and has another that the snapshot lacks.
	// unseenOwnersGone makes the run assume that such owners no longer exist.
	metUnseenOwner, unseenOwnersGone bool
	guarded                          guardedDeletes
	raceSigns
}

// raceSigns records what a run has met that can make its result depend on timing.
type raceSigns struct {
	// metPolicy means that some deletion is Foreground or Orphan.
	metPolicy bool
	// tangled means that some object can be reached in two ways.
	tangled bool
	// chose means that a controller had to choose which Pods to delete.
	chose bool
	// targets counts the objects that the request names.
	targets int
}

// kindFinalizer is a finalizer on the objects of one kind.
type kindFinalizer struct {
	kind      *snapshot.Kind
	finalizer string
}

// state is what the simulated API server and controllers know about one object.
type state struct {
	obj *snapshot.Object
	// now is the object's current metadata, or nil once it is gone.
	now *ownership.Object
	// id is the index in run.loaded.
	id int
	// opened, nudged and queued make open, nudge and workQueue.reconcile idempotent.
	opened, nudged, queued bool
	// reconciles counts the times that the object was queued.
	reconciles int

	// inGrace means that a Pod waits for its kubelet to stop it. afterGrace is a delete to repeat after that.
	inGrace    bool
	afterGrace *deleteCall
	// blocker is a live dependent that a foreground deletion waits for. waited means that its dependents have been queued.
	blocker *state
	// blockerAs is what the blocker was when it was found to block.
	blockerAs *ownership.Object
	waited    bool
	// passes and cursor track how far a namespace, CRD or PVC has got through the objects that it waits for.
	passes, cursor int
	// podRefused means that admission has refused a namespace's request to delete its Pods.
	podRefused bool
	// failures counts the Pods that a Job has lost.
	failures int32

	// trace records why all this happened.
	trace trace
}

func (st *state) gone() bool { return st.now == nil }

// isDeleted reports whether the object is terminating or gone.
func (st *state) isDeleted() bool { return st.now == nil || st.now.Terminating }

func (st *state) has(finalizer string) bool {
	return st.now != nil && slices.Contains(st.now.Finalizers, finalizer)
}

func (st *state) refersTo(owner *state) bool {
	return st.now != nil && slices.ContainsFunc(st.now.Owners, func(ref metav1.OwnerReference) bool { return ref.UID == owner.obj.UID })
}

// collected reports whether the garbage collector watches the object's kind.
func collected(obj *snapshot.Object) bool { return obj.Type.Policy != catalog.Ignored }

func ignore(types.UID) {}

// load returns an object's state.
func (r *run) load(obj *snapshot.Object) *state {
	st := r.states[obj]
	if st == nil {
		st = &state{obj: obj, now: &obj.Object, id: len(r.loaded), trace: trace{obj: obj}}
		st.inGrace = obj.Terminating && obj.Grace > 0 && obj.Is(podKind)
		r.states[obj], r.loaded = st, append(r.loaded, st)
		if collected(obj) {
			r.guessForeground(st)
			r.graph.Put(st.now, ignore)
		}
	}
	return st
}

// guessForeground makes some runs assume that an already terminating object was once in foreground deletion.
// The garbage collector remembers that, but no snapshot shows it.
func (r *run) guessForeground(st *state) {
	r.tangled = r.tangled || st.obj.Terminating
	if st.obj.Terminating && !r.queue.isFIFO() && r.queue.random.IntN(2) == 0 {
		past := *st.now
		past.Finalizers = ownership.WithPolicy(past.Finalizers, metav1.DeletePropagationForeground)
		r.graph.Put(&past, ignore)
	}
}

// open loads an object with its owners and dependents. The graph needs those before it can change or decide on the object.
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
	return obj != nil && !obj.Terminating && (r.states[obj] == nil || !r.states[obj].isDeleted())
}

// mayCreateIn reports whether an object's namespace still accepts new objects.
func (r *run) mayCreateIn(obj *snapshot.Object) bool {
	namespace := r.namespaceOf(obj)
	return namespace == nil || r.lives(namespace)
}

// wake queues a reconcile of st because of a change to another object.
func (r *run) wake(st, by *state) {
	st.trace.recordWoken(&by.trace)
	r.queue.reconcile(st)
}

// wakeIfTerminating wakes an object that may be waiting for another. obj may be nil.
func (r *run) wakeIfTerminating(obj *snapshot.Object, by *state) {
	if r.exists(obj) && !r.lives(obj) {
		r.wake(r.load(obj), by)
	}
}

// nudge queues one reconcile of an object that the outcome depends on, so that a deletion already under way continues.
func (r *run) nudge(obj *snapshot.Object) {
	if st := r.load(obj); !st.nudged {
		st.nudged = true
		r.queue.reconcile(st)
	}
}

func (r *run) orderMatters() bool { return r.chose || r.metPolicy && r.tangled || r.changesAdmission() }

// settle runs tasks, and repeats refused requests, until nothing changes.
func (r *run) settle() {
	for r.drain(); r.wrote && r.count > 0; r.drain() {
		r.retry()
	}
}

// drain runs tasks until the queue is empty.
func (r *run) drain() {
	for next, more := r.queue.next(); more; next, more = r.queue.next() {
		st, refusals := r.open(next.st.obj), r.count
		switch {
		case next.call != nil:
			r.tangled = r.tangled || len(st.obj.Owners) > 0 && (r.targets > 1 || next.call.cause != Requested)
			r.delete(st, *next.call)
		case st.gone():
		case st.now.Terminating:
			st.nudged = true
			r.finish(st)
		default:
			r.collect(st)
		}
		if r.count > refusals {
			r.stalled = append(r.stalled, st)
		}
		if r.adoptsNow {
			r.adoptsNow = false
			r.adoptOrphans()
		}
	}
}

// finish reconciles a terminating object.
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
		if st.has(finalizer) && !finalizers.IsPolicy(finalizer) && r.holdOf(st, finalizer) == nil {
			r.release(st, finalizer)
		}
	}
}
