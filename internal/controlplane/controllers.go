package controlplane

import (
	"context"
	"sync"
	"time"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller"
	"kinship.dev/kinship/internal/controlplane/election"
	"kinship.dev/kinship/internal/reconcile"
	"kinship.dev/kinship/internal/storage/etcd"
)

const (
	// writesInFlight lets many workers share each of etcd's flushes to disk.
	writesInFlight = 64
	// settlePatience bounds the wait for the work that a stored cluster has left over. That may need
	// a webhook whose server waits for the API.
	settlePatience = 3 * time.Second
	catchUpRetry   = 200 * time.Millisecond
)

// newRuntime returns controllers that know only what is stored, and follow the cluster until life ends.
func (c *Cluster) newRuntime(life context.Context, config controller.Config) *reconcile.Runtime {
	rt := reconcile.New(c.registry.Until(life), c.config.Clock, c.config.Log)
	c.registerDefaultRoles(rt)
	c.registerRecords(rt)
	c.registerContents(rt, &config)
	c.controllers.Register(rt, config)
	return rt
}

// startControllers returns once the cluster has settled, or is another replica's to settle.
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
	c.running.Go(func() { c.registry.KeepDefinitions(c.life) })
	c.running.Go(func() {
		if !c.etcd.Shared {
			lead(c.life, "")
			return
		}
		election.Candidate{
			// No user's webhook may keep the controllers from running.
			Address: c.server.Address().String(), Client: c.registry.Unadmitted(client.APIServer()),
			CatchUp: c.etcd.CatchUp, Lead: lead, Follow: decide, Log: c.config.Log,
		}.Run(c.life)
	})

	select {
	case <-decided:
	case <-time.After(settlePatience):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// lead runs the controllers until the term ends, and starts them anew whenever the mirror has skipped
// changes. With an identity, their writes land only while that is the leader.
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

// runStored runs the controllers of a cluster in etcd until life ends, unless they cannot start.
func (c *Cluster) runStored(life context.Context, config controller.Config, settled func()) error {
	if err := c.etcd.CatchUp(life); err != nil {
		return err
	}
	firsts, err := c.leaveOutWhatWasMade(life, &config)
	if err != nil {
		return err
	}
	config.Resumed = true
	rt := c.newRuntime(life, config)
	rt.Overlap(writesInFlight)
	c.runtime.Store(rt)
	defer c.runtime.Store(nil)
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { rt.Run(life) })
	if rt.Settle(life) == nil {
		c.recordAsMade(life, firsts)
		settled()
	}
	return nil
}

// settleControllers returns at once on a replica that runs none.
func (c *Cluster) settleControllers(ctx context.Context) error {
	if rt := c.runtime.Load(); rt != nil {
		return rt.Settle(ctx)
	}
	return nil
}

func (c *Cluster) makeRoom() (release func()) {
	if rt := c.runtime.Load(); rt != nil {
		return rt.MakeRoom()
	}
	return func() {}
}
