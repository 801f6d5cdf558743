package plan

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/analysis/links"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/pods"
)

// workload holds the fields that all Pod controllers share.
type workload struct {
	replicas int
	selector labels.Selector
	template corev1.PodTemplateSpec
	paused   bool
	strategy strategy
}

func (f *facts) workload(obj *snapshot.Object) *workload {
	return f.workloads.get(obj, func() *workload {
		var body struct {
			Spec struct {
				Replicas *int
				Template corev1.PodTemplateSpec
				Paused   bool
				// A Deployment has the first, and a StatefulSet or DaemonSet the second.
				Strategy, UpdateStrategy strategy
			}
		}
		obj.Decode(&body)
		w := &workload{replicas: ptr.Deref(body.Spec.Replicas, 1), selector: labels.Nothing(), template: body.Spec.Template}
		w.paused, w.strategy = body.Spec.Paused, cmp.Or(body.Spec.Strategy, body.Spec.UpdateStrategy)
		delete(w.template.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
		if selector, _ := links.ClaimedBy(obj); selector != nil {
			w.selector = selector
		}
		return w
	})
}

// adopt lets controllers adopt orphans once the run has settled, and settles it again.
func (r *run) adopt() {
	r.adoptOrphans()
	r.settle()
}

// adoptOrphans lets controllers adopt the orphans that their selectors match, and then scale down.
func (r *run) adoptOrphans() {
	var adopters orderedGroups[*snapshot.Object]
	for _, st := range r.loaded {
		if !st.trace.reached || st.isDeleted() || slices.ContainsFunc(st.now.Owners, isController) {
			continue
		}
		// Siblings have the same labels, so most orphans need no search of their own.
		key := indexKey{st.obj.Type.String() + " " + labels.Set(st.obj.Labels).String(), st.obj.Namespace}
		for _, adopter := range r.selecting.get(key, func() []*snapshot.Object { return r.selectorsOf(st.obj) }) {
			if !r.takes(adopter, st.obj) || adopter == r.controllerOf(st.obj) {
				continue
			}
			if !r.lives(adopter) {
				r.chose = true // In another order, it adopts the orphan before it is deleted.
				continue
			}
			r.handOver(st, adopter)
			adopters.add(adopter, st.obj)
			break
		}
	}
	for adopter, orphans := range adopters.all {
		w := r.load(orphans[0]).trace.leads(Surplus)
		w.by = &trace{obj: adopter, influenced: true}
		for _, pod := range r.surplus(adopter) {
			r.enqueueDelete(pod, w)
		}
	}
}

// handOver makes a controller an orphan's owner, so that the orphan shares its fate.
func (r *run) handOver(st *state, adopter *snapshot.Object) {
	st.trace.adopter = adopter
	r.open(adopter)
	next := *st.now
	next.Owners = append(slices.Clip(next.Owners), metav1.OwnerReference{
		APIVersion: adopter.APIVersion, Kind: adopter.Kind, Name: adopter.Name, UID: adopter.UID,
		Controller: new(true), BlockOwnerDeletion: new(true),
	})
	r.write(st, &next)
}

func isController(ref metav1.OwnerReference) bool { return ptr.Deref(ref.Controller, false) }

// selectorsOf returns the controllers that were live, and whose selectors match an object.
func (r *run) selectorsOf(obj *snapshot.Object) []*snapshot.Object {
	var kinds []schema.GroupKind
	switch obj.Type.GroupKind() {
	case podKind:
		kinds = []schema.GroupKind{replicaSetKind, replicationKind, statefulSetKind, daemonSetKind, jobKind}
	case replicaSetKind:
		kinds = []schema.GroupKind{deploymentKind}
	}
	var found []*snapshot.Object
	for _, kind := range kinds {
		for _, controller := range r.In(kind, obj.Namespace) {
			if !controller.Terminating && r.workload(controller).selector.Matches(labels.Set(obj.Labels)) {
				found = append(found, controller)
			}
		}
	}
	return found
}

// takes reports whether a controller adopts an orphan that its selector matches.
func (r *run) takes(controller, orphan *snapshot.Object) bool {
	switch controller.Type.GroupKind() {
	case statefulSetKind:
		return isOrdinalOf(orphan.Name, controller.Name)
	case replicaSetKind, replicationKind:
		return !pods.IsFinished(r.pod(orphan))
	}
	return true
}

func isOrdinalOf(name, base string) bool {
	ordinal, found := strings.CutPrefix(name, base+"-")
	return found && ordinal != "" && strings.Trim(ordinal, "0123456789") == ""
}

// surplus returns the Pods that a controller deletes once it has adopted some orphans.
func (r *run) surplus(adopter *snapshot.Object) []*snapshot.Object {
	family := r.controlledBy(adopter)
	for _, dependent := range r.graph.Dependents(adopter.UID) {
		if st := r.stateOf(dependent.UID); st.trace.adopter == adopter && !st.isDeleted() {
			family = append(family, st.obj)
		}
	}
	slices.SortStableFunc(family, func(a, b *snapshot.Object) int { return b.Created.Compare(a.Created) })
	switch adopter.Type.GroupKind() {
	case deploymentKind:
		return r.supersededPods(adopter, family)
	case daemonSetKind:
		// The oldest Pod on each node stays.
		oldest := map[string]*snapshot.Object{}
		for _, pod := range family {
			oldest[r.pod(pod).Spec.NodeName] = pod
		}
		return slices.DeleteFunc(family, func(pod *snapshot.Object) bool { return oldest[r.pod(pod).Spec.NodeName] == pod })
	case replicaSetKind, replicationKind:
		// The newest Pods are usually deleted, but readiness and placement count too, so each run tries a different choice.
		r.chose = true
		count := max(len(family)-max(r.workload(adopter).replicas, 0), 0)
		from := int(r.queue.seed) * cmp.Or(count, 1) % len(family)
		return slices.Concat(family[from:], family[:from])[:count]
	}
	return nil
}

// controlledBy returns the live ReplicaSets and the active Pods that an object controls.
func (r *run) controlledBy(controller *snapshot.Object) []*snapshot.Object {
	return slices.DeleteFunc(r.Dependents(controller.UID), func(obj *snapshot.Object) bool {
		counts := obj.Is(replicaSetKind) && controller.Is(deploymentKind) || obj.Is(podKind) && !pods.IsFinished(r.pod(obj))
		return !counts || !r.lives(obj) || r.controllerOf(obj) != controller
	})
}

// supersededPods returns the Pods that a Deployment scales away. sets are its ReplicaSets, newest first.
// Only the oldest one with the Deployment's template keeps its Pods.
func (r *run) supersededPods(deployment *snapshot.Object, sets []*snapshot.Object) []*snapshot.Object {
	var superseded []*snapshot.Object
	found := false
	for _, set := range slices.Backward(sets) {
		if !found && r.sameTemplate(set, deployment) {
			found = true
		} else {
			superseded = append(superseded, r.controlledBy(set)...)
		}
	}
	return superseded
}

func (f *facts) sameTemplate(a, b *snapshot.Object) bool {
	return equality.Semantic.DeepEqual(f.workload(a).template, f.workload(b).template)
}
