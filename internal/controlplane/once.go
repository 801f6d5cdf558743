package controlplane

import (
	"context"
	"strconv"

	"kinship.dev/kinship/internal/controller"
)

// leaveOutWhatWasMade keeps a restart or an election from bringing back the nodes or the StorageClass
// that a user has deleted. It returns the names of what these controllers will be the first to make.
func (c *Cluster) leaveOutWhatWasMade(ctx context.Context, config *controller.Config) (firsts []string, err error) {
	for _, once := range []struct {
		controller, name string
		leaveOut         func()
	}{
		{"node", "made-nodes-" + strconv.Itoa(config.Nodes), func() { config.Nodes = 0 }},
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
