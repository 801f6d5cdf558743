package plan

import (
	"slices"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/usage"
)

// rollingWorkload returns the Deployment, StatefulSet or DaemonSet of a Pod or ReplicaSet, if it replaces its outdated Pods by
// itself. Otherwise it returns nil.
func (v *review) rollingWorkload(obj *snapshot.Object) *snapshot.Object {
	workload := v.controllerOf(obj)
	if workload != nil && workload.Is(replicaSetKind) {
		workload = v.controllerOf(workload)
	}
	if workload == nil || !workload.Is(deploymentKind) && !workload.Is(statefulSetKind) && !workload.Is(daemonSetKind) ||
		v.workload(workload).holdsRollout {
		return nil
	}
	return workload
}

// isRolledAway reports whether a user is a Pod or ReplicaSet of a workload whose template no longer has that use, as when a
// change renames a ConfigMap.
func (v *review) isRolledAway(use usage.Use) bool {
	workload := v.rollingWorkload(use.User)
	return workload != nil &&
		!slices.ContainsFunc(v.uses.Declared(workload), func(declared usage.Use) bool { return declared.Used == use.Used })
}

// outgoingPods returns the deletes of the Pods that hold a stuck PVC, but only until a rollout or a scale to zero removes them.
func (v *review) outgoingPods() (deletions []Deletion) {
	listed := map[*snapshot.Object]bool{}
	for _, e := range v.plan.Stuck {
		if !e.Object.Is(claimKind) || v.setOfClaim(e.Object) != nil {
			continue
		}
		for _, use := range v.uses.Direct(e.Object) {
			pod, workload := use.User, v.rollingWorkload(use.User)
			if !pod.Is(podKind) || workload == nil || listed[pod] || v.deletedNow(pod) {
				continue
			}
			d := Deletion{Object: pod, By: workload}
			switch of := name(workload, pod); {
			case v.workload(workload).replicas == 0:
				d.Cause, d.Reason = ScaledIn, of+" is scaled to 0"
			case v.isRolledAway(use):
				d.Cause, d.Reason = RolledOut, "the new template of "+of+" does not mount "+name(e.Object, pod)
				d.Recreated = of + " creates a replacement, from its new template"
			default:
				continue
			}
			deletions, listed[pod] = append(deletions, d), true
		}
	}
	return deletions
}
