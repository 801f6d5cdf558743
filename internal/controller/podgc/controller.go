// Package podgc removes the Pods that no kubelet will ever confirm as stopped.
package podgc

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/nodes"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// quarantine is how long to wait for a Node that was missing when its Pod appeared, in case it joins.
const quarantine = 40 * time.Second

// pause is how long the Pods of a deleted Node stay. Kubernetes keeps them for the quarantine too, but this is enough for
// the commands that follow the Node's deletion to find them.
const pause = 5 * time.Second

type controller struct {
	rt     *reconcile.Runtime
	client client.Client
	nodes  *reconcile.Cache[*corev1.Node]
	pods   *reconcile.Cache[*corev1.Pod]
	queue  *reconcile.Queue[reconcile.Key]

	mu sync.Mutex
	// due holds, for each Pod whose Node is missing, when to delete the Pod.
	due map[reconcile.Key]time.Time
	// pauses holds the pause of each Pod whose Node was deleted. It must end before the Pod is deleted.
	pauses map[reconcile.Key]*reconcile.Pause
}

// removalTimeout gives a delete that is in progress time to make its second write. Otherwise webhooks would see
// writes to the Pod that Kubernetes, which checks only every 20 s, does not make.
const removalTimeout = 5 * time.Second

// Register adds the Pod garbage collector to a runtime.
func Register(rt *reconcile.Runtime) {
	c := &controller{
		rt: rt, client: rt.Client(client.Controller("pod-garbage-collector")),
		due: map[reconcile.Key]time.Time{}, pauses: map[reconcile.Key]*reconcile.Pause{},
		nodes: reconcile.CacheOf[*corev1.Node](rt), pods: reconcile.CacheOf[*corev1.Pod](rt),
	}
	c.queue = reconcile.NewQueue(rt, "podgc", c.sync)
	podsByNode := c.pods.NewIndex(func(pod *corev1.Pod) string { return pod.Spec.NodeName })
	c.nodes.OnChange(func(old, node *corev1.Node) {
		if old != nil && node != nil && nodes.IsOutOfService(old) == nodes.IsOutOfService(node) {
			return
		}
		for _, pod := range podsByNode.Get(reconcile.Latest(old, node).Name) {
			key := reconcile.KeyOf(pod)
			c.cancelDeletion(key)
			if node == nil {
				c.pauseDeletion(key)
			}
			c.queue.Add(key)
		}
	})
	rt.OnAwait(catalog.For[*corev1.Pod](), c.endPause)
	c.pods.OnChange(func(old, pod *corev1.Pod) {
		if pod == nil {
			c.cancelDeletion(reconcile.KeyOf(old))
			if pods.IsHalfRemoved(old) {
				c.queue.CancelTimer(reconcile.KeyOf(old))
			}
			return
		}
		key, node := reconcile.KeyOf(pod), c.nodeOf(pod)
		switch {
		case pod.Spec.NodeName != "" && node == nil:
			c.scheduleDeletion(key, quarantine)
			c.queue.Add(key)
		case isAbandoned(pod, node) && old != nil && pods.IsHalfRemoved(pod):
			c.queue.AddAfter(key, removalTimeout)
		case isAbandoned(pod, node):
			c.queue.Add(key)
		}
	})
}

func (c *controller) nodeOf(pod *corev1.Pod) *corev1.Node {
	return c.nodes.Get(reconcile.Key{Name: pod.Spec.NodeName})
}

func (c *controller) scheduleDeletion(key reconcile.Key, after time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, already := c.due[key]; !already {
		c.due[key] = c.rt.Clock().Now().Add(after)
	}
}

func (c *controller) pauseDeletion(key reconcile.Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.due[key], c.pauses[key] = c.rt.Clock().Now(), c.queue.Pause(key, pause)
}

func (c *controller) endPause(key reconcile.Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if running := c.pauses[key]; running != nil {
		running.End()
		delete(c.pauses, key)
	}
}

func (c *controller) cancelDeletion(key reconcile.Key) {
	c.mu.Lock()
	if _, scheduled := c.due[key]; scheduled {
		delete(c.due, key)
		c.queue.CancelTimer(key)
	}
	c.mu.Unlock()
	c.endPause(key)
}

// isAbandoned reports whether a Pod is terminating and has no kubelet to finish its deletion.
func isAbandoned(pod *corev1.Pod, node *corev1.Node) bool {
	return pod.DeletionTimestamp != nil && (pod.Spec.NodeName == "" || nodes.IsOutOfService(node))
}

func (c *controller) sync(ctx context.Context, key reconcile.Key) error {
	pod := c.pods.Get(key)
	if pod == nil {
		return nil
	}
	c.mu.Lock()
	due, orphaned := c.due[key]
	paused := c.pauses[key] != nil && !c.pauses[key].Over()
	c.mu.Unlock()
	now := c.rt.Clock().Now()
	switch {
	case paused:
		return nil
	case orphaned && due.After(now):
		c.queue.AddAt(key, due)
		return nil
	case !orphaned && !isAbandoned(pod, c.nodeOf(pod)):
		return nil
	}
	// A Job counts a Pod, and releases it, only once it has ended.
	if _, err := client.EditStatus(ctx, c.client, pod, func(live *corev1.Pod) bool {
		if pods.IsFinished(live) {
			return false
		}
		live.Status.Phase, live.Status.ObservedGeneration = corev1.PodFailed, live.Generation
		if orphaned {
			pods.SetCondition(live, corev1.PodCondition{
				Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(now),
				ObservedGeneration: live.Generation,
				Reason:             "DeletionByPodGC", Message: "PodGC: node no longer exists",
			})
		}
		return true
	}); err != nil {
		return client.IgnoreNotFound(err)
	}
	if ptr.Equal(pod.DeletionGracePeriodSeconds, new(int64(0))) && !pods.IsHalfRemoved(pod) {
		return nil // Only finalizers hold it.
	}
	return client.Delete(ctx, c.client, pod, *metav1.NewDeleteOptions(0))
}
