package controlplane

import (
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/reconcile"
)

// Parts holds the internals of a cluster that kinshiptest needs.
type Parts struct {
	Clock    clock.Clock
	Registry *registry.Registry
	Runtime  *reconcile.Runtime
}

// Parts returns the cluster's parts.
func (c *Cluster) Parts() Parts { return Parts{c.config.Clock, c.registry, c.runtime.Load()} }
