package kinship

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/base/quiet"
	"kinship.dev/kinship/internal/client/remote"
	"kinship.dev/kinship/internal/controller"
	"kinship.dev/kinship/internal/controller/namespace"
	"kinship.dev/kinship/internal/controlplane"
	"kinship.dev/kinship/internal/reconcile"
)

// Attachment is a set of controllers that run against another API server. Its methods are safe for
// concurrent use.
type Attachment struct {
	cluster *remote.Cluster
	runtime *reconcile.Runtime
	life    context.Context
	stop    func()
}

// Attach runs controllers against the API server that config points to, such as envtest's, which runs none itself.
// Controllers are named as for [WithControllers]. The default is "garbagecollector" and "namespace". They act as config's
// user and really delete objects, so attach only to a test server.
//
// Attach returns once the controllers' caches have synced. ctx applies only to that wait: the controllers run until Stop.
// They log their retries to ctx's logr or slog logger, if it has one.
func Attach(ctx context.Context, config *rest.Config, controllers ...string) (*Attachment, error) {
	if config == nil {
		return nil, errors.New("attach: the configuration is nil")
	}
	chosen, err := chooseToAttach(controllers)
	if err != nil {
		return nil, err
	}
	log := logr.FromContextAsSlogLogger(ctx)
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	cluster, err := remote.New(config, log)
	if err != nil {
		return nil, fmt.Errorf("attach to %s: %w", config.Host, err)
	}
	ctx = quiet.Context(ctx)
	runtime := reconcile.New(cluster, cluster.Release(ctx), clock.RealClock{}, log)
	chosen.RegisterChosen(runtime, controller.Config{
		Nodes: controlplane.DefaultConfig().Nodes, CABundle: cluster.CABundle(), RESTConfig: cluster.RESTConfig,
		Namespaces: namespace.Config{Discover: cluster.Discover},
	})
	if err = cluster.Start(ctx, runtime.Wants); err == nil && (chosen["garbagecollector"] || chosen["namespace"]) {
		err = cluster.Require(ctx, "get", "update", "delete")
	}
	if err != nil {
		cluster.Close()
		return nil, fmt.Errorf("attach to %s: %w", config.Host, err)
	}

	life, end := context.WithCancel(quiet.Context(context.Background()))
	var running sync.WaitGroup
	running.Go(func() { runtime.Run(life) })
	return &Attachment{cluster, runtime, life, sync.OnceFunc(func() {
		end()
		running.Wait()
		cluster.Close()
	})}, nil
}

func chooseToAttach(names []string) (controller.Selection, error) {
	if len(names) == 0 {
		names = []string{"garbagecollector", "namespace"}
	}
	chosen, err := controller.Select(names)
	if err != nil {
		return nil, err
	}
	for _, signer := range []string{"csrsigning", "serviceaccount-token"} {
		if chosen[signer] && !slices.Contains(names, "*") {
			return nil, fmt.Errorf("the controller %s cannot be attached, since it would need the server's private key", signer)
		}
		delete(chosen, signer)
	}
	if !slices.Contains(slices.Collect(maps.Values(chosen)), true) {
		return nil, fmt.Errorf(`%q turns no controller on: to leave one out, start with "*"`, names)
	}
	return chosen, nil
}

// Settle returns when the controllers have finished reacting to every write that the server has acknowledged. It lists every
// kind to find those writes, and fails if it cannot. Like [Cluster.Settle], it does not wait for timers or other clients.
// That includes the 5 s before a namespace is emptied, and the server's own CRD controllers.
func (a *Attachment) Settle(ctx context.Context) error {
	if a.life.Err() != nil {
		return reconcile.ErrStopped
	}
	if err := a.cluster.CatchUp(quiet.Context(ctx), ""); err != nil {
		return err
	}
	// The pause must run its course: kube-apiserver still admits creates for a moment after a namespace has started to terminate.
	return a.runtime.Drain(ctx)
}

// Stop stops the controllers, and returns once their connections are closed. Calling it again does nothing.
func (a *Attachment) Stop() { a.stop() }
