package plan

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/finalizers"
)

// HoldCode says what sort of thing a stuck object waits for.
type HoldCode string

// The codes. The first nine are root causes; the others lead to another object.
const (
	HeldByFinalizer HoldCode = "finalizer"
	HeldByPod       HoldCode = "claim-in-use"
	HeldByClaim     HoldCode = "volume-bound"
	HeldByUser      HoldCode = "in-use"
	HeldByNode      HoldCode = "node-unreachable"
	HeldByAPI       HoldCode = "api-unavailable"
	HeldByWebhook   HoldCode = "webhook-unavailable"
	HeldByPolicy    HoldCode = "policy-refuses"
	HeldByList      HoldCode = "list-fails"
	HeldByDependent HoldCode = "dependent"
	HeldByContent   HoldCode = "content"
	HeldByInstance  HoldCode = "instance"
	HeldByMember    HoldCode = "member"
)

// hold is a Hold without its Reason text.
type hold struct {
	code      HoldCode
	finalizer string
	on        *snapshot.Object
	// detail is a webhook's name, a policy's message, a hook, what could not be listed, or a tool's reason.
	detail string
}

// holdOf returns what keeps the controller of a finalizer from removing it, or nil if nothing does.
func (r *run) holdOf(st *state, finalizer string) *hold {
	var held *hold
	if f := r.tools.FinalizationOf(st.obj, finalizer); f != nil {
		held = r.finalize(st, finalizer, f)
	} else if held = r.awaitRule(st, finalizer); held != nil && held.code == HeldByFinalizer {
		st.trace.recordForeign(finalizer)
		if r.isServed(st, finalizer) {
			return nil
		}
	}
	if held != nil {
		held.finalizer = finalizer
	}
	return held
}

// isServed reports whether the run assumes that a third-party controller removes this finalizer, whatever the snapshot shows.
func (r *run) isServed(st *state, finalizer string) bool {
	return r.released || r.served[kindFinalizer{st.obj.Type, finalizer}]
}

// awaitRule returns what a finalizer waits for, according to Kubernetes' table. It assumes that external controllers work.
func (r *run) awaitRule(st *state, finalizer string) *hold {
	switch finalizers.Lookup(st.obj.Type.GroupKind(), finalizer).Waits {
	case finalizers.Instances:
		return r.emptyCRD(st)
	case finalizers.ClaimUsers:
		return r.awaitUsers(st)
	case finalizers.BoundClaim, finalizers.DiskDeleted, finalizers.Detached:
		return r.awaitClaim(st, finalizer)
	case finalizers.ClassUsers:
		return r.awaitClassUsers(st)
	case finalizers.DeviceUsers:
		return r.awaitConsumers(st)
	case finalizers.AddressUsers:
		return r.awaitAddresses(st)
	case finalizers.PodCounted:
		return r.awaitJob(st)
	case finalizers.BalancerDeleted:
		if !r.hasForeignBalancer(st.obj) {
			return nil
		}
	}
	return &hold{code: HeldByFinalizer}
}

// await returns a hold on the first of objects that still holds st, and resumes any deletion of that object.
// An object that has stopped holding st never holds it again, so st.cursor skips those already checked.
func (r *run) await(st *state, code HoldCode, objects []*snapshot.Object, holds func(*snapshot.Object) bool) *hold {
	for ; st.cursor < len(objects); st.cursor++ {
		if obj := objects[st.cursor]; holds(obj) {
			r.nudge(obj)
			return &hold{code: code, on: obj}
		}
	}
	return nil
}

// holds returns everything that a terminating object waits for, once the run has settled.
func (r *run) holds(st *state) []hold {
	var holds []hold
	add := func(held *hold) {
		if held != nil && !slices.Contains(holds, *held) {
			holds = append(holds, *held)
		}
	}
	if st.inGrace {
		add(r.awaitNode(st))
	}
	if st.obj.IsNamespace() {
		add(r.awaitContents(st))
		add(r.awaitAPIs(st))
		for _, finalizer := range r.foreignSpecFinalizers(st.obj) {
			add(&hold{code: HeldByFinalizer, finalizer: finalizer})
		}
	}
	for _, finalizer := range st.now.Finalizers {
		if finalizers.IsPolicy(finalizer) {
			add(r.awaitDependents(st, finalizer))
		} else {
			add(r.holdOf(st, finalizer))
		}
		if hook := r.refuser(availability.Update(st.obj, finalizer)); hook != nil {
			add(heldBy(hook))
		}
	}
	return holds
}

func (r *run) awaitDependents(st *state, finalizer string) *hold {
	var first *snapshot.Object
	for _, dependent := range r.graph.Dependents(st.obj.UID) {
		obj := r.Get(dependent.UID)
		awaited := finalizer == metav1.FinalizerOrphanDependents || blocks(dependent, st.obj.UID)
		if awaited && (first == nil || snapshot.Compare(obj, first) < 0) {
			first = obj
		}
	}
	if first == nil {
		return nil
	}
	if hook := r.refuser(availability.Update(first, "")); hook != nil && r.lives(first) {
		return heldBy(hook) // Its reference cannot be removed.
	}
	return r.awaitObject(&hold{code: HeldByDependent, finalizer: finalizer, on: first})
}

// awaitObject blames a webhook instead of the awaited object, if that webhook refused to let the object be deleted.
func (r *run) awaitObject(held *hold) *hold {
	if held == nil || !r.lives(held.on) {
		return held
	}
	if guard := r.load(held.on).trace.guardedBy; r.exists(guard) {
		return &hold{code: HeldByUser, on: guard, detail: "protects " + name(held.on, guard)}
	}
	if hook := r.load(held.on).trace.refusedBy; hook != nil {
		return heldBy(hook)
	}
	return held
}

// releaseAll is the second phase of a run. It first assumes that every root cause is fixed. Then it removes the
// finalizers of whatever is still stuck, such as a PVC in use or a cycle of foreground deletions.
func (r *run) releaseAll() {
	r.released = true
	r.liftGuards()
	r.retryRefused()
	for forced := true; forced; {
		r.settle()
		forced = false
		for _, st := range r.loaded {
			if st.trace.reached && !st.gone() && st.now.Terminating && r.force(st) {
				forced = true
			}
		}
	}
}

// force removes an object's finalizers, and reports whether there were any.
// A CRD keeps its cleanup finalizer, since nothing else would delete its custom resources.
func (r *run) force(st *state) (forced bool) {
	for _, finalizer := range st.now.Finalizers {
		if finalizer != cleanupFinalizer && st.has(finalizer) {
			r.dropFinalizer(st, finalizer)
			forced = true
		}
	}
	return forced
}
