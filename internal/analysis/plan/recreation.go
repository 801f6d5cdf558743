package plan

import (
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
	"kinship.dev/kinship/internal/kube/jobs"
	"kinship.dev/kinship/internal/kube/pods"
)

// stays reports whether an object, which may be nil, is live once the delete has settled.
func (v *review) stays(obj *snapshot.Object) bool {
	return obj != nil && !obj.Terminating && !v.deletedNow(obj)
}

func (v *review) findRecreated() {
	v.recreated = map[*snapshot.Object]bool{}
	healers := v.healers()
	for _, e := range slices.Concat(v.plan.Deleted, v.plan.Stuck) {
		obj := e.Object
		namespace := v.namespaceOf(obj)
		cannotCreate := namespace != nil && !v.stays(namespace) || v.deletedNow(v.Definition(obj.Type))
		if cannotCreate || e.Cause == Surplus || e.Cause == JobFails {
			continue
		}
		by, reason := v.recreator(obj)
		if healer := healers[obj]; reason == "" && healer != nil {
			by, reason = healer, name(healer, obj)+" applies it again"
		}
		if byTool, decided := v.recreatedByTool(obj); decided {
			by, reason = nil, byTool
		}
		// A DaemonSet's Pod belongs to one node.
		if reason == "" || (e.Cause == OnNode || e.Cause == CleanedUp) && by != nil && by.Is(daemonSetKind) {
			continue
		}
		if v.outcome(obj) == Stuck && obj.GenerateName == "" {
			reason += ", once it is gone"
		}
		v.recreated[obj] = true
		v.plan.Recreated = append(v.plan.Recreated, Entry{Object: obj, Stage: e.Stage, Cause: Replaced, By: by, Reason: reason})
	}
	sortEntries(v.plan.Recreated)
}

// healers maps each object that Argo CD or Flux would recreate to its Application, Kustomization or HelmRelease.
func (v *review) healers() map[*snapshot.Object]*snapshot.Object {
	healers := map[*snapshot.Object]*snapshot.Object{}
	for _, manager := range v.tools.Managers() {
		restores := v.tools.InventoryOf(manager).Restores
		if len(restores) == 0 || !v.stays(manager) {
			continue
		}
		if c := v.tools.ControllerFor(manager); c != nil && c.Certain && (c.State != tools.Running || !v.stays(c.Workload.Object)) {
			continue
		}
		for _, member := range restores {
			healers[member] = manager
		}
	}
	return healers
}

// recreator returns the object that recreates obj, and a clause that says so. The clause is empty if nothing does.
// Entries are visited in stage order, so v.recreated already covers obj's controller.
func (v *review) recreator(obj *snapshot.Object) (*snapshot.Object, string) {
	controller := v.controllerOf(obj)
	switch {
	case obj.Is(accountKind) && obj.Name == "default", obj.Is(configMapKind) && obj.Name == pods.RootCAConfigMap,
		obj.Is(serviceKind) && obj.Namespace == metav1.NamespaceDefault && obj.Name == "kubernetes":
		return nil, "Kubernetes recreates it"
	case obj.Is(endpointsKind):
		owner := v.Find(serviceKind, obj.Namespace, obj.Name)
		if service := typed[*corev1.Service](v.facts, owner); v.stays(owner) && service != nil && len(service.Spec.Selector) > 0 {
			return owner, name(owner, obj) + " recreates it"
		}
	case obj.Is(claimKind):
		if set := v.setOfClaim(obj); set != nil {
			return set, name(set, obj) + " creates an empty one for its next Pod"
		}
	}
	switch {
	case controller == nil || obj.Terminating:
	case v.recreated[controller] && v.replaces(controller, obj):
		return controller, "the new " + controller.Kind + " creates a replacement"
	case !v.stays(controller):
	case controller.Type.Origin != snapshot.Builtin:
		return controller, "the controller of " + name(controller, obj) + " probably creates a replacement"
	case v.replaces(controller, obj):
		return controller, name(controller, obj) + " creates a replacement"
	}
	return nil, ""
}

// replaces reports whether a built-in controller creates a replacement for obj.
func (v *review) replaces(controller, obj *snapshot.Object) bool {
	switch controller.Type.GroupKind() {
	case replicaSetKind, replicationKind:
		return obj.Is(podKind) && !pods.IsFinished(v.pod(obj))
	case statefulSetKind, daemonSetKind:
		return obj.Is(podKind) || obj.Is(revisionKind) && !slices.ContainsFunc(v.Dependents(controller.UID), func(other *snapshot.Object) bool {
			return other.Is(revisionKind) && other.Created.After(obj.Created)
		})
	case deploymentKind:
		return obj.Is(replicaSetKind) && v.sameTemplate(obj, controller)
	case jobKind:
		job := typed[*batchv1.Job](v.facts, controller)
		return obj.Is(podKind) && !pods.IsFinished(v.pod(obj)) && job != nil && jobs.Ending(job) == nil &&
			v.usual.load(controller).failures <= retriesLeft(job)
	case serviceKind, endpointsKind:
		return obj.Is(sliceKind)
	case nodeKind:
		return obj.Annotations[corev1.MirrorPodAnnotationKey] != ""
	}
	return false
}

// setOfClaim returns the surviving StatefulSet that would recreate a PVC of this name, or nil.
func (v *review) setOfClaim(claim *snapshot.Object) *snapshot.Object {
	stem := strings.TrimRight(claim.Name, "0123456789")
	ordinal, err := strconv.Atoi(claim.Name[len(stem):])
	sets := v.index("sets by stem", statefulSetKind, claim.Namespace, func(obj *snapshot.Object) (stems []string) {
		if set := typed[*appsv1.StatefulSet](v.facts, obj); set != nil {
			for _, template := range set.Spec.VolumeClaimTemplates {
				stems = append(stems, template.Name+"-"+obj.Name+"-")
			}
		}
		return stems
	})
	for _, obj := range sets[stem] {
		first := 0
		if ordinals := typed[*appsv1.StatefulSet](v.facts, obj).Spec.Ordinals; ordinals != nil {
			first = int(ordinals.Start)
		}
		if err == nil && v.stays(obj) && ordinal >= first && ordinal < first+v.workload(obj).replicas {
			return obj
		}
	}
	return nil
}

func (v *review) findAdopted() {
	for _, e := range v.plan.Orphaned {
		adopted := Entry{Object: e.Object, Stage: e.Stage, Cause: Selected, By: v.results[e.Object].trace.adopter}
		switch former := v.controllerOf(e.Object); {
		case adopted.By != nil:
			adopted.Reason = "the selector of " + name(adopted.By, e.Object) + " matches it"
		case v.recreated[former] && v.replaces(former, e.Object):
			adopted.By, adopted.Reason = former, "the new "+name(former, e.Object)+" adopts it"
		default:
			continue
		}
		v.plan.Adopted = append(v.plan.Adopted, adopted)
	}
}
