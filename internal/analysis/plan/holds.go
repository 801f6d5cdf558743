package plan

import (
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/volumes"
)

// HoldCode says what sort of thing a stuck object waits for.
type HoldCode string

// The codes. The first seven are root causes; the others lead to another object.
const (
	HeldByFinalizer HoldCode = "finalizer"
	HeldByPod       HoldCode = "claim-in-use"
	HeldByClaim     HoldCode = "volume-bound"
	HeldByNode      HoldCode = "node-unreachable"
	HeldByAPI       HoldCode = "api-unavailable"
	HeldByWebhook   HoldCode = "webhook-unavailable"
	HeldByList      HoldCode = "list-fails"
	HeldByDependent HoldCode = "dependent"
	HeldByContent   HoldCode = "content"
	HeldByInstance  HoldCode = "instance"
)

const loadBalancerFinalizer = "service.kubernetes.io/load-balancer-cleanup"

// hold is a Hold without its Reason text.
type hold struct {
	code      HoldCode
	finalizer string
	on        *snapshot.Object
	// detail is a webhook's name, or what could not be listed.
	detail string
}

// holdOf returns what keeps the controller of a finalizer from removing it, or nil if nothing does.
func (r *run) holdOf(st *state, finalizer string) *hold {
	obj := st.obj
	var held *hold
	switch {
	case finalizer == cleanupFinalizer && obj.Is(snapshot.CustomResourceDefinition):
		held = r.emptyCRD(st)
	case finalizer == volumes.ClaimFinalizer && obj.Is(claimKind):
		held = r.awaitUsers(st)
	case isVolumeFinalizer(finalizer) && obj.Is(volumeKind):
		held = r.awaitClaim(st, finalizer)
	case finalizer == volumes.AttributesClassFinalizer && obj.Is(attributesKind):
		held = r.awaitClassUsers(st)
	case finalizer == resourcev1.Finalizer && obj.Is(deviceClaimKind):
		held = r.awaitConsumers(st)
	case finalizer == batchv1.JobTrackingFinalizer && obj.Is(podKind):
		held = r.awaitJob(st)
	case finalizer == loadBalancerFinalizer && obj.Is(serviceKind) && !r.hasForeignBalancer(obj):
	default:
		held = &hold{code: HeldByFinalizer}
	}
	if held == nil {
		return nil
	}
	if held.code == HeldByFinalizer {
		st.trace.recordForeign(finalizer)
	}
	if held.code == HeldByFinalizer && (r.released || r.served[kindFinalizer{obj.Type, finalizer}]) {
		r.prune(st, finalizer)
		return nil
	}
	held.finalizer = finalizer
	return held
}

// isVolumeFinalizer reports whether Kubernetes or a CSI sidecar removes this finalizer from a PV once its PVC is gone.
func isVolumeFinalizer(name string) bool {
	return name == volumes.VolumeFinalizer || volumes.IsReclaimFinalizer(name) || strings.HasPrefix(name, "external-attacher/")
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
		if isPolicy(finalizer) {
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
	if hook := r.load(held.on).trace.refusedBy; hook != nil {
		return heldBy(hook)
	}
	return held
}

// releaseAll is the second phase of a run. It first assumes that every root cause is fixed. Then it removes the
// finalizers of whatever is still stuck, such as a PVC in use or a cycle of foreground deletions.
func (r *run) releaseAll() {
	r.released = true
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
