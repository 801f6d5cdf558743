// Package garbagecollector performs the steps that package ownership decides.
package garbagecollector

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/reconcile"
	"kinship.dev/kinship/ownership"
)

type collector struct {
	rt     *reconcile.Runtime
	client client.Client
	events *reconcile.Recorder
	queue  *reconcile.Queue[types.UID]
	// warnings queues the Events that event handlers need written, since a handler must not call the cluster.
	warnings *reconcile.Queue[wrongNamespace]

	mu    sync.Mutex
	graph ownership.Graph
	kinds *kindIndex
	// unresolved are the objects that wait for a kind to be served.
	unresolved map[types.UID]struct{}
	// catchUps has a run-once cache catch-up for each owner in foreground deletion. It is used only if the runtime lags.
	catchUps map[types.UID]func()
	oversights
	// synced is set once the objects that were there at the start are all in the graph.
	synced bool
}

// Register adds the garbage collector to a runtime. Call the returned function after a CRD's last instance is
// deleted, and before the CRD is removed.
func Register(rt *reconcile.Runtime) (finishKind func(context.Context, *catalog.Kind) error) {
	identity := client.Controller("generic-garbage-collector")
	identity.NeedsOnlyMetadata = true
	c := &collector{
		rt:         rt,
		client:     rt.Client(identity),
		kinds:      newKindIndex(catalog.Builtin(), nil),
		unresolved: map[types.UID]struct{}{},
		catchUps:   map[types.UID]func(){},
		oversights: newOversights(),
	}
	c.events = rt.Recorder(c.client, "garbage-collector-controller")
	c.queue = reconcile.NewQueue(rt, "garbagecollector", c.reconcile).ToleratingLag()
	c.warnings = reconcile.NewQueue(rt, "garbagecollector", c.warn)
	examine := c.queue.Add
	rt.OnMetadata(func(change client.Change) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if change.Deleted {
			uid := change.Object.GetUID()
			delete(c.unresolved, uid)
			delete(c.catchUps, uid)
			c.forget(uid)
			c.graph.Remove(uid, examine)
		} else {
			c.put(ownership.Of(c.kinds.apiVersionOf(change.Kind), change.Kind.Name, change.Object))
		}
	})
	rt.OnKinds(func(kinds *catalog.Catalog) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.kinds = newKindIndex(kinds, c.kinds)
		for uid := range c.unresolved {
			examine(uid)
		}
		clear(c.unresolved)
	})
	return c.finishKind
}

func (c *collector) reconcile(ctx context.Context, uid types.UID) error {
	c.mu.Lock()
	c.synced = true // Reconciles start only after the initial sync.
	obj, kinds := c.graph.Get(uid), c.kinds
	c.mu.Unlock()
	if obj == nil {
		return nil
	}
	var owners ownerLookup
	if !obj.Terminating {
		owners = c.lookUpOwners(ctx, obj, kinds)
	}
	step := c.decide(obj, owners.standings)
	if c.rt.Lags() && (step.Op == ownership.Release || step.Op == ownership.Delete) {
		if err := c.catchUp(ctx, obj, step, owners.standings); err != nil {
			return fmt.Errorf("find the dependents of %s: %w", obj, err)
		}
		step = c.decide(obj, owners.standings)
	}
	c.noteScope(obj, step, owners.standings)

	err := c.perform(ctx, obj, step, kinds)
	if errors.Is(err, errKindNotServed) || step.Op == ownership.Retry && owners.err == nil {
		c.awaitKinds(uid, kinds)
		return nil
	}
	if err = errors.Join(err, owners.err); err != nil {
		return fmt.Errorf("collect %s: %w", obj, err)
	}
	if owners.unwatched {
		c.queue.AddAfter(uid, unwatchedOwnerPeriod)
	}
	return nil
}

func (c *collector) decide(obj *ownership.Object, standings []ownership.Standing) ownership.Step {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.skipLatecomers(obj, c.graph.Decide(obj, standings))
}

func (c *collector) awaitKinds(uid types.UID, seen *kindIndex) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.kinds != seen {
		c.queue.Add(uid)
	} else if c.graph.Get(uid) != nil {
		c.unresolved[uid] = struct{}{}
	}
}
