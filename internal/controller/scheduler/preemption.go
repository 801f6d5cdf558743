package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// victim is a Pod that preemption may delete.
type victim struct {
	*podInfo
	pod     *corev1.Pod
	started time.Time
	// guarded is set if deleting it would violate a PodDisruptionBudget.
	guarded bool
}

// byImportance puts the Pods of higher priority first, and then those that have run longer.
func byImportance(a, b victim) int {
	if order := cmp.Or(cmp.Compare(b.priority, a.priority), a.started.Compare(b.started)); order != 0 {
		return order
	}
	return cmp.Or(strings.Compare(a.key.Namespace, b.key.Namespace), strings.Compare(a.key.Name, b.key.Name))
}

// eviction is a way to make room on one node.
type eviction struct {
	node *nodeInfo
	// victims is sorted byImportance, and is not empty.
	victims    []victim
	violations int
	// priorities is the sum of the victims' priorities, each shifted to be positive, so that more victims cost more.
	priorities int64
}

// byHarm puts first the eviction that Kubernetes prefers.
func byHarm(a, b eviction) int {
	return cmp.Or(
		cmp.Compare(a.violations, b.violations),
		cmp.Compare(a.victims[0].priority, b.victims[0].priority),
		cmp.Compare(a.priorities, b.priorities),
		cmp.Compare(len(a.victims), len(b.victims)),
		b.victims[0].started.Compare(a.victims[0].started),
	)
}

// preempt looks for Pods of lower priority whose removal would let the Pod fit. It returns its part of the Pod's message.
func (a *attempt) preempt(rejections map[*nodeInfo]*rejection) (message string, madeRoom bool) {
	mayHelp := func(n *nodeInfo) bool {
		return rejections[n] != nil && rejections[n].retryOn&(podLeft|podLeftUnnoticed) != 0
	}
	if ptr.Deref(a.pod.Spec.PreemptionPolicy, "") == corev1.PreemptNever {
		return "not eligible due to preemptionPolicy=Never.", false
	}
	if n := a.nodeCache.nodeInfos[a.nominated]; mayHelp(n) && slices.ContainsFunc(a.outranked(n), victim.isBeingPreempted) {
		return "not eligible due to a terminating pod on the nominated node.", false
	}
	// In a large cluster, Kubernetes stops at a tenth of the nodes, once one of them violates no budget.
	enough, harmless := max(100, len(rejections)/10), false
	var evictions []eviction
	reasons := tally[string]{}
	for _, n := range a.layout.nodes {
		if !mayHelp(n) {
			reasons["Preemption is not helpful for scheduling"]++
			continue
		}
		e, r := a.evictionOn(n)
		if r != nil {
			for _, reason := range r.reasons {
				reasons[reason]++
			}
			continue
		}
		evictions, harmless = append(evictions, e), harmless || e.violations == 0
		if harmless && len(evictions) >= enough {
			break
		}
	}
	if len(evictions) == 0 {
		a.nominated = ""
		return a.unavailable(histogram(reasons)), false
	}
	best := slices.MinFunc(evictions, byHarm)
	a.carryOut(best)
	if a.rt.Release().AtLeast(37) {
		message = fmt.Sprintf("found a potential placement for pod on node %s, preempting %d victims", best.node.name, len(best.victims))
	}
	return message, true
}

// outranked returns the Pods on a node whose priority is lower than the Pod's, sorted byImportance.
func (a *attempt) outranked(n *nodeInfo) (lower []victim) {
	lowest := a.priority
	for priority := range n.priorities {
		lowest = min(lowest, priority)
	}
	if lowest == a.priority {
		return nil
	}
	now := metav1.NewTime(a.rt.Clock().Now())
	for p := range n.pods {
		if pod := a.pods.Get(p.key); p.priority < a.priority && pod != nil && pod.UID == p.uid {
			lower = append(lower, victim{podInfo: p, pod: pod, started: ptr.Deref(pod.Status.StartTime, now).Time})
		}
	}
	slices.SortFunc(lower, byImportance)
	return lower
}

func (v victim) isBeingPreempted() bool {
	target := pods.Condition(v.pod, corev1.DisruptionTarget)
	return v.pod.DeletionTimestamp != nil && target != nil && target.Status == corev1.ConditionTrue &&
		target.Reason == corev1.PodReasonPreemptionByScheduler
}

