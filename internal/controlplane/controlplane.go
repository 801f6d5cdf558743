// Package controlplane wires a cluster together: its store, registry, admission, access control, API server and controllers.
// The root package is its public interface.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"

	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/apiserver"
	"kinship.dev/kinship/internal/apiserver/activity"
	"kinship.dev/kinship/internal/apiserver/authn"
	"kinship.dev/kinship/internal/apiserver/faults"
	"kinship.dev/kinship/internal/apiserver/flowschema"
	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/base/offsetclock"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller"
	"kinship.dev/kinship/internal/controlplane/recorder"
	"kinship.dev/kinship/internal/kube/nodes"
	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/reconcile"
	"kinship.dev/kinship/internal/storage/etcd"
	"kinship.dev/kinship/internal/storage/memory"
)

const maxNodes = 5000

// Config describes the cluster to start. The zero value of each nested struct gives the default behaviour.
type Config struct {
	Listen      string
	Controllers []string
	Nodes       int
	NodeOptions nodes.Options
	Clock       clock.Clock
	Log         *slog.Logger
	Release     release.Release
	// AssumePodsWork takes simulated Pods to have done what their programs would.
	AssumePodsWork bool
	// ReleaseOptions are a user's changes to Release, which Start checks and applies.
	ReleaseOptions release.Options
	// AdmissionPlugins changes the default set: "Name" turns one on, and "-Name" turns one off.
	AdmissionPlugins []string
	// Etcd, if set, stores the cluster. The caller closes its client, after Stop.
	Etcd *etcd.Location
	// Restored, if set, is the Image of a stopped cluster, which this one continues in memory.
	Restored *memory.Image
	// Processes, if set, runs the Pods. The caller closes it, after Stop.
	Processes Processes

	Authentication Authentication
	Authorization  Authorization
	Contents       Contents
	Tuning         Tuning
}

// DefaultConfig describes a cluster on a free port, with every controller and no logging.
func DefaultConfig() Config {
	return Config{
		Listen: "127.0.0.1:0", Controllers: []string{"*"}, Nodes: 3,
		Clock: offsetclock.New(0), Log: slog.New(slog.DiscardHandler),
	}
}

// Cluster is a running control plane. Its methods are safe for concurrent use.
type Cluster struct {
	config      Config
	controllers controller.Selection
	server      *apiserver.Server
	classifier  *flowschema.Classifier
	db          *memory.DB
	registry    *registry.Registry
	authorizer  authorizer.Authorizer
	tokens      *authn.Tokens
	aggregation aggregation
	// etcd is nil for a cluster in memory.
	etcd *etcd.Store
	// runtime is nil while this replica runs no controllers.
	runtime atomic.Pointer[reconcile.Runtime]

	// These serve the test controls.
	activity  activity.Tracker
	faults    *faults.Injector
	lives     *recorder.Lives
	scripts   podScripts
	advancing sync.Mutex

	// life is cancelled when Stop begins. Stop then waits for the goroutines in running.
	life    context.Context
	running sync.WaitGroup
	stop    func() error
}

// Start returns a cluster that is ready and settled. ctx applies only to start-up.
func Start(ctx context.Context, config Config) (*Cluster, error) {
	controllers, err := controller.Select(config.Controllers)
	if err != nil {
		return nil, err
	}
	if config.Release, err = config.ReleaseOptions.Resolve(config.Release); err != nil {
		return nil, err
	}
	if config.Nodes < 0 || config.Nodes > maxNodes {
		return nil, fmt.Errorf("cannot simulate %d nodes: the number must be from 0 to %d", config.Nodes, maxNodes)
	}
	created := config.Nodes
	if !controllers["node"] {
		created = 0
	}
	if err := config.NodeOptions.Check(created); err != nil {
		return nil, err
	}
	c := &Cluster{config: config, controllers: controllers}
	if err := c.openStore(ctx); err != nil {
		return nil, err
	}
	if c.server, err = c.listen(ctx); err != nil {
		c.closeStore(func() {})
		return nil, err
	}
	if err := c.openRegistry(ctx); err != nil {
		err = errors.Join(err, c.server.Close())
		c.closeStore(func() {})
		return nil, err
	}
	life, end := context.WithCancel(context.Background())
	c.life = life
	c.stop = sync.OnceValue(func() (err error) {
		end()
		c.registry.Close()
		c.closeStore(func() {
			err = c.server.Close()
			c.running.Wait()
		})
		return err
	})
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) error {
	if c.etcd != nil {
		if err := c.etcd.Upgrade(ctx, c.config.Release); err != nil {
			return err
		}
	}
	forControllers := controller.Config{Nodes: c.config.Nodes, Address: c.server.Address(), CABundle: c.server.Config().CAData}
	forControllers.AssumePodsWork, forControllers.Attach.AssumeDrivers = c.config.AssumePodsWork, c.config.AssumePodsWork
	forControllers.NodeOptions = c.config.NodeOptions
	forControllers.Services = c.config.Tuning.Services.Network()
	authenticator, err := c.setUpAuthentication(&forControllers)
	if err != nil {
		return err
	}
	c.setUpProcesses(&forControllers, c.tokens)
	err = retryIfUnavailable(func() error { return createSystemNamespaces(ctx, c.registry.Unadmitted(client.APIServer())) })
	if err == nil {
		err = c.startControllers(ctx, forControllers)
	}
	if err != nil {
		return fmt.Errorf("start the cluster: %w", err)
	}
	c.lives, c.faults = recorder.Start(c.registry), faults.NewInjector(c.db.Revision)
	c.server.Serve(apiserver.Backend{
		Registry: c.registry, Store: c.storeChecks(), Awaited: c.awaited, Log: c.config.Log,
		Controllers:   apiserver.Controllers{Runs: c.runsController, Settle: c.drainControllers},
		Filters:       []func(http.Handler) http.Handler{c.withHeartbeats, c.classifier.Filter, c.faults.Filter},
		Documents:     c.tokens.OpenID(c.Config().Host),
		Authenticator: authenticator, Authorizer: c.authorizer, Processes: c.config.Processes,
		Aggregator: c.aggregation.aggregator, Activity: &c.activity, Controls: c.controlRoutes(),
	})
	return nil
}

// Config returns a new client configuration for the cluster's administrator.
func (c *Cluster) Config() *rest.Config { return c.server.Config() }

// Settle returns when the controllers have no work left that is due. It ends their pauses.
func (c *Cluster) Settle(ctx context.Context) error {
	c.db.Expire()
	if rt := c.runtime.Load(); rt != nil {
		return rt.Settle(ctx)
	}
	return nil
}

// Image returns the stored objects, for Config.Restored.
func (c *Cluster) Image() memory.Image { return c.db.Image() }

// Stop ends the cluster, and returns once its port is free and its goroutines have ended.
func (c *Cluster) Stop() error { return c.stop() }
