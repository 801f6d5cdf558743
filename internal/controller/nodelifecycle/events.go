package nodelifecycle

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/reconcile"
)

// A notice is a Normal Event. Handlers may not write, so they put notices in a queue.
type notice struct {
	source          *reconcile.Recorder
	about           corev1.ObjectReference
	reason, message string
}

func record(ctx context.Context, n notice) error {
	n.source.Record(ctx, n.about, corev1.EventTypeNormal, n.reason, n.message)
	return nil
}

func (c *controller) nodeNotice(node *corev1.Node, reason, format string) notice {
	about := reconcile.Involved(node)
	about.ResourceVersion = ""
	return notice{c.events, about, reason, fmt.Sprintf(format, node.Name)}
}

// evictionNotice names the Pod without its UID, as Kubernetes does, so `kubectl describe` does not show it.
func (c *controller) evictionNotice(pod *corev1.Pod, action string) notice {
	about := reconcile.Involved(pod)
	about.UID, about.ResourceVersion = "", ""
	return notice{c.evictionEvents, about, "TaintManagerEviction", fmt.Sprintf("%s Pod %s", action, reconcile.KeyOf(pod))}
}

// announceNode records that a node has joined or left. The nodes that a cluster starts with have no such Event, as on
// one that has run for an hour.
func (c *controller) announceNode(old, node *corev1.Node) {
	switch {
	case old == nil && !c.rt.Starting():
		c.notices.Add(c.nodeNotice(node, "RegisteredNode", "Node %[1]s event: Registered Node %[1]s in Controller"))
	case node == nil:
		c.notices.Add(c.nodeNotice(old, "RemovingNode", "Node %[1]s event: Removing Node %[1]s from Controller"))
	}
}
