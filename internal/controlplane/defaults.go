package controlplane

import (
	"context"
	"strconv"
	"strings"

	"kinship.dev/kinship/internal/controller"
	"kinship.dev/kinship/internal/storage/etcd"
)

// madeNodes followed by a number is the name of the etcd setting which records that this many nodes were created.
const madeNodes = "made-nodes-"

// NodesMade returns the highest node count that a stored cluster has been started with. made is false for a new cluster.
func NodesMade(ctx context.Context, location *etcd.Location) (nodes int, made bool, err error) {
	settings, err := location.Settings(ctx, madeNodes)
	for name := range settings {
		if count, err := strconv.Atoi(strings.TrimPrefix(name, madeNodes)); err == nil {
			nodes, made = max(nodes, count), true
		}
	}
	return nodes, made, err
}

// skipCreatedDefaults keeps a restart or a new leader from recreating the nodes or the default StorageClass after a user has
// deleted them. It returns the settings to record for those that are now created for the first time.
func (c *Cluster) skipCreatedDefaults(ctx context.Context, config *controller.Config) (toRecord []string, err error) {
	for _, once := range []struct {
		controller, name string
		skip             func()
	}{
		{"node", madeNodes + strconv.Itoa(config.Nodes), func() { config.Nodes = 0 }},
		{"provisioner", "made-storage-class", func() { config.HadClass = true }},
	} {
		switch made, err := c.etcd.Has(ctx, once.name); {
		case err != nil:
			return nil, err
		case made:
			once.skip()
		case c.controllers[once.controller]:
			toRecord = append(toRecord, once.name)
		}
	}
	return toRecord, nil
}

func (c *Cluster) recordCreatedDefaults(ctx context.Context, names []string) {
	for _, name := range names {
		if _, err := c.etcd.Keep(ctx, name, func() ([]byte, error) { return nil, nil }); err != nil && ctx.Err() == nil {
			c.config.Log.Warn("cannot record that the default nodes or StorageClass were created", "error", err)
		}
	}
}
