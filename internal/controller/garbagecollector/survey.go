package garbagecollector

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/ownership"
)

// survey completes the graph before a step that rests on an object having no further dependents.
// A feed that lags may show an owner's deletion before a dependent that was made earlier.
func (c *collector) survey(ctx context.Context, obj *ownership.Object, step ownership.Step, standings []ownership.Standing) error {
	switch {
	case step.Op == ownership.Release && step.Finalizer == metav1.FinalizerOrphanDependents:
		// A dependent that is missed here would be deleted.
		return c.rt.CatchUp(ctx, obj.Namespace)
	case step.Op == ownership.Release:
		c.surveyOnce(ctx, obj.UID)
	case step.Op == ownership.Delete:
		for i, standing := range standings {
			if standing == ownership.Waiting {
				c.surveyOnce(ctx, obj.Owners[i].UID)
				// That has found obj's own dependents too.
				c.mu.Lock()
				if c.graph.Get(obj.UID) != nil {
					c.surveys[obj.UID] = func() {}
				}
				c.mu.Unlock()
			}
		}
	}
	return nil
}

// surveyOnce catches up once for a whole foreground cascade.
func (c *collector) surveyOnce(ctx context.Context, owner types.UID) {
	c.mu.Lock()
	survey := c.surveys[owner]
	if survey == nil {
		seen, namespace := c.graph.Get(owner), ""
		// A dependent that is missed goes all the same, only later, so a broken kind need not stop the cascade.
		survey = sync.OnceFunc(func() { _ = c.rt.CatchUp(ctx, namespace) })
		if seen != nil {
			namespace, c.surveys[owner] = seen.Namespace, survey
		}
	}
	c.mu.Unlock()
	survey()
}
