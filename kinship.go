// Package kinship runs a Kubernetes control plane inside the calling process: an API server, the
// garbage collector and the other controllers, over a store in memory.
//
//	cluster, err := kinship.Start(ctx)
//	if err != nil { … }
//	defer cluster.Stop()
//	clientset := kubernetes.NewForConfigOrDie(cluster.Config())
//	// Create and delete objects, then wait for the controllers to finish:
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

// Start returns a cluster that is ready and settled. ctx applies only to start-up: the cluster runs until Stop.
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

// Settle returns when the controllers have finished reacting to every acknowledged write, and to the current time on the
// cluster's clock. It ends the pause before a deleted namespace is emptied. It does not wait for timers that are not yet due, for
// retries that are backing off, or for other clients, such as the operator under test.
func (c *Cluster) Settle(ctx context.Context) error { return c.plane().Settle(ctx) }

// Stop shuts the cluster down, and returns once its port is free and its goroutines have ended. All its objects are lost.
// Calling it again does nothing.
func (c *Cluster) Stop() error { return c.plane().Stop() }
