package scheduler

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"kinship.dev/kinship/internal/kube/nodes"
)

func (a *attempt) nodeUnschedulable() (hooks, *rejection) {
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	if !a.layout.anyCordoned || nodes.Toleration(a.pod, &cordon) != nil {
		return hooks{}, nil
	}
	return hooks{filter: func(n *nodeInfo) *rejection {
		return rejectIf(n.node.Spec.Unschedulable, "node(s) were unschedulable", 0)
	}}, nil
}

func (a *attempt) taintToleration() (hooks, *rejection) {
	if !a.layout.anyTainted {
		return hooks{}, nil
	}
	return hooks{
		filter: func(n *nodeInfo) *rejection {
			return rejectIf(isRepelled(a.pod, n.node), "node(s) had untolerated taint(s)", 0)
		},
		score: func(fit []*nodeInfo, scores []int64) {
			for i, n := range fit {
				scores[i] = untolerated(a.pod, n.node, corev1.TaintEffectPreferNoSchedule)
			}
			normalize(scores)
			for i := range scores {
				scores[i] = maxScore - scores[i]
			}
		},
	}, nil
}

func isRepelled(pod *corev1.Pod, node *corev1.Node) bool {
	return untolerated(pod, node, corev1.TaintEffectNoSchedule)+untolerated(pod, node, corev1.TaintEffectNoExecute) > 0
}

func untolerated(pod *corev1.Pod, node *corev1.Node, effect corev1.TaintEffect) (count int64) {
	for i := range node.Spec.Taints {
		if taint := &node.Spec.Taints[i]; taint.Effect == effect && nodes.Toleration(pod, taint) == nil {
			count++
		}
	}
	return count
}

func nodeAffinityOf(pod *corev1.Pod) corev1.NodeAffinity {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return corev1.NodeAffinity{}
	}
	return *pod.Spec.Affinity.NodeAffinity
}

func (a *attempt) nodeAffinity() (h hooks, _ *rejection) {
	affinity := nodeAffinityOf(a.pod)
	required := affinity.RequiredDuringSchedulingIgnoredDuringExecution
	names, limited := namedNodes(required)
	if limited {
		if len(names) == 0 {
			return h, reject("pod affinity terms conflict", 0)
		}
		a.candidates = nil
		for _, name := range names {
			if n := a.nodeCache.nodeInfos[name]; n != nil && n.node != nil {
				a.candidates = append(a.candidates, n)
			}
		}
	}
	if required != nil || len(a.pod.Spec.NodeSelector) > 0 {
		selects := func(n *nodeInfo) bool { return a.selects(n.node) }
		if !limited {
			selects = a.layout.selection.remember(a.pod.Spec.NodeSelector, required, len(a.layout.nodes), selects)
		}
		unselected := reject("node(s) didn't match Pod's node affinity/selector", 0)
		h.filter = func(n *nodeInfo) *rejection {
			if selects(n) {
				return nil
			}
			return unselected
		}
	}
	if preferred := affinity.PreferredDuringSchedulingIgnoredDuringExecution; len(preferred) > 0 {
		h.score = func(fit []*nodeInfo, scores []int64) {
			terms, err := nodeaffinity.NewPreferredSchedulingTerms(preferred)
			if err != nil {
				return
			}
			for i, n := range fit {
				scores[i] = terms.Score(n.node)
			}
			normalize(scores)
		}
	}
	return h, nil
}

func (a *attempt) selects(node *corev1.Node) bool {
	matches, _ := a.requiredAffinity.Match(node) // A term that does not parse matches nothing.
	return matches
}

// nodeSelection remembers which nodes a node selector and a required node affinity allow, since Pods that follow each other mostly
// have the same ones.
type nodeSelection struct {
	labels   map[string]string
	affinity string
	// verdicts is by the node's position.
	verdicts []struct{ known, allowed bool }
}

// remember returns a function that asks selects about each node only once, for as long as Pods have the same rules.
func (s *nodeSelection) remember(
	labels map[string]string, required *corev1.NodeSelector, nodeCount int, selects func(*nodeInfo) bool,
) func(*nodeInfo) bool {
	var affinity string
	if required != nil {
		affinity = encoded(required)
	}
	if affinity != s.affinity || !maps.Equal(labels, s.labels) {
		s.labels, s.affinity = labels, affinity
		zeros(&s.verdicts, nodeCount)
	}
	return func(n *nodeInfo) bool {
		verdict := &s.verdicts[n.position]
		if !verdict.known {
			verdict.known, verdict.allowed = true, selects(n)
		}
		return verdict.allowed
	}
}

// namedNodes returns the nodes that a selector allows, if each of its terms names one, as a DaemonSet's Pod does.
func namedNodes(selector *corev1.NodeSelector) (names []string, limited bool) {
	if selector == nil || len(selector.NodeSelectorTerms) == 0 {
		return nil, false
	}
	for _, term := range selector.NodeSelectorTerms {
		var named []string
		for _, r := range term.MatchFields {
			if r.Key == metav1.ObjectNameField && r.Operator == corev1.NodeSelectorOpIn {
				named = append(named, r.Values...) // Each has one value.
			}
		}
		if len(named) == 0 {
			return nil, false
		}
		if named = slices.Compact(named); len(named) == 1 {
			names = append(names, named[0])
		}
	}
	slices.Sort(names)
	return slices.Compact(names), true
}

func (a *attempt) nodePorts() (hooks, *rejection) {
	if len(a.ports) == 0 {
		return hooks{}, nil
	}
	return hooks{filter: func(n *nodeInfo) *rejection {
		for taken := range n.ports {
			if slices.ContainsFunc(a.ports, taken.Conflicts) {
				return reject("node(s) didn't have free ports for the requested pod ports", podLeft)
			}
		}
		return nil
	}}, nil
}
