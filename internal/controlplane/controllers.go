package controlplane

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller"
	"kinship.dev/kinship/internal/controlplane/election"
	"kinship.dev/kinship/internal/reconcile"
	"kinship.dev/kinship/internal/storage/etcd"
)

const (
	// writesInFlight is how many controller writes may be sent at once, so that they share etcd's fsyncs and transactions.
	writesInFlight = 200
	// settleTimeout limits how long start-up waits for the work left over in a stored cluster. That work may need a webhook
	// whose server is itself waiting for the API server.
	settleTimeout = 3 * time.Second
	catchUpRetry  = 200 * time.Millisecond
)

// newRuntime returns a new set of controllers, which start from the stored objects and watch the cluster until life ends.
func (c *Cluster) newRuntime(life context.Context, config controller.Config) *reconcile.Runtime {
	rt := c.newAggregatingRuntime(life, &config)
	c.registerDefaultRoles(rt)
	c.registerContents(rt, &config)
	c.controllers.Register(rt, config)
	return rt
}

// startControllers returns once the cluster has settled, or another replica is known to be the leader.
func (c *Cluster) startControllers(ctx context.Context, config controller.Config) error {
	if c.etcd == nil {
		if c.config.Restored != nil {
			config.Resumed, config.Nodes, config.HadClass = true, 0, true
		}
		rt := c.newRuntime(c.life, config)
		c.runtime.Store(rt)
		c.running.Go(func() { rt.Run(c.life) })
		return c.Settle(ctx)
	}
	decided := make(chan struct{})
	decide := sync.OnceFunc(func() { close(decided) })
	lead := func(term context.Context, identity string) { c.lead(term, identity, config, decide) }
	c.running.Go(func() { c.registry.RunCRDController(c.life) })
	c.running.Go(func() {
		if !c.etcd.Shared {
			lead(c.life, "")
			return
		}
		election.Candidate{
			// Skip admission, so that no webhook can block the election.
			Address: c.server.Address().String(), Client: c.registry.Unadmitted(client.APIServer()),
			CatchUp: c.etcd.CatchUp, Lead: lead, Follow: decide, Log: c.config.Log,
		}.Run(c.life)
	})

	select {
	case <-decided:
	case <-time.After(settleTimeout):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// lead runs the controllers until the term ends. It restarts them whenever the watch cache has missed changes. If identity
// is set, their writes are fenced: they succeed only while that identity is the leader.
func (c *Cluster) lead(term context.Context, identity string, config controller.Config, settled func()) {
	for term.Err() == nil {
		life, end := context.WithCancel(c.etcd.Unbroken())
		stop := context.AfterFunc(term, end)
		if err := c.runStored(etcd.AsLeader(life, identity), config, settled); err != nil {
			select {
			case <-time.After(catchUpRetry):
			case <-term.Done():
			}
		}
		stop()
		end()
	}
}

// runStored runs the controllers of a cluster on etcd until life ends. It returns an error if they cannot start.
func (c *Cluster) runStored(life context.Context, config controller.Config, settled func()) error {
	if err := c.etcd.CatchUp(life); err != nil {
		return err
	}
	toRecord, err := c.skipCreatedDefaults(life, &config)
	if err != nil {
		return err
	}
	config.Resumed = true
	rt := c.newRuntime(life, config)
	rt.AddWorkers(writesInFlight)
	c.runtime.Store(rt)
	defer c.runtime.Store(nil)
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { rt.Run(life) })
	if rt.Drain(life) == nil {
		c.recordCreatedDefaults(life, toRecord)
		settled()
	}
	return nil
}

// runsController reports whether the named controller is on, and this replica is the leader.
func (c *Cluster) runsController(name string) bool {
	return c.controllers[name] && c.runtime.Load() != nil
}

// drainControllers waits for the controllers, but not for their pauses. It returns at once on a replica that is not the leader.
func (c *Cluster) drainControllers(ctx context.Context) error {
	if rt := c.runtime.Load(); rt != nil {
		return rt.Drain(ctx)
	}
	return nil
}

// awaited tells the controllers, if this replica runs them, that a client waits for an object that it has deleted.
func (c *Cluster) awaited(resource schema.GroupResource, key reconcile.Key) {
	if rt := c.runtime.Load(); rt != nil {
		rt.Await(resource, key)
	}
}

// makeRoom adds a controller worker while another is blocked on a stalled webhook.
func (c *Cluster) makeRoom() (release func()) {
	if rt := c.runtime.Load(); rt != nil {
		return rt.MakeRoom()
	}
	return func() {}
}
