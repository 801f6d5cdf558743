package scheduler

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// preference is one of a Pod's soft wishes, with Kubernetes' default weight for it.
type preference struct {
	weight int64
	score  func(*corev1.Node) int64
}

// best returns the site that the Pod prefers. Among equals it is the one with the fewest Pods of the
// same controller, then the least load, then the first name.
func (a *attempt) best(fit []*site) *site {
	scores := make([]int64, len(fit))
	for _, p := range a.preferences(fit) {
		raw := make([]int64, len(fit))
		for i, s := range fit {
			raw[i] = p.score(s.node)
		}
		low, high := slices.Min(raw), slices.Max(raw)
		for i := range raw {
			scores[i] += p.weight * 100 * (raw[i] - low) / max(high-low, 1)
		}
	}
	best := 0
	for i, s := range fit {
		if leader := fit[best]; cmp.Or(
			cmp.Compare(scores[best], scores[i]), cmp.Compare(s.controllers[a.controller], leader.controllers[a.controller]),
			cmp.Compare(a.loadOn(s), a.loadOn(leader)), cmp.Compare(s.pods, leader.pods),
		) < 0 {
			best = i
		}
	}
	return fit[best]
}

// loadOn adds up the shares that would be in use of the resources that the Pod asks for.
func (a *attempt) loadOn(s *site) (load float64) {
	for _, r := range a.requests {
		load += float64(s.used[r.name]+r.amount) / float64(s.room[r.name])
	}
	return load
}

func (a *attempt) preferences(fit []*site) []preference {
	var all []preference
	if slices.ContainsFunc(fit, func(s *site) bool { return len(s.node.Spec.Taints) > 0 }) {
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
		if terms, err := nodeaffinity.NewPreferredSchedulingTerms(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution); err == nil {
			all = append(all, preference{2, terms.Score})
		}
	}
	appeal := tally[domain]{}
	weigh := func(sign int64, terms []corev1.WeightedPodAffinityTerm) {
		for _, t := range terms {
			a.countMatches(appeal, sign*int64(t.Weight), termOf(a.pod, t.PodAffinityTerm))
		}
	}
	if affinity.PodAffinity != nil {
		weigh(1, affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if affinity.PodAntiAffinity != nil {
		weigh(-1, affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	return append(all, preference{2, func(node *corev1.Node) int64 { return sumFor(node, appeal) }})
}
