package kinshiptest

import (
	"context"
	"fmt"
	"testing"
	"time"

	"k8s.io/utils/clock"
)

// Clock returns the cluster's clock: the wall clock plus the total of all calls to Advance. Advance fires its timers too.
func (c *Cluster) Clock() clock.Clock { return c.parts.Clock }

// Advance moves the cluster's clock forward without waiting. It stops at each timer of the cluster's controllers and
// settles there, so the result is the same as if the time had passed: an hour gives twelve runs of a CronJob that is due
// every five minutes. It never waits for your operator.
//
// For a clock that only Advance moves, pass a FakeClock from k8s.io/utils/clock/testing to [kinship.WithClock].
func (c *Cluster) Advance(t testing.TB, d time.Duration) {
	t.Helper()
	c.do(t, fmt.Sprintf("advance the clock by %v", d), func(ctx context.Context) error { return c.cluster.Advance(ctx, d) })
}
