package controlplane

import (
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/reconcile"
)

// Parts is what kinshiptest needs of a cluster beyond its API.
type Parts struct {
	Clock    clock.Clock
	Registry *registry.Registry
	Runtime  *reconcile.Runtime
}

// Parts returns the cluster's parts.
func (c *Cluster) Parts() Parts { return Parts{c.config.Clock, c.registry, c.runtime.Load()} }
