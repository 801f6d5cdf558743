package scheduler

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/pods"
)

// spread is a topology spread constraint, with the Pods that it counts in each eligible domain.
type spread struct {
	topologyKey string
	counts      map[string]int64
	// limit is the most Pods that a domain may already hold for this Pod to join it.
	limit int64
	// most is the number of Pods in the fullest domain.
	most int64
}

func (a *attempt) spreadsOf(action corev1.UnsatisfiableConstraintAction) []spread {
	constraints := slices.DeleteFunc(slices.Clone(a.pod.Spec.TopologySpreadConstraints), func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable != action
	})
	var spreads []spread
	for _, c := range constraints {
		spreads = append(spreads, a.spreadOf(c, constraints))
	}
	return spreads
}

func (a *attempt) spreadOf(c corev1.TopologySpreadConstraint, all []corev1.TopologySpreadConstraint) spread {
	selector := pods.Selector(c.LabelSelector)
	perNode := tally[*nodeInfo]{}
	for _, g := range a.nodeCache.groups[a.pod.Namespace] {
		if !g.terminating && !selector.Empty() && selector.Matches(g.labels) {
			for n, count := range g.nodeInfos {
				perNode[n] += count
			}
		}
	}
	result := spread{topologyKey: c.TopologyKey, counts: map[string]int64{}, limit: int64(c.MaxSkew)}
	for _, n := range a.nodeCache.present {
		if a.isEligible(n.node, c, all) {
			value := n.node.Labels[c.TopologyKey]
			result.counts[value] += perNode[n]
			result.most = max(result.most, result.counts[value])
		}
	}
	if len(result.counts) >= int(max(ptr.Deref(c.MinDomains, 1), 1)) {
		result.limit += slices.Min(slices.Collect(maps.Values(result.counts)))
	}
	if selector.Matches(labels.Set(a.pod.Labels)) {
		result.limit--
	}
	return result
}

// isEligible reports whether a node counts for one of a Pod's constraints.
func (a *attempt) isEligible(node *corev1.Node, c corev1.TopologySpreadConstraint, all []corev1.TopologySpreadConstraint) bool {
	const honour = corev1.NodeInclusionPolicyHonor
	return !slices.ContainsFunc(all, func(c corev1.TopologySpreadConstraint) bool { return !labels.Set(node.Labels).Has(c.TopologyKey) }) &&
		(ptr.Deref(c.NodeAffinityPolicy, honour) != honour || a.selects(node)) &&
		(ptr.Deref(c.NodeTaintsPolicy, "") != honour || !a.hasUntoleratedTaint(node))
}

func (a *attempt) filterSpread(n *nodeInfo) filterResult {
	for _, spread := range a.spreads {
		switch value, labelled := n.node.Labels[spread.topologyKey]; {
		case !labelled:
			return reject("node(s) didn't match pod topology spread constraints (missing required label)", 0)
		case spread.counts[value] > spread.limit:
			return reject("node(s) didn't match pod topology spread constraints", podLeft|podsMoved)
		}
	}
	return filterResult{}
}
