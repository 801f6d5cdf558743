package controlplane

import (
	"context"
	"time"

	"kinship.dev/kinship/internal/controlplane/controls"
	"kinship.dev/kinship/internal/controlplane/leaks"
)

// leakPollInterval is how often a leak check looks again. Each look goes through every object that the cluster has had.
const leakPollInterval = 25 * time.Millisecond

// AwaitNoLeaks returns as soon as nothing that a search looks for is left and every client is quiet. Otherwise it returns
// what is left after the timeout.
func (c *Cluster) AwaitNoLeaks(ctx context.Context, search *leaks.Search, timeout time.Duration) (controls.Leaks, error) {
	deadline := time.Now().Add(timeout)
	for {
		if err := c.Settle(ctx); err != nil {
			return controls.Leaks{}, err
		}
		// These are read first, so that the search sees all that the clients did before.
		timedOut := time.Now().After(deadline)
		quiet, _ := c.activity.QuietFor("")
		found, err := search.Run()
		if err != nil || timedOut {
			return found, err
		}
		if len(found.Left) == 0 && quiet >= controls.DefaultQuietFor {
			found.Recreated = found.Recreated[:0] // It has stopped.
			return found, nil
		}
		select {
		case <-ctx.Done():
			return found, context.Cause(ctx)
		case <-time.After(leakPollInterval):
		}
	}
}
