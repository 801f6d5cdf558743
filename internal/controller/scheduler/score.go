package scheduler

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// preference scores nodes for one of a Pod's soft constraints, with Kubernetes' default weight.
type preference struct {
	weight int64
	score  func(*corev1.Node) int64
}

// best returns the node with the highest score. Ties go to the node with the fewest Pods of the same controller, then
// the least load, then the first name.
func (a *attempt) best(fit []*nodeInfo) *nodeInfo {
	scores := make([]int64, len(fit))
	for _, p := range a.preferences(fit) {
		raw := make([]int64, len(fit))
		for i, n := range fit {
			raw[i] = p.score(n.node)
		}
		low, high := slices.Min(raw), slices.Max(raw)
		for i := range raw {
			scores[i] += p.weight * 100 * (raw[i] - low) / max(high-low, 1)
		}
	}
	best := 0
	for i, n := range fit {
		leader := fit[best]
		order := cmp.Or(
			cmp.Compare(scores[best], scores[i]), cmp.Compare(n.controllers[a.controller], leader.controllers[a.controller]),
			cmp.Compare(a.loadOn(n), a.loadOn(leader)), cmp.Compare(n.pods, leader.pods),
		)
		if order < 0 {
			best = i
		}
	}
	return fit[best]
}

// loadOn sums, over the resources that the Pod requests, the fraction of the node that would be in use.
func (a *attempt) loadOn(n *nodeInfo) (load float64) {
	for _, r := range a.requests {
		load += float64(n.used[r.Name]+r.Amount) / float64(n.allocatable[r.Name])
	}
	return load
}

func (a *attempt) preferences(fit []*nodeInfo) []preference {
	var all []preference
	if slices.ContainsFunc(fit, func(n *nodeInfo) bool { return len(n.node.Spec.Taints) > 0 }) {
		all = append(all, preference{3, func(node *corev1.Node) int64 { return -a.untolerated(node, corev1.TaintEffectPreferNoSchedule) }})
	}
	if spreads := a.spreadsOf(corev1.ScheduleAnyway); len(spreads) > 0 {
		all = append(all, preference{2, func(node *corev1.Node) (score int64) {
			for _, spread := range spreads {
				if value, labelled := node.Labels[spread.topologyKey]; labelled {
					score -= spread.counts[value]
				} else {
					score -= spread.most + 1
				}
			}
			return score
		}})
	}
	affinity := a.pod.Spec.Affinity
	if affinity == nil {
		return all
	}
	if affinity.NodeAffinity != nil {
		preferred := affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
		if terms, err := nodeaffinity.NewPreferredSchedulingTerms(preferred); err == nil {
			all = append(all, preference{2, terms.Score})
		}
	}
	weights := tally[domain]{}
	weigh := func(sign int64, terms []corev1.WeightedPodAffinityTerm) {
		for _, t := range terms {
			a.countMatches(weights, sign*int64(t.Weight), termOf(a.pod, t.PodAffinityTerm))
		}
	}
	if affinity.PodAffinity != nil {
		weigh(1, affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if affinity.PodAntiAffinity != nil {
		weigh(-1, affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	return append(all, preference{2, func(node *corev1.Node) int64 { return sumFor(node, weights) }})
}
