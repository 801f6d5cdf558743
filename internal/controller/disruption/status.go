package disruption

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

func (c *controller) updateStatus(ctx context.Context, stored *policyv1.PodDisruptionBudget) error {
	budget, selector := stored.DeepCopy(), pods.Selector(stored.Spec.Selector)
	covered := slices.DeleteFunc(c.pods.In(budget.Namespace), func(pod *corev1.Pod) bool { return !selector.Matches(labels.Set(pod.Labels)) })
	if len(covered) == 0 {
		c.events.Normal(ctx, budget, "NoPods", "No matching pods found")
	}
	status := &budget.Status
	status.DisruptionsAllowed = 0
	condition := metav1.Condition{
		Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionFalse, Reason: policyv1.InsufficientPodsReason,
		LastTransitionTime: metav1.NewTime(c.rt.Clock().Now()),
	}
	if expected, desired, err := c.expectedPods(ctx, budget, covered); err != nil {
		// A PDB that cannot be computed allows no disruptions.
		c.events.Warning(ctx, budget, "CalculateExpectedPodCountFailed", "Failed to calculate the number of expected pods: %v", err)
		condition.Reason, condition.Message = policyv1.SyncFailedReason, err.Error()
	} else {
		status.ObservedGeneration, status.ExpectedPods, status.DesiredHealthy = budget.Generation, int32(expected), int32(desired)
		status.CurrentHealthy, status.DisruptedPods = c.countHealthy(ctx, budget, covered)
		if spare := status.CurrentHealthy - status.DesiredHealthy; expected > 0 && spare > 0 {
			status.DisruptionsAllowed, condition.Status, condition.Reason = spare, metav1.ConditionTrue, policyv1.SufficientPodsReason
		}
	}
	condition.ObservedGeneration = status.ObservedGeneration
	meta.SetStatusCondition(&status.Conditions, condition)
	if equality.Semantic.DeepEqual(status, &stored.Status) {
		return nil
	}
	// A concurrent eviction makes this update conflict, so that the same allowance is not granted twice.
	if _, err := client.UpdateStatus(ctx, c.client, budget); err != nil {
		return fmt.Errorf("update status: %w", err)
	}
	return nil
}

// expectedPods returns how many Pods there should be, and how many of them must be healthy.
func (c *controller) expectedPods(
	ctx context.Context, budget *policyv1.PodDisruptionBudget, covered []*corev1.Pod,
) (expected, desired int, err error) {
	share := budget.Spec.MaxUnavailable
	if share == nil {
		share = budget.Spec.MinAvailable
		if share == nil {
			return 0, 0, nil
		}
		if share.Type == intstr.Int {
			return len(covered), share.IntValue(), nil
		}
	}
	if expected, err = c.totalScale(ctx, budget, covered); err != nil {
		return 0, 0, err
	}
	desired, err = intstr.GetScaledValueFromIntOrPercent(share, expected, true)
	if budget.Spec.MaxUnavailable != nil {
		desired = max(0, expected-desired)
	}
	return expected, desired, err
}

// countHealthy counts the ready Pods. It leaves out those whose eviction was granted but has not happened yet, and
// returns them as the new disruptedPods.
func (c *controller) countHealthy(
	ctx context.Context, budget *policyv1.PodDisruptionBudget, covered []*corev1.Pod,
) (int32, map[string]metav1.Time) {
	healthy, disrupted := int32(0), map[string]metav1.Time{}
	for _, pod := range covered {
		if pod.DeletionTimestamp != nil {
			continue
		}
		if granted, ok := budget.Status.DisruptedPods[pod.Name]; ok && !c.isReplacement(budget, pod) {
			if expiry := granted.Add(deletionTimeout); expiry.After(c.rt.Clock().Now()) {
				disrupted[pod.Name] = granted
				c.queue.AddAt(reconcile.KeyOf(budget), expiry)
				continue
			}
			c.events.Warning(ctx, pod, "NotDeleted", "Pod was expected by PDB %s/%s to be deleted but it wasn't", budget.Namespace, budget.Name)
		}
		if pods.IsReady(pod) {
			healthy++
		}
	}
	return healthy, disrupted
}
