package kinshiptest

import (
	"testing"
	"time"
)

// Nothing says when an operator has acted, so its results are polled, after pauses between these.
const shortestPause, longestPause = time.Millisecond, 25 * time.Millisecond

// Settle returns when the cluster's controllers have done all that follows from the writes that have been
// answered, and from the time on its clock. It does not wait for timers that are not due, for a retry after
// an error, or for your operator, of whose caches and queues it knows nothing: see [Cluster.WaitFor].
func (c *Cluster) Settle(t testing.TB) {
	t.Helper()
	c.do(t, "settle", c.cluster.Settle)
}

// WaitFor calls condition, each time after a Settle, until it returns nil. If the timeout comes first, the
// test fails with the last error, which should say what was found instead.
func (c *Cluster) WaitFor(t testing.TB, condition func() error) {
	t.Helper()
	check(t, "still waiting after "+c.timeout.String(), c.poll(t, condition))
}

// poll returns nil, or the error of an attempt that began after the timeout.
func (c *Cluster) poll(t testing.TB, condition func() error) error {
	t.Helper()
	deadline := time.Now().Add(c.timeout)
	for pause := shortestPause; ; pause = min(pause*3/2, longestPause) {
		c.Settle(t)
		last := time.Now().After(deadline)
		if err := condition(); err == nil || last {
			return err
		}
		time.Sleep(pause)
	}
}
