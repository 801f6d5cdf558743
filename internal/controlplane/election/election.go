// Package election uses a Lease to elect the one replica that runs the controllers.
package election

import (
	"context"
	"crypto/rand"
	"log/slog"
	"time"

	"k8s.io/client-go/tools/leaderelection"

	"kinship.dev/kinship/internal/base/quiet"
	"kinship.dev/kinship/internal/client"
)

// A dead leader is replaced within leaseDuration and two retries, each of which has a jitter of up to 120%.
const (
	leaseDuration = 10 * time.Second
	renewDeadline = 7 * time.Second
	retryPeriod   = time.Second
)

// Candidate is one replica.
type Candidate struct {
	// Address is the first part of the replica's identity, so that people can tell from the Lease which replica leads.
	Address string
	// Client writes the Lease.
	Client client.Client
	// CatchUp waits until Client can read the other replicas' writes.
	CatchUp func(context.Context) error
	// Lead runs the controllers, and returns once its context has ended and they have stopped.
	Lead func(term context.Context, identity string)
	// Follow is called whenever another replica is seen to hold the Lease.
	Follow func()
	Log    *slog.Logger
}

// Run campaigns for leadership, again after each term, until ctx ends. It then releases the Lease if it holds it.
func (c Candidate) Run(ctx context.Context) {
	identity := c.Address + "_" + rand.Text()
	for ctx.Err() == nil {
		c.campaign(ctx, identity)
	}
	if err := release(context.WithoutCancel(ctx), c.Client, identity); err != nil {
		c.Log.Warn("cannot release the Lease, so the next leader will wait for it to expire", "error", err)
	}
}

// campaign returns after one term, or when ctx ends.
func (c Candidate) campaign(ctx context.Context, identity string) {
	campaigning, concede := context.WithCancel(quiet.Context(ctx))
	defer concede()
	terms, over := make(chan context.Context, 1), make(chan struct{})
	go func() {
		defer close(over)
		leaderelection.RunOrDie(campaigning, leaderelection.LeaderElectionConfig{
			Lock:          &lease{Candidate: c, identity: identity, lost: concede},
			LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod,
			Callbacks: leaderelection.LeaderCallbacks{
				OnStartedLeading: func(term context.Context) { terms <- term },
				OnStoppedLeading: func() {},
			},
		})
	}()
	select {
	case term := <-terms:
		c.Log.Info("this replica is the leader", "identity", identity)
		c.Lead(term, identity)
		if ctx.Err() == nil {
			c.Log.Warn("this replica has lost the Lease, and has stopped its controllers")
		}
		<-over
	case <-over:
	}
}
