package nodelifecycle

import (
	"context"
	"math"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/nodes"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

const evictionReason = "DeletionByTaintManager"

func wasEvicted(pod *corev1.Pod) bool {
	target := pods.Condition(pod, corev1.DisruptionTarget)
	return target != nil && target.Reason == evictionReason
}

// taintTimes records when each Pod that is due for eviction was first seen under a taint. As in Kubernetes,
// tolerationSeconds counts from then, not from the taint's timeAdded.
type taintTimes struct {
	mu    sync.Mutex
	times map[types.UID]time.Time
}

func (s *taintTimes) first(pod types.UID, now time.Time) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.times == nil {
		s.times = map[types.UID]time.Time{}
	}
	if _, seen := s.times[pod]; !seen {
		s.times[pod] = now
	}
	return s.times[pod]
}

func (s *taintTimes) drop(pod types.UID) (had bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, had = s.times[pod]
	delete(s.times, pod)
	return had
}

// evictingTaints returns a node's NoExecute taints, without their times so that they compare.
func evictingTaints(node *corev1.Node) []corev1.Taint {
	var taints []corev1.Taint
	for _, taint := range node.Spec.Taints {
		if taint.Effect == corev1.TaintEffectNoExecute {
			taint.TimeAdded = nil
			taints = append(taints, taint)
		}
	}
	return taints
}

// tolerance returns how long a Pod may stay on a node. limited is false if it may stay forever.
func tolerance(pod *corev1.Pod, node *corev1.Node) (stay time.Duration, limited bool) {
	seconds := int64(math.MaxInt32)
	for _, taint := range evictingTaints(node) {
		switch toleration := nodes.Toleration(pod, &taint); {
		case toleration == nil:
			return 0, true
		case toleration.TolerationSeconds != nil:
			seconds, limited = min(seconds, max(*toleration.TolerationSeconds, 0)), true
		}
	}
	return time.Duration(seconds) * time.Second, limited
}

// paceEviction delays by one second the eviction of a controller's Pod that lands on a node where it may not stay.
// Its replacement will land there too, so with no rate limit the cluster would never settle.
func (c *controller) paceEviction(pod *corev1.Pod, node *corev1.Node) {
	if stay, limited := tolerance(pod, node); limited && stay == 0 && metav1.GetControllerOfNoCopy(pod) != nil {
		c.taintTimes.first(pod.UID, c.rt.Clock().Now().Add(time.Second))
	}
}

// cancelEviction cancels a Pod's eviction, and reports whether one was scheduled.
func (c *controller) cancelEviction(pod *corev1.Pod) bool {
	planned := c.taintTimes.drop(pod.UID)
	if planned {
		c.podQueue.CancelTimer(reconcile.KeyOf(pod))
	}
	return planned
}

func (c *controller) syncPod(ctx context.Context, key reconcile.Key) error {
	pod := c.pods.Get(key)
	if pod == nil {
		return nil
	}
	node, now := c.nodeOf(pod), c.rt.Clock().Now()
	if node == nil {
		return nil
	}
	if nodes.IsDown(node) && pods.IsReady(pod) {
		return client.IgnoreNotFound(c.markNotReady(ctx, pod, now))
	}
	if pod.DeletionTimestamp != nil {
		return nil
	}
	stay, limited := tolerance(pod, node)
	if !limited {
		if c.cancelEviction(pod) {
			c.notices.Add(c.evictionNotice(pod, "Cancelling deletion of"))
		}
		return nil
	}
	if due := c.taintTimes.first(pod.UID, now).Add(stay); due.After(now) {
		c.podQueue.AddAt(key, due)
		return nil
	}
	c.notices.Add(c.evictionNotice(pod, "Marking for deletion"))
	if _, err := client.EditStatus(ctx, c.client, pod, func(live *corev1.Pod) bool {
		return pods.SetCondition(live, corev1.PodCondition{
			Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(now),
			ObservedGeneration: live.Generation,
			Reason:             evictionReason, Message: "Taint manager: deleting due to NoExecute taint",
		})
	}); err != nil {
		return client.IgnoreNotFound(err)
	}
	return client.Delete(ctx, c.client, pod, metav1.DeleteOptions{})
}

func (c *controller) markNotReady(ctx context.Context, pod *corev1.Pod, now time.Time) error {
	marked := pod.DeepCopy()
	ready := pods.Condition(marked, corev1.PodReady)
	ready.Status, ready.LastTransitionTime = corev1.ConditionFalse, metav1.NewTime(now)
	marked, err := client.UpdateStatus(ctx, c.client, marked)
	if err != nil {
		return err
	}
	// If the node recovered just before the write, its kubelet has already synced the Pod, so we must undo the write
	// ourselves.
	c.rt.Sync()
	if node := c.nodeOf(pod); node != nil && !nodes.IsDown(node) {
		marked.Status = pod.Status
		_, err = client.UpdateStatus(ctx, c.client, marked)
		return err
	}
	c.events.Warning(ctx, pod, "NodeNotReady", "Node is not ready")
	return nil
}
