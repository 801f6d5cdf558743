// Package controlplane wires a cluster together: its store, registry, admission, access control, API
// server and controllers. The root package shows users a part of it.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/apiserver"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller"
	"kinship.dev/kinship/internal/reconcile"
	"kinship.dev/kinship/internal/registry"
	"kinship.dev/kinship/internal/storage/etcd"
	"kinship.dev/kinship/internal/storage/memory"
)

const (
	// These two keep a runaway controller from exhausting the machine. The second is etcd's default quota.
	maxObjects = 2_000_000
	maxBytes   = 2 << 30
	maxNodes   = 5000
)

// Config says what cluster to start. The zero value of each struct in it is the usual choice.
type Config struct {
	Listen      string
	Controllers []string
	Nodes       int
	Clock       clock.Clock
	Log         *slog.Logger
	// AdmissionPlugins changes the default set: "Name" turns one on, and "-Name" turns one off.
	AdmissionPlugins []string
	// Etcd, if set, keeps the cluster. Its client is the caller's to close, after Stop.
	Etcd *etcd.Location

	Authentication Authentication
	Authorization  Authorization
	Contents       Contents
	Tuning         Tuning
}

// DefaultConfig returns a silent cluster on a free port, with every controller.
func DefaultConfig() Config {
	return Config{
		Listen: "127.0.0.1:0", Controllers: []string{"*"}, Nodes: 3,
		Clock: clock.RealClock{}, Log: slog.New(slog.DiscardHandler),
	}
}

// Cluster is a running control plane. Its methods are safe for concurrent use.
type Cluster struct {
	config      Config
	controllers controller.Selection
	server      *apiserver.Server
	db          *memory.DB
	registry    *registry.Registry
	runtime     *reconcile.Runtime
	authorizer  authorizer.Authorizer

	// life ends when Stop begins, and Stop waits for all in running.
	life    context.Context
	running sync.WaitGroup
	stop    func() error
}

// Start returns a cluster that is ready and settled. ctx bounds the start alone.
func Start(ctx context.Context, config Config) (*Cluster, error) {
	controllers, err := controller.Select(config.Controllers)
	if err != nil {
		return nil, err
	}
	if config.Nodes < 0 || config.Nodes > maxNodes {
		return nil, fmt.Errorf("cannot simulate %d nodes: the number must be from 0 to %d", config.Nodes, maxNodes)
	}
	c := &Cluster{config: config, controllers: controllers}
	if c.server, err = c.listen(ctx); err != nil {
		return nil, err
	}
	c.db = memory.New(memory.Options{Clock: config.Clock, MaxObjects: maxObjects, MaxBytes: maxBytes})
	c.registry = registry.New(c.db, config.Clock, config.Log)
	c.runtime = reconcile.New(c.registry, config.Clock, config.Log)
	life, end := context.WithCancel(context.Background())
	c.life = life
	c.stop = sync.OnceValue(func() error {
		end()
		c.registry.Close()
		err := c.server.Close()
		c.running.Wait()
		c.db.Close()
		return err
	})
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) error {
	forControllers := controller.Config{Nodes: c.config.Nodes, Address: c.server.Address(), Authority: c.server.Config().CAData}
	c.tune(&forControllers)
	c.setUpAuthorization()
	serve, err := c.setUpAuthentication(&forControllers)
	if err != nil {
		return err
	}
	if err := c.setUpAdmission(); err != nil {
		return err
	}
	if err := c.load(ctx, &forControllers); err != nil {
		return err
	}
	c.controllers.Register(c.runtime, forControllers)
	c.running.Go(func() { c.runtime.Run(c.life) })
	if err = createSystemNamespaces(ctx, c.registry.As(client.APIServer())); err == nil {
		err = c.Settle(ctx)
	}
	if err != nil {
		return fmt.Errorf("start the cluster: %w", err)
	}
	serve()
	return nil
}

// Config returns a new client configuration for the cluster's administrator.
func (c *Cluster) Config() *rest.Config { return c.server.Config() }

// Settle returns when the controllers have done all that is due.
func (c *Cluster) Settle(ctx context.Context) error {
	c.db.Expire()
	return c.runtime.Settle(ctx)
}

// Stop ends the cluster, and returns once its port is free and its goroutines have ended.
func (c *Cluster) Stop() error { return c.stop() }
