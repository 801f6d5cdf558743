package controlplane

import (
	"context"
	"strconv"
	"strings"

	"kinship.dev/kinship/internal/controller"
	"kinship.dev/kinship/internal/storage/etcd"
)

// madeNodes, with a number after it, names the setting that says that so many nodes were made.
const madeNodes = "made-nodes-"

// NodesMade returns the highest number of nodes that a stored cluster has been started with, or false for a new cluster.
func NodesMade(ctx context.Context, location *etcd.Location) (nodes int, made bool, err error) {
	settings, err := location.Settings(ctx, madeNodes)
	for name := range settings {
		if count, err := strconv.Atoi(strings.TrimPrefix(name, madeNodes)); err == nil {
			nodes, made = max(nodes, count), true
		}
	}
	return nodes, made, err
}

// leaveOutWhatWasMade keeps a restart or an election from bringing back the nodes or the StorageClass
// that a user has deleted. It returns the names of what these controllers will be the first to make.
func (c *Cluster) leaveOutWhatWasMade(ctx context.Context, config *controller.Config) (firsts []string, err error) {
	for _, once := range []struct {
		controller, name string
		leaveOut         func()
	}{
		{"node", madeNodes + strconv.Itoa(config.Nodes), func() { config.Nodes = 0 }},
		{"provisioner", "made-storage-class", func() { config.HadClass = true }},
	} {
		switch made, err := c.etcd.Has(ctx, once.name); {
		case err != nil:
			return nil, err
		case made:
			once.leaveOut()
		case c.controllers[once.controller]:
			firsts = append(firsts, once.name)
		}
	}
	return firsts, nil
}

func (c *Cluster) recordAsMade(ctx context.Context, names []string) {
	for _, name := range names {
		if _, err := c.etcd.Keep(ctx, name, func() ([]byte, error) { return nil, nil }); err != nil && ctx.Err() == nil {
			c.config.Log.Warn("cannot record what has been made", "error", err)
		}
	}
}
