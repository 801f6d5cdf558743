package controlplane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controlplane/controls"
	"kinship.dev/kinship/internal/kube/nodes"
)

// pollInterval is how often a control looks again at what it waits for from a client.
const pollInterval = 5 * time.Millisecond

// controlsClient writes for the controls. It skips admission, so that no webhook of the cluster under test can refuse them.
func (c *Cluster) controlsClient() client.Client {
	identity := client.APIServer()
	identity.Manager = "kinship"
	return c.registry.Unadmitted(identity)
}

// pause returns the cause if ctx ends before the next poll.
func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(pollInterval):
		return nil
	}
}

// SettleWith returns once the cluster has settled and a client, or controls.AllClients, has been quiet for a while in real time.
func (c *Cluster) SettleWith(ctx context.Context, user string, quietFor time.Duration) error {
	name := strings.TrimPrefix(user, controls.AllClients)
	for {
		if err := c.Settle(ctx); err != nil && ctx.Err() == nil {
			return err
		}
		quiet, seen := c.activity.QuietFor(name)
		if seen && quiet >= cmp.Or(quietFor, controls.DefaultQuietFor) && ctx.Err() == nil {
			return nil
		}
		switch err := pause(ctx); {
		case err == nil:
		case !seen:
			return fmt.Errorf("%w: %q has made no request; the clients are %q", err, user, c.activity.Clients())
		default:
			return fmt.Errorf("%w: %q has not gone quiet; `kinship requests` shows hot loops", err, user)
		}
	}
}

// Advance puts the clock forward. It settles at each timer on the way, so the result is as if the time had passed.
func (c *Cluster) Advance(ctx context.Context, remaining time.Duration) error {
	clock, canStep := c.config.Clock.(interface{ Step(time.Duration) })
	switch {
	case remaining < 0:
		return apierrors.NewBadRequest("time cannot go back")
	case c.etcd != nil:
		return apierrors.NewBadRequest("the clock of a stored cluster cannot be advanced, since a restart would put it back")
	case c.config.Processes != nil:
		return apierrors.NewBadRequest("the clock cannot be advanced while Pods really run, since they follow the wall clock")
	case !canStep:
		return fmt.Errorf("the %T given to kinship.WithClock has no method Step", c.config.Clock)
	}
	c.advancing.Lock()
	defer c.advancing.Unlock()
	start := c.config.Clock.Now()
	for {
		if err := c.Settle(ctx); err != nil || remaining == 0 {
			return err
		}
		if err := context.Cause(ctx); err != nil {
			return fmt.Errorf("%v remaining: %w", remaining, err)
		}
		step := remaining
		if due, found := c.runtime.Load().NextTimer(start); found {
			step = min(remaining, max(due.Sub(c.config.Clock.Now()), 0))
		}
		clock.Step(step)
		remaining -= step
	}
}

// SetNodeLost cuts a node off from the control plane, or brings it back, and then settles.
func (c *Cluster) SetNodeLost(ctx context.Context, name string, lost bool) error {
	cluster := c.controlsClient()
	node, err := client.Get[*corev1.Node](ctx, cluster, "", name)
	if err != nil {
		return err
	}
	_, err = client.Edit(ctx, cluster, node, func(live *corev1.Node) bool {
		delete(live.Annotations, nodes.UnreachableAnnotation)
		if lost {
			metav1.SetMetaDataAnnotation(&live.ObjectMeta, nodes.UnreachableAnnotation, "true")
		}
		return true
	})
	return errors.Join(err, c.Settle(ctx))
}
