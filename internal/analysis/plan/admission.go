package plan

import (
	"slices"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/ownership"
)

// refusals is what admission has refused in a run.
type refusals struct {
	// refused lists the deletes.
	refused []refusal
	// stalled are the objects whose reconciles had a request refused, and count is the number of refusals so far.
	stalled []*state
	count   int
	// wrote means that something has changed since the refused requests were last repeated.
	wrote  bool
	sweeps memo[collection, *sweep]
}

// refusal is a delete that the API server refused.
type refusal struct {
	st   *state
	call deleteCall
	// by is nil for a protected object.
	by *availability.Refusal
	// spared means that the refusal was of an earlier object in the same collection.
	spared bool
}

func heldBy(by *availability.Refusal) *hold {
	if by.Binding != nil {
		return &hold{code: HeldByPolicy, on: by.Config(), detail: by.Message}
	}
	return &hold{code: HeldByWebhook, on: by.Config(), detail: by.Webhook.Hook}
}

// moment is the availability.Moment that the run has reached.
func (r *run) moment(obj *snapshot.Object) *ownership.Object {
	if st := r.states[obj]; st != nil {
		return st.now
	}
	return &obj.Object
}

// refuser returns the policy or the dead webhook that refuses a request, or nil.
// If that is uncertain, the request is assumed to pass, since that is the larger loss.
func (r *run) refuser(request availability.Request) *availability.Refusal {
	if r.released || r.admission.IsEmpty() {
		return nil
	}
	for by := range r.admission.Refusals(request, r.moment, r.isDown) {
		if by.Unknown == "" {
			r.count++
			return &by
		}
		r.load(request.Object).trace.maybeRefusedBy = &by
	}
	return nil
}

// admit reports whether a delete gets past admission, and records it if not.
func (r *run) admit(st *state, o deleteCall) bool {
	// The API server deletes a CRD's instances straight from its storage.
	if o.cause == InstanceOf || o.cause == Requested && r.asked.Resumes && st.obj.Terminating {
		return true
	}
	refused := refusal{st: st, call: o}
	if !isProtected(st.obj) {
		if request := r.requestFor(st, o); request.Collection {
			refused.by, refused.spared = r.sweepTo(st.obj)
		} else {
			refused.by = r.refuser(request)
		}
		if refused.by == nil {
			return true
		}
	}
	r.refused = append(r.refused, refused)
	st.trace.refusedBy = refused.by
	if o.cause == InNamespace && st.obj.Is(podKind) {
		r.stopAwaitingPods(r.load(r.namespaceOf(st.obj)))
	}
	return false
}

// requestFor returns a delete as admission sees it.
func (r *run) requestFor(st *state, o deleteCall) availability.Request {
	request := availability.Deletion(st.obj)
	request.Policy = o.policy
	switch o.cause {
	case Requested:
		request.User = r.asked.Access.requester()
	case InNamespace:
		return availability.DeletionWithNamespace(st.obj)
	case OwnerDeleted, OwnerWaits, Dangling:
		request.Actor = availability.GarbageCollector
	case OnNode:
		request.Actor = availability.PodCollector
	case JobFails:
		request.Actor = availability.JobController
	case OfService:
		request.Actor = map[string]availability.Actor{
			endpointsKind.Kind: availability.EndpointsController, addressKind.Kind: availability.APIServer,
		}[st.obj.Kind]
	case Surplus:
		request.Actor = map[string]availability.Actor{
			deploymentKind.Kind: availability.ReplicaSetController, replicaSetKind.Kind: availability.ReplicaSetController,
			replicationKind.Kind: availability.ReplicationManager, daemonSetKind.Kind: availability.DaemonSetController,
		}[o.by.obj.Kind]
	}
	return request
}

// collection is the objects of one kind in one namespace.
type collection struct {
	kind      *snapshot.Kind
	namespace string
}

// A sweep is one deletecollection. The API server deletes the objects in the order of their names, and stops at the first refusal.
type sweep struct {
	// rest are the objects that have yet to pass admission. If by is set, it has refused the first of them.
	rest []*snapshot.Object
	by   *availability.Refusal
}

// sweepTo returns the refusal that ends the sweep of an object's collection at that object or, if spared, before it.
func (r *run) sweepTo(obj *snapshot.Object) (by *availability.Refusal, spared bool) {
	if r.released || r.admission.IsEmpty() {
		return nil, false
	}
	s := r.sweeps.get(collection{obj.Type, obj.Namespace}, func() *sweep {
		return &sweep{rest: r.In(obj.Type.GroupKind(), obj.Namespace)}
	})
	for ; len(s.rest) > 0 && snapshot.Compare(s.rest[0], obj) <= 0; s.rest = s.rest[1:] {
		if s.by == nil && r.exists(s.rest[0]) {
			s.by = r.refuser(availability.DeletionWithNamespace(s.rest[0]))
		}
		if s.by != nil {
			return s.by, s.rest[0] != obj
		}
	}
	return nil, false
}

// retry repeats the requests that controllers had refused, since controllers retry forever. kubectl does not retry.
func (r *run) retry() {
	r.refused = slices.DeleteFunc(r.refused, func(refused refusal) bool {
		switch refused.call.cause {
		case Requested:
			return false
		case OwnerDeleted, OwnerWaits, Dangling: // The collector decides again.
			r.queue.reconcile(refused.st)
		default:
			r.queue.delete(refused.st, refused.call)
		}
		return true
	})
	for _, st := range r.stalled {
		r.queue.reconcile(st)
	}
	r.stalled, r.sweeps, r.wrote = nil, nil, false
}

// retryRefused is like retry, but also reconciles every object that the run has dealt with.
func (r *run) retryRefused() {
	r.retry()
	for _, st := range r.loaded {
		if st.opened {
			r.queue.reconcile(st)
		}
	}
}

// changesAdmission reports whether the run takes a fail-closed webhook down, deletes one that is down, or deletes part of a policy.
// The rest of the run then depends on timing.
func (r *run) changesAdmission() bool {
	for obj := range r.admission.PolicyParts() {
		if !r.exists(obj) {
			return true
		}
	}
	return slices.ContainsFunc(r.admission.Webhooks, func(hook *availability.Webhook) bool {
		return hook.FailsClosed && (r.goesDown(hook.Backend) || hook.Health == availability.Down && !r.exists(hook.Config))
	})
}
