package kinshiptest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"k8s.io/utils/clock"
)

// Clock returns the cluster's clock: the wall clock, plus all that Advance has added. Its timers follow
// Advance too.
func (c *Cluster) Clock() clock.Clock { return c.parts.Clock }

// Advance lets time pass in the cluster without waiting for it. It stops the clock at each timer of the
// cluster's controllers, and settles there, so an hour gives what an hour would: twelve runs of a CronJob
// that is due every five minutes. It does not wait for your operator, at those stops or at the end.
//
// For a clock that moves only by Advance, give [kinship.WithClock] a FakeClock of k8s.io/utils/clock/testing.
func (c *Cluster) Advance(t testing.TB, d time.Duration) {
	t.Helper()
	c.do(t, fmt.Sprintf("advance the clock by %v", d), func(ctx context.Context) error {
		stepper, ok := c.parts.Clock.(interface{ Step(time.Duration) })
		switch {
		case !ok:
			return fmt.Errorf("the %T given to kinship.WithClock has no method Step", c.parts.Clock)
		case d < 0:
			return errors.New("time cannot go back")
		}
		for left := d; ; {
			if err := c.cluster.Settle(ctx); err != nil || left == 0 {
				return err
			}
			if err := context.Cause(ctx); err != nil {
				return fmt.Errorf("%v to go: %w", left, err)
			}
			step := left
			if due, set := c.parts.Runtime.NextTimer(); set {
				step = min(left, max(due.Sub(c.parts.Clock.Now()), 0))
			}
			stepper.Step(step)
			left -= step
		}
	})
}

// offsetClock runs with the wall clock, ahead of it by all its steps. Only Tick takes no notice of those.
type offsetClock struct {
	clock.RealClock
	mu     sync.RWMutex
	offset time.Duration
	// timers gives the time on this clock at which each timer is due.
	timers map[*time.Timer]time.Time
}

func newOffsetClock() *offsetClock { return &offsetClock{timers: map[*time.Timer]time.Time{}} }

func (c *offsetClock) Now() time.Time {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return time.Now().Add(c.offset)
}

func (c *offsetClock) Since(t time.Time) time.Duration        { return c.Now().Sub(t) }
func (c *offsetClock) After(d time.Duration) <-chan time.Time { return c.NewTimer(d).C() }
func (c *offsetClock) Sleep(d time.Duration)                  { <-c.After(d) }

func (c *offsetClock) NewTimer(d time.Duration) clock.Timer {
	t := &offsetTimer{clock: c, rings: make(chan time.Time, 1)}
	c.mu.Lock()
	defer c.mu.Unlock()
	due := time.Now().Add(c.offset).Add(d) // Taken first, so that the timer cannot ring before it.
	t.real = time.AfterFunc(d, t.ring)
	c.timers[t.real] = due
	return t
}

func (c *offsetClock) Step(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.offset += d
	now := time.Now().Add(c.offset)
	for timer, due := range c.timers {
		if timer.Stop() {
			timer.Reset(due.Sub(now))
		}
	}
}

type offsetTimer struct {
	clock *offsetClock
	real  *time.Timer
	rings chan time.Time
}

func (t *offsetTimer) C() <-chan time.Time { return t.rings }

func (t *offsetTimer) ring() {
	t.clock.mu.Lock()
	defer t.clock.mu.Unlock()
	// The timer may have been stopped or reset while this call waited for the lock.
	now := time.Now().Add(t.clock.offset)
	if due, set := t.clock.timers[t.real]; set && !due.After(now) {
		delete(t.clock.timers, t.real)
		t.rings <- now
	}
}

func (t *offsetTimer) Stop() bool {
	t.clock.mu.Lock()
	defer t.clock.mu.Unlock()
	return t.stop()
}

// stop leaves the channel empty, as that of a time.Timer is.
func (t *offsetTimer) stop() bool {
	_, set := t.clock.timers[t.real]
	delete(t.clock.timers, t.real)
	t.real.Stop()
	select {
	case <-t.rings:
		return true
	default:
		return set
	}
}

func (t *offsetTimer) Reset(d time.Duration) bool {
	t.clock.mu.Lock()
	defer t.clock.mu.Unlock()
	active := t.stop()
	t.clock.timers[t.real] = time.Now().Add(t.clock.offset).Add(d)
	t.real.Reset(d)
	return active
}
