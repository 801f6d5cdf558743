package controlplane

import (
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/apiserver/faults"
	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/controlplane/recorder"
	"kinship.dev/kinship/internal/storage/memory"
)

// Parts holds the internals of a cluster that kinshiptest and explore need.
type Parts struct {
	Clock    clock.Clock
	Registry *registry.Registry
	Lives    *recorder.Lives
	Store    *memory.DB
	Faults   *faults.Injector
}

// Parts returns the cluster's parts.
func (c *Cluster) Parts() Parts { return Parts{c.config.Clock, c.registry, c.lives, c.db, c.faults} }
