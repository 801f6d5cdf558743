package kinshiptest

import (
	"context"
	"fmt"
	"testing"
	"time"
)

// There is no signal that an operator has acted, so conditions are polled, with a backoff between these intervals.
const (
	minPollInterval = time.Millisecond
	maxPollInterval = 25 * time.Millisecond
)

// Settle returns when the cluster's controllers have finished reacting to all completed writes and to the current time.
// It does not wait for timers that are not yet due, for retries after an error, or for your operator, whose informers and
// work queues it cannot see. For those, use [Cluster.WaitFor].
func (c *Cluster) Settle(t testing.TB) {
	t.Helper()
	c.do(t, "settle", c.cluster.Settle)
}

// SettleWith is like Settle, but also waits until a client has gone quiet: it has made a request, none is open, its watches
// have been sent everything, and neither has happened for 100 ms. user is its name, such as
// "system:serviceaccount:system:controller-manager", or "*" for all clients.
//
// The server cannot see the client's timers or work queues, or a reconcile that makes no request for that long. So assert
// after it that something has not happened, and use [Cluster.WaitFor] for what must.
func (c *Cluster) SettleWith(t testing.TB, user string) {
	t.Helper()
	ctx, cancel := context.WithTimeoutCause(context.Background(), c.timeout, fmt.Errorf("still busy after %v", c.timeout))
	defer cancel()
	check(t, "settle", c.cluster.SettleWith(ctx, user, 0))
}

// WaitFor calls Settle and then condition, repeatedly, until condition returns nil. On timeout the test fails with the
// last error, which should describe the state that was found.
func (c *Cluster) WaitFor(t testing.TB, condition func() error) {
	t.Helper()
	check(t, "still waiting after "+c.timeout.String(), c.poll(t, condition))
}

// poll retries condition until it returns nil. It always makes one attempt after the timeout, and returns that error.
func (c *Cluster) poll(t testing.TB, condition func() error) error {
	t.Helper()
	deadline := time.Now().Add(c.timeout)
	for interval := minPollInterval; ; interval = min(interval*3/2, maxPollInterval) {
		c.Settle(t)
		timedOut := time.Now().After(deadline)
		if err := condition(); err == nil || timedOut {
			return err
		}
		time.Sleep(interval)
	}
}
