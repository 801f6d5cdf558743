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

// attempt is one try at placing a Pod. It writes nothing.
type attempt struct {
	*scheduler
	pod *corev1.Pod
	demand
	nodeAffinity nodeaffinity.RequiredNodeAffinity
	storage      storage
	spreads      []spread
	company      company

	// chosen names the node. If it is empty, refusal says why.
	chosen, refusal string
	hopes           change
	couldPreempt    bool
}

// objection is why a Pod cannot go on a node. It has no reasons if the Pod can.
type objection struct {
	reasons []string
	// hope is what might lift it, besides a change to the nodes.
	hope change
}

func object(reason string, hope change) objection { return objection{[]string{reason}, hope} }

func (s *scheduler) newAttempt(pod *corev1.Pod) *attempt {
	return &attempt{scheduler: s, pod: pod, demand: demandOf(pod), nodeAffinity: nodeaffinity.GetRequiredNodeAffinity(pod)}
}

// choose prefers the site that the Pod had reserved, if any.
func (a *attempt) choose(reserved *site) {
	if len(a.ledger.present) == 0 {
		a.refusal = "no nodes available to schedule pods"
		return
	}
	if problem := a.readStorage(); problem != "" {
		// The last two words are Kubernetes' own.
		a.hopes, a.refusal = storageChanged, fmt.Sprintf("0/%d nodes are available: %s. not found", len(a.ledger.present), problem)
		return
	}
	a.spreads, a.company = a.spreadsOf(corev1.DoNotSchedule), a.readCompany()
	candidates := a.candidates()
	reasons, evictable := tally[string]{}, 0
	reasons.add("node(s) didn't satisfy plugin(s) [NodeAffinity]", int64(len(a.ledger.present)-len(candidates)))
	fit := make([]*site, 0, len(candidates))
	for _, s := range candidates {
		o := a.objectionTo(s)
		if len(o.reasons) == 0 {
			fit = append(fit, s)
			continue
		}
		for _, reason := range o.reasons {
			reasons[reason]++
		}
		if a.hopes |= o.hope; o.hope&podLeft != 0 {
			evictable++
			a.couldPreempt = a.couldPreempt || a.outranksAnyOn(s)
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
	a.chosen, a.hopes = best.name, storageChanged
	a.storage.plan(best.node)
}

// candidates narrows the nodes to those that the Pod names, as a DaemonSet's Pod does.
func (a *attempt) candidates() []*site {
	affinity := a.pod.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return a.ledger.present
	}
	var named []*site
	for _, term := range affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		i := slices.IndexFunc(term.MatchFields, func(r corev1.NodeSelectorRequirement) bool {
			return r.Key == metav1.ObjectNameField && r.Operator == corev1.NodeSelectorOpIn
		})
		if i < 0 {
			return a.ledger.present
		}
		for _, name := range term.MatchFields[i].Values {
			if s := a.ledger.sites[name]; s != nil && s.node != nil && !slices.Contains(named, s) {
				named = append(named, s)
			}
		}
	}
	return named
}

// objectionTo returns the first objection, in the order in which Kubernetes looks for them.
func (a *attempt) objectionTo(s *site) objection {
	switch node := s.node; {
	case node.Spec.Unschedulable && nodes.Toleration(a.pod, &corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}) == nil:
		return object("node(s) were unschedulable", 0)
	case a.isRepelledBy(node):
		return object("node(s) had untolerated taint(s)", 0)
	case !a.selects(node):
		return object("node(s) didn't match Pod's node affinity/selector", 0)
	case slices.ContainsFunc(a.ports, s.hasTaken):
		return object("node(s) didn't have free ports for the requested pod ports", podLeft)
	}
	for _, check := range [...]func(*attempt, *site) objection{(*attempt).lackOfRoom, (*attempt).volumeConflict, (*attempt).skew, (*attempt).wrongCompany} {
		if o := check(a, s); len(o.reasons) > 0 {
			return o
		}
	}
	return objection{}
}

func (a *attempt) selects(node *corev1.Node) bool {
	matches, _ := a.nodeAffinity.Match(node) // A term that does not parse matches nothing.
	return matches
}

func (a *attempt) isRepelledBy(node *corev1.Node) bool {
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

func (s *site) hasTaken(wanted hostPort) bool {
	for taken := range s.ports {
		if taken.port == wanted.port && taken.protocol == wanted.protocol && (taken.address == wanted.address || taken.address == "" || wanted.address == "") {
			return true
		}
	}
	return false
}

func (a *attempt) lackOfRoom(s *site) objection {
	o := objection{hope: podLeft}
	if s.pods >= s.room[corev1.ResourcePods] {
		o.reasons = append(o.reasons, "Too many pods")
	}
	for _, r := range a.requests {
		if r.amount > s.room[r.name]-s.used[r.name] {
			o.reasons = append(o.reasons, "Insufficient "+string(r.name))
		}
		if r.amount > s.room[r.name] {
			o.hope = 0
		}
	}
	return o
}

func (a *attempt) mayPreempt() bool {
	return ptr.Deref(a.pod.Spec.PreemptionPolicy, "") != corev1.PreemptNever
}

func (a *attempt) outranksAnyOn(s *site) bool {
	for priority := range s.priorities {
		if priority < a.priority {
			return a.mayPreempt()
		}
	}
	return false
}

// explain words the refusal as Kubernetes does. evictable counts the nodes on which other Pods are
// in the way.
func (a *attempt) explain(problem string, evictable int) {
	nodes := len(a.ledger.present)
	outlook := tally[string]{}
	outlook.add("No preemption victims found for incoming pod", int64(evictable))
	outlook.add("Preemption is not helpful for scheduling", int64(nodes-evictable))
	preemption := fmt.Sprintf("0/%d nodes are available: %s.", nodes, histogram(outlook))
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
