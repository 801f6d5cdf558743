package controlplane

import (
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/controlplane/recorder"
)

// Parts holds the internals of a cluster that kinshiptest needs.
type Parts struct {
	Clock    clock.Clock
	Registry *registry.Registry
	Lives    *recorder.Lives
}

// Parts returns the cluster's parts.
func (c *Cluster) Parts() Parts { return Parts{c.config.Clock, c.registry, c.lives} }
