package daemonset

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"kinship.dev/kinship/internal/controller/roster"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// A census groups a DaemonSet's nodes by what they need. It is kept until the spec changes, and each reconcile
// updates it only for the nodes that have changed.
type census struct {
	generation int64
	hash       string
	placement  placement
	// surges says that an update starts a node's new Pod before it deletes the old.
	surges bool

	states map[string]*nodeState
	totals counts
	// due has the nodes that must be synced again.
	due roster.Set[string]
	// These have the nodes whose only Pod is old. A node is broken if that Pod is unavailable. Otherwise it is outdated,
	// or stranded if a surge cannot start a new Pod on it.
	broken, outdated, stranded roster.Set[string]
	failures                   map[string]failure
}

// A nodeState describes a node that has a Pod or should have one.
type nodeState struct {
	fit fit
	// pods is sorted so that the Pod to keep comes first.
	pods   []*corev1.Pod
	counts counts
	// old is the Pod that an update has to replace, if the node has no other.
	old *corev1.Pod
}

type counts [measures]int32

// These index counts. The first six are the node counts of the DaemonSet's status.
const (
	desired = iota
	scheduled
	misscheduled
	updated
	ready
	available
	// inFlight counts the nodes that use up an update's maxUnavailable or maxSurge.
	inFlight
	availablePods
	measures
)

func (c *counts) note(measure int, holds bool) {
	if holds {
		c[measure]++
	}
}

func (c *counts) add(other *counts, sign int32) {
	for measure, count := range other {
		c[measure] += sign * count
	}
}

func (r *reconciliation) updateCensus(hash string, changed map[string]struct{}) {
	if r.states == nil || r.generation != r.set.Generation || r.hash != hash {
		*r.census = census{
			generation: r.set.Generation, hash: hash, placement: newPlacement(&r.set.Spec.Template.Spec),
			states: map[string]*nodeState{}, failures: map[string]failure{},
		}
		if update := r.rollingUpdate(); update != nil {
			r.surges = scale(update.MaxSurge, 1) > 0
		}
		for node := range r.roster.Slots() {
			changed[node] = struct{}{}
		}
		for _, node := range r.nodes.All() {
			changed[node.Name] = struct{}{}
		}
	}
	delete(changed, "") // A Pod that names no node counts once it has one.
	for node := range changed {
		r.updateNode(node)
	}
}

// rollingUpdate returns nil if the strategy is OnDelete.
func (r *reconciliation) rollingUpdate() *appsv1.RollingUpdateDaemonSet {
	if r.set.Spec.UpdateStrategy.Type != appsv1.RollingUpdateDaemonSetStrategyType {
		return nil
	}
	return r.set.Spec.UpdateStrategy.RollingUpdate
}

// scale resolves a number or percentage against total. An invalid value gives zero.
func scale(limit *intstr.IntOrString, total int32) int {
	scaled, _ := intstr.GetScaledValueFromIntOrPercent(limit, int(total), true)
	return scaled
}

func (r *reconciliation) updateNode(node string) {
	if old := r.states[node]; old != nil {
		r.totals.add(&old.counts, -1)
		delete(r.states, node)
	}
	s := &nodeState{fit: r.placement.fit(r.nodes.Get(reconcile.Key{Name: node}))}
	// Ignore a Pod that has finished and been deleted, even if a finalizer still holds it.
	s.pods = slices.DeleteFunc(slices.Clone(r.roster.Slots()[node]), func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil && pods.IsFinished(pod)
	})
	slices.SortFunc(s.pods, bySeniority)
	matters := s.fit == nodeFit || len(s.pods) > 0
	if matters {
		r.countForStatus(s)
		r.countForUpdate(s)
		r.states[node] = s
		r.totals.add(&s.counts, 1)
	} else {
		delete(r.failures, node)
	}
	for _, pod := range s.pods {
		_, at := pods.Availability(pod, r.set.Spec.MinReadySeconds, r.now)
		r.roster.Revisit(node, at)
	}
	serving, stranded := s.old != nil && r.isAvailable(s.old), r.surges && s.fit != nodeFit
	r.due.Put(node, matters)
	r.broken.Put(node, s.old != nil && !serving && !stranded)
	r.outdated.Put(node, serving && !stranded)
	r.stranded.Put(node, serving && stranded)
}

// bySeniority puts bound Pods first, and then older ones.
func bySeniority(a, b *corev1.Pod) int {
	return cmp.Or(
		cmp.Compare(b.Spec.NodeName, a.Spec.NodeName),
		a.CreationTimestamp.Compare(b.CreationTimestamp.Time),
		cmp.Compare(a.Name, b.Name),
	)
}

func (r *reconciliation) countForStatus(s *nodeState) {
	s.counts.note(desired, s.fit == nodeFit)
	s.counts.note(misscheduled, s.fit == nodeUnfit || s.fit == nodeNoSchedule)
	if s.fit == nodeFit && len(s.pods) > 0 {
		pod := s.pods[0]
		s.counts.note(scheduled, true)
		s.counts.note(updated, r.isUpdated(pod))
		s.counts.note(ready, pods.IsReady(pod))
		s.counts.note(available, r.isAvailable(pod))
	}
}

func (r *reconciliation) countForUpdate(s *nodeState) {
	var fresh, old []*corev1.Pod
	for _, pod := range s.pods {
		switch {
		case pod.DeletionTimestamp != nil:
			continue
		case r.isUpdated(pod):
			fresh = append(fresh, pod)
		default:
			old = append(old, pod)
		}
		s.counts.note(availablePods, r.isAvailable(pod))
	}
	if len(old) == 1 && len(fresh) == 0 {
		s.old = old[0]
	}
	if r.surges {
		s.counts.note(inFlight, len(old)+len(fresh) > 1)
	} else {
		s.counts.note(inFlight, len(old)+len(fresh) != 1 || s.counts[availablePods] == 0)
	}
}

func (r *reconciliation) isAvailable(pod *corev1.Pod) bool {
	is, _ := pods.Availability(pod, r.set.Spec.MinReadySeconds, r.now)
	return is
}

func (r *reconciliation) isUpdated(pod *corev1.Pod) bool {
	generation := pod.Labels[generationLabel]
	return pod.Labels[hashLabel] == r.hash || generation != "" && generation == r.set.Annotations[appsv1.DeprecatedTemplateGeneration]
}
