package kinshiptest

import (
	"context"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/kube/nodes"
)

// LoseNode makes a node unreachable, and then settles. The node gets the unreachable taint, and its Pods become not ready.
// When their toleration expires, by default after an Advance of five minutes, they are evicted and stay Terminating.
// The nodes are named node-1, node-2 and node-3.
func (c *Cluster) LoseNode(t testing.TB, name string) {
	t.Helper()
	c.markUnreachable(t, "lose the node", name, new("true"))
}

// RestoreNode makes a lost node reachable again, and then settles.
func (c *Cluster) RestoreNode(t testing.TB, name string) {
	t.Helper()
	c.markUnreachable(t, "restore the node", name, nil)
}

func (c *Cluster) markUnreachable(t testing.TB, action, name string, value *string) {
	t.Helper()
	c.do(t, action, func(ctx context.Context) error {
		patch := annotationPatch(map[string]*string{nodes.UnreachableAnnotation: value})
		options := metav1.PatchOptions{FieldManager: fieldManager}
		if _, err := c.core.Nodes().Patch(ctx, name, types.MergePatchType, patch, options); err != nil {
			return err
		}
		return c.cluster.Settle(ctx)
	})
}
