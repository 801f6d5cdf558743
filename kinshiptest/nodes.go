package kinshiptest

import (
	"context"
	"testing"
)

// LoseNode makes a node unreachable, and then settles. The node gets the unreachable taint, and its Pods become not ready.
// When their toleration expires, by default after an Advance of five minutes, they are evicted and stay Terminating.
// The nodes are named node-1, node-2 and node-3.
func (c *Cluster) LoseNode(t testing.TB, name string) {
	t.Helper()
	c.do(t, "lose the node", func(ctx context.Context) error { return c.cluster.SetNodeLost(ctx, name, true) })
}

// RestoreNode makes a lost node reachable again, and then settles.
func (c *Cluster) RestoreNode(t testing.TB, name string) {
	t.Helper()
	c.do(t, "restore the node", func(ctx context.Context) error { return c.cluster.SetNodeLost(ctx, name, false) })
}
