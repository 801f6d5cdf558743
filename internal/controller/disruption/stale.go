package disruption

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// clearStaleTargets resets the DisruptionTarget condition of Pods that were not deleted after all, so that a later
// failure is not blamed on a disruption.
func (c *controller) clearStaleTargets() {
	queue := reconcile.NewQueue(c.rt, "disruption-target", func(ctx context.Context, key reconcile.Key) error {
		pod, now := c.pods.Get(key), c.rt.Clock().Now()
		if pod == nil {
			return nil
		}
		_, err := client.EditStatus(ctx, c.client, pod, func(live *corev1.Pod) bool {
			when, ok := staleAt(live)
			return ok && !when.After(now) && pods.SetCondition(live, corev1.PodCondition{
				Type: corev1.DisruptionTarget, Status: corev1.ConditionFalse,
				ObservedGeneration: live.Generation, LastTransitionTime: metav1.NewTime(now),
			})
		})
		return client.IgnoreNotFound(err)
	})
	c.pods.OnChange(func(old, pod *corev1.Pod) {
		if _, ok := staleAt(old); ok {
			queue.CancelTimer(reconcile.KeyOf(old))
		}
		if when, ok := staleAt(pod); ok {
			queue.AddAt(reconcile.KeyOf(pod), when)
		}
	})
}

// staleAt returns when a Pod's DisruptionTarget condition becomes stale, or false if it never will. pod may be nil.
func staleAt(pod *corev1.Pod) (time.Time, bool) {
	if pod == nil || !pods.IsActive(pod) {
		return time.Time{}, false
	}
	target := pods.Condition(pod, corev1.DisruptionTarget)
	if target == nil || target.Status != corev1.ConditionTrue || target.Reason == corev1.PodReasonTerminationByKubelet {
		return time.Time{}, false
	}
	return target.LastTransitionTime.Add(deletionTimeout), true
}
