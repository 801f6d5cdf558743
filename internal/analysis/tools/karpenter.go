package tools

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/finalizers"
	"kinship.dev/kinship/internal/kube/nodes"
	"kinship.dev/kinship/internal/kube/pods"
)

// This file follows pkg/controllers/node/termination and pkg/controllers/nodeclaim/lifecycle in kubernetes-sigs/karpenter,
// and pkg/controllers/nodeclass in aws/karpenter-provider-aws. A NodePool owns its NodeClaims, and a NodeClaim its Node.

var nodeClaim = schema.GroupKind{Group: "karpenter.sh", Kind: "NodeClaim"}

const doNotDisrupt = "karpenter.sh/do-not-disrupt"

func karpenter() Tool {
	row := func(domain string, kind schema.GroupKind, waits finalizers.Wait, cleanup cleaner) Finalizer {
		rule := finalizers.Rule{Name: domain + "/termination", Kind: kind, Remover: "Karpenter", Waits: waits}
		return Finalizer{Rule: rule, Programs: []string{"karpenter"}, Cleanup: cleanup}
	}
	nodeClass := schema.GroupKind{Group: "karpenter.k8s.aws", Kind: "EC2NodeClass"}
	return Tool{
		Finalizers: []Finalizer{
			row(nodeClaim.Group, snapshot.For[*corev1.Node](), "the node to be drained", (*Set).drainCleanup),
			row(nodeClaim.Group, nodeClaim, "its Node and its instance to be deleted", (*Set).nodeClaimCleanup),
			row(nodeClass.Group, nodeClass, "the NodeClaims that use it to be deleted", (*Set).nodeClassCleanup),
		},
		Fields: map[schema.GroupKind]string{
			nodeClaim: "spec.terminationGracePeriod spec.nodeClassRef.name status.nodeName",

			snapshot.For[*policyv1.PodDisruptionBudget](): "",
		},
	}
}

func (s *Set) nodeClassCleanup(class *snapshot.Object, _ string) Cleanup {
	c := Cleanup{Unseen: []*snapshot.Gap{s.snap.Unseen(nodeClaim, "")}}
	c.await(s.naming(nodeClaim, "", class.Name, "spec", "nodeClassRef", "name"), Wait{
		Reason: "uses the class", Remedy: "Point its NodePool at another class, so that Karpenter replaces the node.",
	})
	return c
}

type nodeClaimBody struct {
	Spec   struct{ TerminationGracePeriod string }
	Status struct{ NodeName string }
}

func (s *Set) nodeClaimCleanup(claim *snapshot.Object, _ string) Cleanup {
	var body nodeClaimBody
	claim.Decode(&body)
	c := Cleanup{
		AwaitsDeleted: true, Destroys: &Loss{What: "its cloud instance, with any local disks"},
		Skipping: "Its cloud instance may keep running, and costing money.",
	}
	c.Deletes, c.Unseen = s.resolve(claim, reference{Kind: "Node", Name: body.Status.NodeName})
	return c
}

