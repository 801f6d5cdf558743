// Package kinship runs a Kubernetes control plane inside the calling process: an API server, the
// garbage collector and the other controllers, over a store in memory.
//
//	cluster, err := kinship.Start(ctx)
//	if err != nil { … }
//	defer cluster.Stop()
//	clientset := kubernetes.NewForConfigOrDie(cluster.Config())
//	// Create and delete objects, then wait for all that follows:
//	err = cluster.Settle(ctx)
//
// Clusters share nothing, so a process may hold many.
package kinship

import (
	"context"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/admission"
	"kinship.dev/kinship/internal/apiserver"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller"
	"kinship.dev/kinship/internal/reconcile"
	"kinship.dev/kinship/internal/registry"
	"kinship.dev/kinship/internal/storage/memory"
)

const (
	// These two keep a runaway controller from exhausting the machine. The second is etcd's default quota.
	maxObjects = 2_000_000
	maxBytes   = 2 << 30
	maxNodes   = 5000
)

// Cluster is a running control plane. Its methods are safe for concurrent use.
type Cluster struct {
	server  *apiserver.Server
	db      *memory.DB
	runtime *reconcile.Runtime
	stop    func() error
}

// Start returns a cluster that is ready and settled. ctx bounds the start alone: the cluster runs
// until Stop.
func Start(ctx context.Context, options ...Option) (*Cluster, error) {
	s := defaultSettings()
	for _, option := range options {
		option.apply(&s)
	}
	controllers, err := controller.Select(s.controllers)
	if err != nil {
		return nil, err
	}
	if s.nodes < 0 || s.nodes > maxNodes {
		return nil, fmt.Errorf("cannot simulate %d nodes: the number must be from 0 to %d", s.nodes, maxNodes)
	}
	server, err := apiserver.Listen(s.listen)
	if err != nil {
		return nil, err
	}
	db := memory.New(memory.Options{Clock: s.clock, MaxObjects: maxObjects, MaxBytes: maxBytes})
	reg := registry.New(db, s.clock, s.log)
	reg.Admit(admission.Plugins(reg, admission.Options{
		ServiceAccounts: controllers["serviceaccount"],
		// With no simulated nodes either, the taint stays, as it does in envtest.
		TaintNewNodes: controllers["nodelifecycle"] || !controllers["node"],
	})...)
	c := &Cluster{server: server, db: db, runtime: reconcile.New(reg, s.clock, s.log)}
	controllers.Register(c.runtime, controller.Config{Nodes: s.nodes, Address: server.Address(), Authority: server.Config().CAData})

	runCtx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { c.runtime.Run(runCtx) })
	c.stop = sync.OnceValue(func() error {
		cancel()
		reg.Close()
		err := server.Close()
		running.Wait()
		db.Close()
		return err
	})
	if err = createSystemNamespaces(ctx, reg.As(client.APIServer())); err == nil {
		err = c.Settle(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start the cluster: %w", err), c.Stop())
	}
	server.Serve(reg, c.runtime.Settle, s.log)
	return c, nil
}

func createSystemNamespaces(ctx context.Context, c client.Client) error {
	for _, name := range []string{metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease, metav1.NamespaceDefault} {
		if _, err := client.Create(ctx, c, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}); err != nil {
			return err
		}
	}
	return nil
}

// Config returns a new client configuration for the cluster's administrator, with no rate limit.
func (c *Cluster) Config() *rest.Config { return c.server.Config() }

// Settle returns when the cluster's controllers have done all that follows from the writes that have
// been answered, and from the time on its clock. Timers that are not yet due, retries that wait out
// a back-off, and the work of other clients, such as an operator under test, do not count.
func (c *Cluster) Settle(ctx context.Context) error {
	c.db.Expire()
	return c.runtime.Settle(ctx)
}

// Stop ends the cluster, and returns once its port is free and its goroutines have ended. All that it
// held is lost. Calling it again does nothing.
func (c *Cluster) Stop() error { return c.stop() }
