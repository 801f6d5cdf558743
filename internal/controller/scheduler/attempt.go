package scheduler

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/nodes"
)

// attempt is one scheduling cycle for one Pod. It writes nothing to the cluster.
type attempt struct {
	*scheduler
	pod *corev1.Pod
	demand
	nodeAffinity nodeaffinity.RequiredNodeAffinity
	storage      storage
	spreads      []spread
	podAffinity  podAffinity

	// chosen is the name of the selected node. If it is empty, refusal says why.
	chosen, refusal string
	retryOn         change
	couldPreempt    bool
}

// filterResult says why a Pod cannot go on a node. It has no reasons if the Pod can.
type filterResult struct {
	reasons []string
	// retryOn has the changes that might make the node fit, besides a change to the nodes.
	retryOn change
}

func reject(reason string, retryOn change) filterResult {
	return filterResult{[]string{reason}, retryOn}
}

func (s *scheduler) newAttempt(pod *corev1.Pod) *attempt {
	return &attempt{scheduler: s, pod: pod, demand: demandOf(pod), nodeAffinity: nodeaffinity.GetRequiredNodeAffinity(pod)}
}

// choose filters and scores the nodes. It prefers the node that the Pod had reserved, if any.
func (a *attempt) choose(reserved *nodeInfo) {
	if len(a.nodeCache.present) == 0 {
		a.refusal = "no nodes available to schedule pods"
		return
	}
	if problem := a.readStorage(); problem != "" {
		// The last two words are Kubernetes' own.
		a.retryOn, a.refusal = storageChanged, fmt.Sprintf("0/%d nodes are available: %s. not found", len(a.nodeCache.present), problem)
		return
	}
	a.spreads, a.podAffinity = a.spreadsOf(corev1.DoNotSchedule), a.readPodAffinity()
	candidates := a.candidates()
	reasons, evictable := tally[string]{}, 0
	reasons.add("node(s) didn't satisfy plugin(s) [NodeAffinity]", int64(len(a.nodeCache.present)-len(candidates)))
	fit := make([]*nodeInfo, 0, len(candidates))
	for _, n := range candidates {
		o := a.filter(n)
		if len(o.reasons) == 0 {
			fit = append(fit, n)
			continue
		}
		for _, reason := range o.reasons {
			reasons[reason]++
		}
		a.retryOn |= o.retryOn
		if o.retryOn&podLeft != 0 {
			evictable++
			a.couldPreempt = a.couldPreempt || a.outranksAnyOn(n)
		}
	}
	if len(fit) == 0 {
		a.explain(histogram(reasons), evictable)
		return
	}
	best := reserved
	if !slices.Contains(fit, reserved) {
		best = a.best(fit)
	}
	a.chosen, a.retryOn = best.name, storageChanged
	a.storage.plan(best.node)
}

// candidates narrows the nodes to those that the Pod names, as a DaemonSet's Pod does.
func (a *attempt) candidates() []*nodeInfo {
	affinity := a.pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return a.nodeCache.present
	}
	var named []*nodeInfo
	for _, term := range affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		i := slices.IndexFunc(term.MatchFields, func(r corev1.NodeSelectorRequirement) bool {
			return r.Key == metav1.ObjectNameField && r.Operator == corev1.NodeSelectorOpIn
		})
		if i < 0 {
			return a.nodeCache.present
		}
		for _, name := range term.MatchFields[i].Values {
			if n := a.nodeCache.nodeInfos[name]; n != nil && n.node != nil && !slices.Contains(named, n) {
				named = append(named, n)
			}
		}
	}
	return named
}

// filter returns the result of the first filter that fails, in Kubernetes' order.
func (a *attempt) filter(n *nodeInfo) filterResult {
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	switch node := n.node; {
	case node.Spec.Unschedulable && nodes.Toleration(a.pod, &cordon) == nil:
		return reject("node(s) were unschedulable", 0)
	case a.hasUntoleratedTaint(node):
		return reject("node(s) had untolerated taint(s)", 0)
	case !a.selects(node):
		return reject("node(s) didn't match Pod's node affinity/selector", 0)
	case slices.ContainsFunc(a.ports, n.portInUse):
		return reject("node(s) didn't have free ports for the requested pod ports", podLeft)
	}
	filters := [...]func(*attempt, *nodeInfo) filterResult{
		(*attempt).filterResources, (*attempt).filterVolumes, (*attempt).filterSpread, (*attempt).filterPodAffinity,
	}
	for _, check := range filters {
		if o := check(a, n); len(o.reasons) > 0 {
			return o
		}
	}
	return filterResult{}
}

func (a *attempt) selects(node *corev1.Node) bool {
	matches, _ := a.nodeAffinity.Match(node) // A term that does not parse matches nothing.
	return matches
}

func (a *attempt) hasUntoleratedTaint(node *corev1.Node) bool {
	return a.untolerated(node, corev1.TaintEffectNoSchedule)+a.untolerated(node, corev1.TaintEffectNoExecute) > 0
}

func (a *attempt) untolerated(node *corev1.Node, effect corev1.TaintEffect) (count int64) {
	for i := range node.Spec.Taints {
		if taint := &node.Spec.Taints[i]; taint.Effect == effect && nodes.Toleration(a.pod, taint) == nil {
			count++
		}
	}
	return count
}

func (n *nodeInfo) portInUse(wanted nodes.HostPort) bool {
	for taken := range n.ports {
		if wanted.Conflicts(taken) {
			return true
		}
	}
	return false
}

func (a *attempt) filterResources(n *nodeInfo) filterResult {
	o := filterResult{retryOn: podLeft}
	if n.pods >= n.allocatable[corev1.ResourcePods] {
		o.reasons = append(o.reasons, "Too many pods")
	}
	for _, r := range a.requests {
		if r.Amount > n.allocatable[r.Name]-n.used[r.Name] {
			o.reasons = append(o.reasons, "Insufficient "+string(r.Name))
		}
		if r.Amount > n.allocatable[r.Name] {
			o.retryOn = 0
		}
	}
	return o
}

func (a *attempt) mayPreempt() bool {
	return ptr.Deref(a.pod.Spec.PreemptionPolicy, "") != corev1.PreemptNever
}

func (a *attempt) outranksAnyOn(n *nodeInfo) bool {
	for priority := range n.priorities {
		if priority < a.priority {
			return a.mayPreempt()
		}
	}
	return false
}

// explain sets the refusal message, in Kubernetes' words. evictable counts the nodes on which other Pods are in the
// way.
func (a *attempt) explain(problem string, evictable int) {
	nodes := len(a.nodeCache.present)
	preemptionReasons := tally[string]{}
	preemptionReasons.add("No preemption victims found for incoming pod", int64(evictable))
	preemptionReasons.add("Preemption is not helpful for scheduling", int64(nodes-evictable))
	preemption := fmt.Sprintf("0/%d nodes are available: %s.", nodes, histogram(preemptionReasons))
	if !a.mayPreempt() {
		preemption = "not eligible due to preemptionPolicy=Never."
	} else if a.couldPreempt {
		preemption = "not done by Kinship."
	}
	a.refusal = fmt.Sprintf("0/%d nodes are available: %s. no new claims to deallocate, preemption: %s", nodes, problem, preemption)
}

func histogram(reasons tally[string]) string {
	parts := make([]string, 0, len(reasons))
	for reason, count := range reasons {
		parts = append(parts, fmt.Sprintf("%d %s", count, reason))
	}
	slices.Sort(parts)
	return strings.Join(parts, ", ")
}