// drainCleanup is the cleanup of a Node. Karpenter does not wait for a Pod that is slow to terminate, so evicted Pods hold nothing.
func (s *Set) drainCleanup(node *snapshot.Object, _ string) Cleanup {
	c := Cleanup{
		AtOnce:   s.naming(nodeClaim, "", node.Name, "status", "nodeName"),
		Unseen:   []*snapshot.Gap{s.snap.Unseen(snapshot.For[*corev1.Pod](), ""), s.snap.Unseen(nodeClaim, "")},
		Skipping: "The node is not drained: its Pods are removed without regard to their disruption budgets.",
	}
	var claim nodeClaimBody
	if len(c.AtOnce) > 0 {
		c.AtOnce[0].Decode(&claim)
	} else if !s.snap.Sees(nodeClaim, "") {
		c.Destroys = &Loss{What: "its cloud instance, through a NodeClaim that was not seen"}
	}
	c.AtOnce = slices.Clone(c.AtOnce)
	limit := claim.Spec.TerminationGracePeriod
	taint := &corev1.Taint{Key: "karpenter.sh/disrupted", Effect: corev1.TaintEffectNoSchedule}
	for _, obj := range s.podsOn(node.Name) {
		pod, ok := snapshot.As[*corev1.Pod](obj)
		isMirror := slices.ContainsFunc(obj.Owners, func(ref metav1.OwnerReference) bool { return ref.UID == node.UID })
		if !ok || obj.Terminating || pods.IsFinished(pod) || isMirror || nodes.Toleration(pod, taint) != nil {
			continue
		}
		wait, lasts := s.evictionBlock(obj, pod)
		if limit != "" {
			wait.Evidence, lasts = "Karpenter deletes it anyway within the NodeClaim's terminationGracePeriod, "+limit, false
		}
		// What ends by itself explains a drain that is under way, but does not change where a new one ends.
		if wait.Object != nil && (lasts || node.Terminating) {
			c.Waits = append(c.Waits, wait)
		} else {
			c.AtOnce = append(c.AtOnce, obj)
		}
		for _, attachment := range s.AttachmentsOf(obj) {
			if limit == "" && len(attachment.Pods) == 1 {
				c.Waits = append(c.Waits, Wait{Object: attachment.Object, Reason: "attaches a volume to the node", Passing: true})
			}
		}
	}
	for _, obj := range s.naming(attachmentKind, "", node.Name, "spec", "nodeName") {
		if obj.Terminating && (limit == "" || node.Terminating) {
			c.Waits = append(c.Waits, Wait{Object: obj, Reason: "attaches a volume to the node"})
		}
	}
	return c
}

// evictionBlock returns a wait for a Pod that cannot be evicted now, else the zero value. lasts means that time alone will not change that.
func (s *Set) evictionBlock(obj *snapshot.Object, pod *corev1.Pod) (wait Wait, lasts bool) {
	value := obj.Annotations[doNotDisrupt]
	period, _ := time.ParseDuration(value) // Karpenter ignores a value that is neither true nor a duration.
	if started := pod.Status.StartTime; value == "true" || period > 0 && (started == nil || s.snap.Time().Sub(started.Time) < period) {
		return Wait{
			Object: obj, Reason: "has the annotation " + doNotDisrupt,
			Remedy: "Remove the annotation once the Pod may be stopped, so that Karpenter evicts it.", Evicts: true,
		}, value == "true"
	}
	for _, budget := range s.exhaustedBudgets(obj.Namespace) {
		if pod.Status.Phase == corev1.PodRunning && budget.selector.Matches(labels.Set(obj.Labels)) {
			return Wait{
				Object: obj, Reason: "cannot be evicted, since PodDisruptionBudget " + budget.name + " allows no disruption",
				Remedy: "Add a healthy replica, or relax the budget, so that Karpenter evicts the Pod.", Evicts: true,
			}, budget.allHealthy
		}
	}
	return Wait{}, false
}

// exhaustedBudget is a PodDisruptionBudget that allows no disruption.
type exhaustedBudget struct {
	name       string
	selector   labels.Selector
	allHealthy bool
}

func (s *Set) exhaustedBudgets(namespace string) []exhaustedBudget {
	type budgetsIn string
	return cached(s, budgetsIn(namespace), func() (budgets []exhaustedBudget) {
		for _, obj := range s.snap.In(snapshot.For[*policyv1.PodDisruptionBudget](), namespace) {
			var budget policyv1.PodDisruptionBudget
			obj.Decode(&budget)
			selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
			if status := budget.Status; err == nil && status.DisruptionsAllowed == 0 {
				budgets = append(budgets, exhaustedBudget{obj.Name, selector, status.CurrentHealthy >= status.ExpectedPods})
			}
		}
		return budgets
	})
}
