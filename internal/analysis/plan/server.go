package plan

import (
	"slices"

	schedulingv1 "k8s.io/api/scheduling/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/finalizers"
	"kinship.dev/kinship/internal/kube/namespaces"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/ownership"
)

const cleanupFinalizer = apiextensionsv1.CustomResourceCleanupFinalizer

// A deleteCall is one DELETE request.
type deleteCall struct {
	why
	force bool
	// rest are the targets that kubectl deletes next.
	rest []*snapshot.Object
}

func (r *run) request(request Request) {
	o := deleteCall{why: why{cause: Requested, policy: request.Cascade, stage: 1}, force: request.Force}
	r.asked, r.targets = request, len(request.Targets)
	for _, target := range request.Targets {
		r.load(target).trace.recordTargeted(o.why)
	}
	for i, target := range request.Targets {
		if !r.queue.isFIFO() && !request.AnyOrder {
			o.rest = request.Targets[i+1:]
			r.queue.delete(r.load(target), o)
			return
		}
		r.queue.delete(r.load(target), o)
	}
}

// enqueueDelete queues a controller's delete of an object, which may be nil.
func (r *run) enqueueDelete(obj *snapshot.Object, w why) {
	if r.exists(obj) {
		r.queue.delete(r.load(obj), deleteCall{why: w})
	}
}

// delete does what the API server does with a DELETE.
func (r *run) delete(st *state, o deleteCall) {
	if len(o.rest) > 0 {
		next := o
		next.rest = o.rest[1:]
		r.queue.delete(r.load(o.rest[0]), next)
		o.rest = nil
	}
	if st.gone() || !r.admit(st, o) || r.isGuarded(st, o) {
		return
	}
	first := !st.now.Terminating
	next := *st.now
	next.Terminating = true
	if first {
		next.Finalizers = append(slices.Clip(next.Finalizers), r.tools.ImpliedFinalizers(st.obj)...)
	}
	switch {
	case st.inGrace && !o.force:
		if o.cause == InNamespace {
			st.afterGrace = &o
		}
	case first && st.obj.Is(snapshot.CustomResourceDefinition):
		next.Finalizers = append(slices.Clip(next.Finalizers), cleanupFinalizer)
	case !first && st.obj.IsNamespace() && r.specHolds(st):
	default:
		next.Finalizers = ownership.WithPolicy(next.Finalizers, policyFor(st, o.policy))
		st.inGrace = first && !o.force && r.hasGrace(st.obj)
	}
	r.metPolicy = r.metPolicy || slices.ContainsFunc(st.obj.Finalizers, finalizers.IsPolicy) ||
		next.Policy() != metav1.DeletePropagationBackground
	st.trace.recordDelete(o.why, first, next.Policy())
	r.write(st, &next)
	if first && st.obj.Is(podKind) {
		r.countFailure(st)
	}
}

// isProtected reports whether the API server itself refuses to delete an object.
func isProtected(obj *snapshot.Object) bool {
	if obj.IsNamespace() {
		return namespaces.IsImmortal(obj.Name)
	}
	return pods.SystemPriority(obj.Name) != 0 && obj.Is(snapshot.For[*schedulingv1.PriorityClass]())
}

func policyFor(st *state, asked metav1.DeletionPropagation) metav1.DeletionPropagation {
	switch {
	case !collected(st.obj):
		return st.now.Policy()
	case asked != "":
		return asked
	case st.obj.Type.Policy == catalog.Orphan && !slices.ContainsFunc(st.now.Finalizers, finalizers.IsPolicy):
		return metav1.DeletePropagationOrphan
	}
	return st.now.Policy()
}

// mayUpdate reports whether an update of the object gets past admission.
func (r *run) mayUpdate(st *state) bool { return r.refuser(availability.Update(st.obj, "")) == nil }

// release removes a finalizer as its controller would, unless admission refuses the update.
func (r *run) release(st *state, finalizer string) {
	if r.refuser(availability.Update(st.obj, finalizer)) == nil {
		r.dropFinalizer(st, finalizer)
	}
}

func (r *run) dropFinalizer(st *state, finalizer string) {
	next := *st.now
	next.Finalizers = slices.DeleteFunc(slices.Clone(next.Finalizers), func(name string) bool { return name == finalizer })
	r.write(st, &next)
}

// write stores an update to an object, or removes the object if it is terminating and nothing holds it.
func (r *run) write(st *state, next *ownership.Object) {
	examine := func(uid types.UID) {
		other := r.stateOf(uid)
		r.wake(other, st)
		if st.trace.reached && other.isDeleted() && other.refersTo(st) {
			other.trace.recordInvolved()
		}
	}
	st.now, r.wrote = next, true
	if next.Terminating && len(next.Finalizers) == 0 && !st.inGrace && !r.specHolds(st) {
		st.now = nil
		st.trace.recordRemoved()
		r.graph.Remove(next.UID, examine)
		r.follow(st)
	} else {
		if collected(st.obj) {
			r.graph.Put(next, examine)
		}
		r.queue.reconcile(st)
	}
	r.wakeWaiters(st)
	if st.obj.Is(podKind) {
		r.wakeClaims(st)
		r.detach(st)
	}
}

// follow runs the controllers, other than the garbage collector, that react to an object's removal.
func (r *run) follow(st *state) {
	r.wakeIfTerminating(r.namespaceOf(st.obj), st)
	r.wakeIfTerminating(r.Definition(st.obj.Type), st)
	r.unguard(st)
	switch st.obj.Type.GroupKind() {
	case claimKind:
		r.reclaim(st)
		r.wakeClass(st)
	case volumeKind:
		r.wakeClass(st)
	case serviceKind:
		r.dropEndpoints(st)
		for _, cidr := range r.OfKind(rangeKind) {
			r.wakeIfTerminating(cidr, st)
		}
	case snapshot.CustomResourceDefinition:
		r.dropAPIServices(st)
	case accountKind:
		r.dropTokens(st)
	case nodeKind:
		r.dropPods(st)
	case snapshot.APIService:
		for _, namespace := range r.Namespaces() {
			r.wakeIfTerminating(namespace, st)
		}
	}
}
