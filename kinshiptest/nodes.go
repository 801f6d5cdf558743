package kinshiptest

import (
	"context"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/nodestate"
)

// LoseNode cuts a node off, and returns settled. The node is tainted unreachable and its Pods are not
// ready. Once their toleration ends, after an Advance of five minutes by default, they are evicted, and stay
// Terminating. The nodes are named node-1, node-2 and node-3.
func (c *Cluster) LoseNode(t testing.TB, name string) {
	t.Helper()
	c.markUnreachable(t, "lose the node", name, new("true"))
}

// RestoreNode brings back a node that was lost, and returns settled.
func (c *Cluster) RestoreNode(t testing.TB, name string) {
	t.Helper()
	c.markUnreachable(t, "restore the node", name, nil)
}

func (c *Cluster) markUnreachable(t testing.TB, action, name string, value *string) {
	t.Helper()
	c.do(t, action, func(ctx context.Context) error {
		patch := annotationPatch(map[string]*string{nodestate.UnreachableAnnotation: value})
		if _, err := c.core.Nodes().Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager}); err != nil {
			return err
		}
		return c.cluster.Settle(ctx)
	})
}
