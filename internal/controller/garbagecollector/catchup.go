package garbagecollector

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/ownership"
)

// catchUp brings the graph up to date before a step that assumes that an object has no further dependents. A lagging
// feed may show an owner's deletion before a dependent that was created earlier.
func (c *collector) catchUp(ctx context.Context, obj *ownership.Object, step ownership.Step, standings []ownership.Standing) error {
	switch {
	case step.Op == ownership.Release && step.Finalizer == metav1.FinalizerOrphanDependents:
		// A dependent that is missed here would be deleted.
		return c.rt.CatchUp(ctx, obj.Namespace)
	case step.Op == ownership.Release:
		c.catchUpOnce(ctx, obj.UID)
	case step.Op == ownership.Delete:
		for i, standing := range standings {
			if standing == ownership.Waiting {
				c.catchUpOnce(ctx, obj.Owners[i].UID)
				// That catch-up also found obj's own dependents, so obj needs none.
				c.mu.Lock()
				if c.graph.Get(obj.UID) != nil {
					c.catchUps[obj.UID] = func() {}
				}
				c.mu.Unlock()
			}
		}
	}
	return nil
}

// catchUpOnce catches up once for a whole foreground cascade.
func (c *collector) catchUpOnce(ctx context.Context, owner types.UID) {
	c.mu.Lock()
	catchUp := c.catchUps[owner]
	if catchUp == nil {
		seen, namespace := c.graph.Get(owner), ""
		// A missed dependent is still deleted, only later, so a kind that cannot be listed need not stop the cascade.
		catchUp = sync.OnceFunc(func() { _ = c.rt.CatchUp(ctx, namespace) })
		if seen != nil {
			namespace, c.catchUps[owner] = seen.Namespace, catchUp
		}
	}
	c.mu.Unlock()
	catchUp()
}