// evictionOn takes every Pod of lower priority off a node, and then reprieves each that leaves room for the Pod. Those that
// a budget guards go first. It leaves the nodeCache as it found it.
func (a *attempt) evictionOn(n *nodeInfo) (eviction, *rejection) {
	const noVictims = "No preemption victims found for incoming pod"
	lower := a.outranked(n)
	if len(lower) == 0 {
		return eviction{}, reject(noVictims, 0)
	}
	for _, v := range lower {
		a.nodeCache.count(v.podInfo, -1)
	}
	if r := a.filter(n); r != nil {
		a.putBack(lower)
		return eviction{}, r
	}
	a.markGuarded(lower)
	e := eviction{node: n}
	for _, guarded := range [...]bool{true, false} {
		for _, v := range lower {
			if v.guarded != guarded {
				continue
			}
			if a.nodeCache.count(v.podInfo, 1); a.filter(n) == nil {
				continue
			}
			a.nodeCache.count(v.podInfo, -1)
			e.victims = append(e.victims, v)
			e.priorities += int64(v.priority) - math.MinInt32
			if guarded {
				e.violations++
			}
		}
	}
	a.putBack(e.victims)
	if len(e.victims) == 0 {
		return e, reject(noVictims, 0)
	}
	slices.SortFunc(e.victims, byImportance)
	return e, nil
}

func (a *attempt) putBack(victims []victim) {
	for _, v := range victims {
		a.nodeCache.count(v.podInfo, 1)
	}
}

// markGuarded spends each budget's allowed disruptions on the victims in order, and marks those that are left over.
func (a *attempt) markGuarded(victims []victim) {
	budgetsOf := map[*podGroup][]*policyv1.PodDisruptionBudget{}
	spent := map[reconcile.Key]int32{}
	for i, v := range victims {
		budgets, known := budgetsOf[v.group]
		if !known && len(v.group.labels) > 0 {
			budgets = slices.DeleteFunc(a.budgets.In(v.key.Namespace), func(budget *policyv1.PodDisruptionBudget) bool {
				// Unlike an eviction, preemption takes an empty selector to match nothing.
				selector := pods.Selector(budget.Spec.Selector)
				return selector.Empty() || !selector.Matches(v.group.labels)
			})
			budgetsOf[v.group] = budgets
		}
		for _, budget := range budgets {
			if _, counted := budget.Status.DisruptedPods[v.key.Name]; !counted {
				key := reconcile.KeyOf(budget)
				spent[key]++
				victims[i].guarded = victims[i].guarded || spent[key] > budget.Status.DisruptionsAllowed
			}
		}
	}
}

// carryOut nominates the Pod, and lists the writes that remove the victims. Pods of lower priority lose their nomination to
// the node, so that they look for another.
func (a *attempt) carryOut(e eviction) {
	a.nominated = e.node.name
	for _, v := range e.victims {
		// From 1.36, a Pod that is still waiting to be bound goes back to the queue, and is not deleted.
		requeued := a.binding[v.key] != nil && a.rt.Release().AtLeast(36)
		a.writes = append(a.writes, func(ctx context.Context) error { return a.evict(ctx, v.pod, requeued) })
	}
	for _, pod := range a.nominatedTo(e.node) {
		if corev1helpers.PodPriority(pod) < a.priority {
			a.writes = append(a.writes, func(ctx context.Context) error { return a.nominate(ctx, pod, "") })
		}
	}
}

func (a *attempt) evict(ctx context.Context, pod *corev1.Pod, requeued bool) error {
	if pod.DeletionTimestamp != nil {
		return nil
	}
	var err error
	if requeued {
		err = a.requeue(ctx, pod)
	} else {
		err = a.deleteVictim(ctx, pod)
	}
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	a.events.Report(ctx, reconcile.Report{
		Regarding: reconcile.Involved(pod), Related: reconcile.Involved(a.pod),
		Type: corev1.EventTypeNormal, Reason: "Preempted", Action: "Preempting",
		Note: fmt.Sprintf("Preempted by pod %s on node %s", a.pod.UID, a.nominated),
	})
	return nil
}

func (s *scheduler) deleteVictim(ctx context.Context, pod *corev1.Pod) error {
	_, err := client.EditStatus(ctx, s.client, pod, func(live *corev1.Pod) bool {
		return pods.SetCondition(live, corev1.PodCondition{
			Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: corev1.PodReasonPreemptionByScheduler,
			Message:            corev1.DefaultSchedulerName + ": preempting to accommodate a higher priority pod",
			LastTransitionTime: metav1.NewTime(s.rt.Clock().Now()), ObservedGeneration: live.Generation,
		})
	})
	if err != nil {
		return err
	}
	return client.Delete(ctx, s.client, pod, metav1.DeleteOptions{})
}

// requeue takes back the room of a Pod that is waiting to be bound.
func (s *scheduler) requeue(ctx context.Context, pod *corev1.Pod) error {
	s.mu.Lock()
	s.abandonBinding(reconcile.KeyOf(pod))
	s.queue.add(pod)
	s.mu.Unlock()
	return s.nominate(ctx, pod, "")
}
