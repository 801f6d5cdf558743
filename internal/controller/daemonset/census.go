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

// A census sorts a set's nodes by what they need. It lasts while the spec stays the same, and each turn
// corrects it for the nodes that have changed.
type census struct {
	generation int64
	hash       string
	placement  placement
	// surges says that an update starts a node's new Pod before it deletes the old.
	surges bool

	sites  map[string]*site
	totals counts
	// due has the nodes that must be tended again.
	due roster.Set[string]
	// These have the nodes whose only Pod is old: broken if it is unavailable, and otherwise outdated,
	// or stranded if a surge cannot put a new one beside it.
	broken, outdated, stranded roster.Set[string]
	failures                   map[string]failure
}

// A site is a node that has or wants a Pod.
type site struct {
	fit fit
	// pods has first the one with the best right to stay.
	pods   []*corev1.Pod
	counts counts
	// old is the Pod that an update has to replace, if the node has no other.
	old *corev1.Pod
}

type counts [measures]int32

// The first measures are the status' counts of nodes.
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

func (t *turn) takeCensus(hash string, changed map[string]struct{}) {
	if t.sites == nil || t.generation != t.set.Generation || t.hash != hash {
		*t.census = census{
			generation: t.set.Generation, hash: hash, placement: newPlacement(&t.set.Spec.Template.Spec),
			sites: map[string]*site{}, failures: map[string]failure{},
		}
		if update := t.rollingUpdate(); update != nil {
			t.surges = scale(update.MaxSurge, 1) > 0
		}
		for node := range t.roster.Slots() {
			changed[node] = struct{}{}
		}
		for _, node := range t.nodes.All() {
			changed[node.Name] = struct{}{}
		}
	}
	delete(changed, "") // A Pod that names no node counts once it has one.
	for node := range changed {
		t.assess(node)
	}
}

// rollingUpdate returns nil if the strategy is OnDelete.
func (t *turn) rollingUpdate() *appsv1.RollingUpdateDaemonSet {
	if t.set.Spec.UpdateStrategy.Type != appsv1.RollingUpdateDaemonSetStrategyType {
		return nil
	}
	return t.set.Spec.UpdateStrategy.RollingUpdate
}

// scale resolves a limit that has passed validation. One that has not is zero.
func scale(limit *intstr.IntOrString, total int32) int {
	scaled, _ := intstr.GetScaledValueFromIntOrPercent(limit, int(total), true)
	return scaled
}

func (t *turn) assess(node string) {
	if old := t.sites[node]; old != nil {
		t.totals.add(&old.counts, -1)
		delete(t.sites, node)
	}
	s := &site{fit: t.placement.fit(t.nodes.Get(reconcile.Key{Name: node}))}
	// A Pod that has stopped and been deleted is as good as gone, whatever finalizer holds it.
	s.pods = slices.DeleteFunc(slices.Clone(t.roster.Slots()[node]), func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil && pods.IsFinished(pod)
	})
	slices.SortFunc(s.pods, bySeniority)
	matters := s.fit == nodeFit || len(s.pods) > 0
	if matters {
		t.countForStatus(s)
		t.countForUpdate(s)
		t.sites[node] = s
		t.totals.add(&s.counts, 1)
	} else {
		delete(t.failures, node)
	}
	for _, pod := range s.pods {
		_, at := pods.Availability(pod, t.set.Spec.MinReadySeconds, t.now)
		t.roster.Revisit(node, at)
	}
	serving, stranded := s.old != nil && t.isAvailable(s.old), t.surges && s.fit != nodeFit
	t.due.Put(node, matters)
	t.broken.Put(node, s.old != nil && !serving && !stranded)
	t.outdated.Put(node, serving && !stranded)
	t.stranded.Put(node, serving && stranded)
}

// bySeniority puts bound Pods first, and then older ones.
func bySeniority(a, b *corev1.Pod) int {
	return cmp.Or(cmp.Compare(b.Spec.NodeName, a.Spec.NodeName), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

func (t *turn) countForStatus(s *site) {
	s.counts.note(desired, s.fit == nodeFit)
	s.counts.note(misscheduled, s.fit == nodeUnfit || s.fit == nodeClosed)
	if s.fit == nodeFit && len(s.pods) > 0 {
		pod := s.pods[0]
		s.counts.note(scheduled, true)
		s.counts.note(updated, t.isUpdated(pod))
		s.counts.note(ready, pods.IsReady(pod))
		s.counts.note(available, t.isAvailable(pod))
	}
}

func (t *turn) countForUpdate(s *site) {
	var fresh, old []*corev1.Pod
	for _, pod := range s.pods {
		switch {
		case pod.DeletionTimestamp != nil:
			continue
		case t.isUpdated(pod):
			fresh = append(fresh, pod)
		default:
			old = append(old, pod)
		}
		s.counts.note(availablePods, t.isAvailable(pod))
	}
	if len(old) == 1 && len(fresh) == 0 {
		s.old = old[0]
	}
	if t.surges {
		s.counts.note(inFlight, len(old)+len(fresh) > 1)
	} else {
		s.counts.note(inFlight, len(old)+len(fresh) != 1 || s.counts[availablePods] == 0)
	}
}

func (t *turn) isAvailable(pod *corev1.Pod) bool {
	is, _ := pods.Availability(pod, t.set.Spec.MinReadySeconds, t.now)
	return is
}

func (t *turn) isUpdated(pod *corev1.Pod) bool {
	generation := pod.Labels[generationLabel]
	return pod.Labels[hashLabel] == t.hash || generation != "" && generation == t.set.Annotations[appsv1.DeprecatedTemplateGeneration]
}
