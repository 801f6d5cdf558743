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

	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/controlplane"
)

// Cluster is a running control plane. Its methods are safe for concurrent use.
type Cluster controlplane.Cluster

func (c *Cluster) plane() *controlplane.Cluster { return (*controlplane.Cluster)(c) }

// Start returns a cluster that is ready and settled. ctx bounds the start alone: the cluster runs
// until Stop.
func Start(ctx context.Context, options ...Option) (*Cluster, error) {
	config := controlplane.DefaultConfig()
	for _, option := range options {
		option.apply(&config)
	}
	plane, err := controlplane.Start(ctx, config)
	return (*Cluster)(plane), err
}

// Config returns a new client configuration for the cluster's administrator, with no rate limit.
func (c *Cluster) Config() *rest.Config { return c.plane().Config() }

// Settle returns when the cluster's controllers have done all that follows from the writes that have
// been answered, and from the time on its clock. Timers that are not yet due, retries that wait out
// a back-off, and the work of other clients, such as an operator under test, do not count.
func (c *Cluster) Settle(ctx context.Context) error { return c.plane().Settle(ctx) }

// Stop ends the cluster, and returns once its port is free and its goroutines have ended. All that it
// held is lost. Calling it again does nothing.
func (c *Cluster) Stop() error { return c.plane().Stop() }
