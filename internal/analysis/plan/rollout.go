package plan

import (
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/usage"
	"kinship.dev/kinship/internal/kube/pods"
)

// strategy is how a Deployment, StatefulSet or DaemonSet replaces its Pods.
type strategy struct {
	Type          string
	RollingUpdate struct {
		Partition                int
		MaxSurge, MaxUnavailable *intstr.IntOrString
	}
}

// scaled resolves a number or a percentage of total. An absent one is 1, and an invalid one counts as all.
func scaled(value *intstr.IntOrString, total int, roundUp bool) int {
	count, err := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(value, intstr.FromInt32(1)), total, roundUp)
	if err != nil {
		return total
	}
	return count
}

// workloadOf returns the built-in controller that sets the template and the replicas of a Pod or ReplicaSet, or nil.
func (f *facts) workloadOf(obj *snapshot.Object) *snapshot.Object {
	workload := f.controllerOf(obj)
	if workload == nil {
		return nil
	}
	switch workload.Type.GroupKind() {
	case replicaSetKind:
		if owner := f.controllerOf(workload); owner != nil && owner.Is(deploymentKind) {
			return owner
		}
	case deploymentKind, statefulSetKind, daemonSetKind, replicationKind:
	default:
		return nil
	}
	return workload
}

// rolls reports whether a workload, which may be nil, replaces a Pod or ReplicaSet by itself once that is outdated.
func (f *facts) rolls(workload, obj *snapshot.Object) bool {
	if workload == nil || workload.Is(replicaSetKind) || workload.Is(replicationKind) {
		return false
	}
	w, ordinal := f.workload(workload), uint64(0)
	if workload.Is(statefulSetKind) {
		ordinal, _ = strconv.ParseUint(strings.TrimPrefix(obj.Name, workload.Name+"-"), 10, 31) // Any other name counts as 0.
	}
	return !w.paused && w.strategy.Type != string(appsv1.OnDeleteStatefulSetStrategyType) && int(ordinal) >= w.strategy.RollingUpdate.Partition
}

// isRolledAway reports whether a user is a Pod or ReplicaSet of a workload whose template no longer has that use, as when a
// change renames a ConfigMap.
func (v *review) isRolledAway(use usage.Use) bool {
	workload := v.workloadOf(use.User)
	return v.rolls(workload, use.User) && !v.declares(workload, use.Used)
}

// declares reports whether a workload's templates name an object.
func (v *review) declares(workload *snapshot.Object, used usage.Ref) bool {
	return v.declared.get(workload, func() map[usage.Ref]bool {
		all := map[usage.Ref]bool{}
		for _, use := range v.uses.Declared(workload) {
			all[use.Used] = true
		}
		return all
	})[used]
}

// outgoingPods returns the deletes of the Pods that hold a stuck PVC, but only until their workload removes them.
//
// The replacements of the contested ones mount the PVC too. The scheduler refuses a Pod whose PVC is terminating, so those
// hold it only if they are scheduled between the update and the delete.
func (v *review) outgoingPods(before *snapshot.Snapshot) (certain, contested []Deletion) {
	// A Pod may hold several PVCs, and is contested if any of them is.
	var order []*snapshot.Object
	deletions, isContested := map[*snapshot.Object]Deletion{}, map[*snapshot.Object]bool{}
	list := func(d Deletion) {
		if deletions[d.Object].Object == nil {
			deletions[d.Object], order = d, append(order, d.Object)
		}
	}
	for _, e := range v.plan.Stuck {
		if !e.Object.Is(claimKind) {
			continue
		}
		var remaining orderedGroups[*snapshot.Object]
		for _, use := range v.uses.Direct(e.Object) {
			pod, workload := use.User, v.workloadOf(use.User)
			if !pod.Is(podKind) || workload == nil || !v.stays(workload) || v.deletedNow(pod) {
				continue
			}
			switch of := name(workload, pod); {
			case v.workload(workload).replicas == 0:
				list(Deletion{Object: pod, By: workload, Cause: ScaledIn, Reason: of + " is scaled to 0"})
			case workload.Is(daemonSetKind) && v.leavesNode(workload, pod):
				list(Deletion{Object: pod, By: workload, Cause: ScaledIn, Reason: "the new template of " + of + " does not select its node"})
				isContested[pod] = isContested[pod] || v.declares(workload, use.Used)
			case v.isRolledAway(use):
				list(rolledOut(pod, workload, "the new template of "+of+" does not mount "+name(e.Object, pod)))
			case v.rolls(workload, pod) && v.pod(pod).Spec.NodeName != "":
				remaining.add(workload, pod)
			}
		}
		for workload, holders := range remaining.all {
			if !v.rolloutFrees(e.Object, workload, holders, before) {
				continue
			}
			for _, pod := range holders {
				list(rolledOut(pod, workload, name(workload, pod)+" replaces it, and no new Pod is scheduled while "+
					name(e.Object, pod)+" is terminating"))
				isContested[pod] = true
			}
		}
	}
	for _, pod := range order {
		if isContested[pod] {
			contested = append(contested, deletions[pod])
		} else {
			certain = append(certain, deletions[pod])
		}
	}
	return certain, contested
}

