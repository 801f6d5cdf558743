// Package nodelifecycle turns the conditions of nodes into taints, and evicts the Pods that do not
// tolerate them.
package nodelifecycle

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/nodes"
	"kinship.dev/kinship/internal/reconcile"
)

type controller struct {
	rt                     *reconcile.Runtime
	client                 client.Client
	events, evictionEvents *reconcile.Recorder
	nodes                  *reconcile.Cache[*corev1.Node]
	pods                   *reconcile.Cache[*corev1.Pod]
	podQueue               *reconcile.Queue[reconcile.Key]
	notices                *reconcile.Queue[notice]
	taintTimes             taintTimes
}

// Register adds the node lifecycle controller to a runtime.
func Register(rt *reconcile.Runtime) {
	cluster := rt.Client(client.Controller("node-controller"))
	c := &controller{
		rt: rt, client: cluster, events: rt.Recorder(cluster, "node-controller"),
		evictionEvents: rt.Recorder(cluster, "taint-eviction-controller"),
		nodes:          reconcile.CacheOf[*corev1.Node](rt), pods: reconcile.CacheOf[*corev1.Pod](rt),
	}
	c.nodes.Enqueue(reconcile.NewQueue(rt, "nodelifecycle", c.syncNode))
	c.podQueue = reconcile.NewQueue(rt, "taint-eviction", c.syncPod)
	c.notices = reconcile.NewQueue(rt, "nodelifecycle-events", record).Serial()
	c.nodes.OnChange(c.announceNode)
	podsByNode := c.pods.NewIndex(func(pod *corev1.Pod) string { return pod.Spec.NodeName })
	c.nodes.OnChange(func(old, node *corev1.Node) {
		if node == nil || !isDownOrTainted(node) && !isDownOrTainted(old) {
			return
		}
		if old == nil || nodes.IsDown(old) != nodes.IsDown(node) || !slices.Equal(evictingTaints(old), evictingTaints(node)) {
			for _, pod := range podsByNode.Get(node.Name) {
				c.podQueue.Add(reconcile.KeyOf(pod))
			}
		}
	})
	c.pods.OnChange(func(old, pod *corev1.Pod) {
		if pod == nil {
			if c.cancelEviction(old) && !wasEvicted(old) {
				c.notices.Add(c.evictionNotice(old, "Cancelling deletion of"))
			}
		} else if node := c.nodeOf(pod); isDownOrTainted(node) {
			if old == nil || old.Spec.NodeName == "" {
				c.paceEviction(pod, node)
			}
			c.podQueue.Add(reconcile.KeyOf(pod))
		}
	})
}

func (c *controller) nodeOf(pod *corev1.Pod) *corev1.Node {
	return c.nodes.Get(reconcile.Key{Name: pod.Spec.NodeName})
}

// isDownOrTainted reports whether a node's Pods may have to be marked not ready or evicted.
func isDownOrTainted(node *corev1.Node) bool {
	return node != nil && (nodes.IsDown(node) || len(evictingTaints(node)) > 0)
}

func (c *controller) syncNode(ctx context.Context, key reconcile.Key) error {
	node := c.nodes.Get(key)
	if node == nil {
		return nil
	}
	now := metav1.NewTime(c.rt.Clock().Now())
	if nodes.IsCutOff(node) && nodes.Readiness(node) != corev1.ConditionUnknown {
		// The resourceVersion guards this write. Otherwise a node that has already recovered could stay marked as lost.
		if _, err := client.UpdateStatus(ctx, c.client, withUnknownStatus(node, now)); err != nil {
			return client.IgnoreNotFound(err)
		}
		return record(ctx, c.nodeNotice(node, "NodeNotReady", "Node %s status is now: NodeNotReady"))
	}
	if _, changed := taintsFor(node, now); !changed {
		return nil
	}
	_, err := client.Edit(ctx, c.client, node, func(live *corev1.Node) (changed bool) {
		live.Spec.Taints, changed = taintsFor(live, now)
		return changed
	})
	return client.IgnoreNotFound(err)
}

// withUnknownStatus returns a copy of the node as it looks once its kubelet has stopped reporting.
func withUnknownStatus(node *corev1.Node, now metav1.Time) *corev1.Node {
	node = node.DeepCopy()
	reported := []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure, corev1.NodeReady}
	for _, name := range reported {
		nodes.SetCondition(node, corev1.NodeCondition{
			Type: name, Status: corev1.ConditionUnknown, Reason: "NodeStatusUnknown", Message: "Kubelet stopped posting node status.",
			LastHeartbeatTime: now, LastTransitionTime: now,
		})
	}
	return node
}

// taintsFor returns the taints that a node's conditions call for, with those that others have set.
func taintsFor(node *corev1.Node, now metav1.Time) (taints []corev1.Taint, changed bool) {
	taints = slices.Clone(node.Spec.Taints)
	want := func(key string, effect corev1.TaintEffect, wanted bool) {
		taint := corev1.Taint{Key: key, Effect: effect, TimeAdded: &now}
		switch i := slices.IndexFunc(taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }); {
		case wanted && i < 0:
			taints, changed = append(taints, taint), true
		case !wanted && i >= 0:
			taints, changed = slices.Delete(taints, i, i+1), true
		}
	}
	has := func(name corev1.NodeConditionType) bool {
		condition := nodes.Condition(node, name)
		return condition != nil && condition.Status == corev1.ConditionTrue
	}
	want(corev1.TaintNodeUnschedulable, corev1.TaintEffectNoSchedule, node.Spec.Unschedulable)
	want(corev1.TaintNodeMemoryPressure, corev1.TaintEffectNoSchedule, has(corev1.NodeMemoryPressure))
	want(corev1.TaintNodeDiskPressure, corev1.TaintEffectNoSchedule, has(corev1.NodeDiskPressure))
	want(corev1.TaintNodePIDPressure, corev1.TaintEffectNoSchedule, has(corev1.NodePIDPressure))
	want(corev1.TaintNodeNetworkUnavailable, corev1.TaintEffectNoSchedule, has(corev1.NodeNetworkUnavailable))
	// A node that has never reported keeps the taint that admission gave it.
	if readiness := nodes.Readiness(node); readiness != "" {
		for _, effect := range []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute} {
			want(corev1.TaintNodeNotReady, effect, readiness == corev1.ConditionFalse)
			want(corev1.TaintNodeUnreachable, effect, readiness == corev1.ConditionUnknown)
		}
	}
	return taints, changed
}