func rolledOut(pod, workload *snapshot.Object, reason string) Deletion {
	return Deletion{
		Object: pod, By: workload, Cause: RolledOut, Reason: reason,
		Recreated: name(workload, pod) + " creates a replacement, from its new template",
	}
}

// leavesNode reports whether a DaemonSet's template no longer selects a Pod's node. The Pod then goes, whatever the strategy.
func (v *review) leavesNode(set, pod *snapshot.Object) bool {
	node := typed[*corev1.Node](v.facts, v.Find(nodeKind, "", v.pod(pod).Spec.NodeName))
	if node == nil {
		return false
	}
	matches, err := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: v.workload(set).template.Spec}).Match(node)
	return err == nil && !matches
}

// rolloutFrees reports whether a rollout removes all the holders of a PVC, even though no new Pod that mounts it becomes available.
func (v *review) rolloutFrees(claim, workload *snapshot.Object, holders []*snapshot.Object, before *snapshot.Snapshot) bool {
	if slices.ContainsFunc(holders, func(pod *snapshot.Object) bool { return !v.isOutdated(pod, workload, before) }) {
		return false
	}
	w := v.workload(workload)
	limits := w.strategy.RollingUpdate
	switch {
	case v.setOfClaim(claim) == workload: // It creates the PVC again, so its rollout goes on.
		return true
	case workload.Is(daemonSetKind): // It also removes any Pod that is not ready. With a surge, maxUnavailable is 0.
		ready := slices.DeleteFunc(slices.Clone(holders), func(obj *snapshot.Object) bool {
			pod, known := snapshot.As[*corev1.Pod](obj)
			return !known || !pods.IsReady(pod)
		})
		return len(ready) <= scaled(limits.MaxUnavailable, len(holders)+v.otherPods(workload, holders), true)
	case w.strategy.Type == string(appsv1.RecreateDeploymentStrategyType):
		return true
	}
	// A StatefulSet's maxUnavailable is behind a feature gate, which is assumed to be on.
	unavailable := max(scaled(limits.MaxUnavailable, w.replicas, false), 1)
	if workload.Is(deploymentKind) {
		_, unavailable = pods.RolloutLimits(limits.MaxSurge, limits.MaxUnavailable, w.replicas)
	}
	// The rollout stalls with this many old Pods. Those of another revision may not mount the PVC.
	return w.replicas-unavailable <= v.otherPods(workload, holders)
}

// otherPods counts the Pods besides the holders with which a workload's rollout may stall.
func (v *review) otherPods(workload *snapshot.Object, holders []*snapshot.Object) (count int) {
	holds := map[*snapshot.Object]bool{}
	for _, pod := range holders {
		holds[pod], holds[v.controllerOf(pod)] = true, true
	}
	owners := []*snapshot.Object{workload}
	if workload.Is(deploymentKind) {
		owners = slices.DeleteFunc(slices.Clone(v.Dependents(workload.UID)), func(obj *snapshot.Object) bool {
			return !obj.Is(replicaSetKind) || v.sameTemplate(obj, workload)
		})
	}
	for _, owner := range owners {
		for _, obj := range v.Dependents(owner.UID) {
			if !obj.Is(podKind) || holds[obj] || !v.stays(obj) || pods.IsFinished(v.pod(obj)) {
				continue
			}
			// A ReplicaSet removes its unscheduled Pods first.
			if goesFirst := owner.Is(replicaSetKind) && holds[owner] && v.pod(obj).Spec.NodeName == ""; !goesFirst {
				count++
			}
		}
	}
	return count
}

// isOutdated reports whether a Pod is not from its workload's template: the change edits that, or an earlier edit is not rolled out yet.
func (v *review) isOutdated(pod, workload *snapshot.Object, before *snapshot.Snapshot) bool {
	if workload.Is(deploymentKind) {
		return !v.sameTemplate(v.controllerOf(pod), workload)
	}
	old := before.Get(workload.UID)
	if !equality.Semantic.DeepEqual(v.workload(old).template, v.workload(workload).template) {
		return true
	}
	if workload.Is(daemonSetKind) {
		set := typed[*appsv1.DaemonSet](v.facts, old)
		return set == nil || set.Status.UpdatedNumberScheduled < set.Status.CurrentNumberScheduled
	}
	set := typed[*appsv1.StatefulSet](v.facts, old)
	return set == nil || pod.Labels[appsv1.ControllerRevisionHashLabelKey] != set.Status.UpdateRevision
}

// withRollouts simulates the steps again, after the deletes of the outgoing Pods.
func (v *review) withRollouts(steps []Step, before *snapshot.Snapshot) *review {
	after := func(outgoing []Deletion) *review {
		return reviewSteps(v.facts, slices.Concat([]Step{{Deletions: outgoing, Cascade: metav1.DeletePropagationBackground}}, steps))
	}
	certain, contested := v.outgoingPods(before)
	held := v
	if len(certain) > 0 {
		held = after(certain)
	}
	if len(contested) == 0 {
		return held
	}
	freed := after(slices.Concat(certain, contested))
	for obj, res := range freed.results {
		// The old Pods go even if a new one holds the PVC.
		if other := held.outcome(obj); !obj.Is(podKind) && !slices.Contains(res.seen, other) {
			res.seen = append(res.seen, other)
		}
	}
	freed.list()
	return freed
}
