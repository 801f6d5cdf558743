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

// Clock returns the cluster's clock: the wall clock plus the total of all calls to Advance. Advance fires its timers too.
func (c *Cluster) Clock() clock.Clock { return c.parts.Clock }

// Advance moves the cluster's clock forward without waiting. It stops at each timer of the cluster's controllers and
// settles there, so the result is the same as if the time had passed: an hour gives twelve runs of a CronJob that is due
// every five minutes. It never waits for your operator.
//
// For a clock that only Advance moves, pass a FakeClock from k8s.io/utils/clock/testing to [kinship.WithClock].
func (c *Cluster) Advance(t testing.TB, d time.Duration) {
	t.Helper()
	c.do(t, fmt.Sprintf("advance the clock by %v", d), func(ctx context.Context) error {
		stepper, ok := c.parts.Clock.(clockStepper)
		switch {
		case !ok:
			return fmt.Errorf("the %T given to kinship.WithClock has no method Step", c.parts.Clock)
		case d < 0:
			return errors.New("time cannot go back")
		}
		return c.advance(ctx, stepper, d)
	})
}

type clockStepper interface{ Step(time.Duration) }

func (c *Cluster) advance(ctx context.Context, stepper clockStepper, remaining time.Duration) error {
	var start time.Time
	for {
		if err := c.cluster.Settle(ctx); err != nil {
			return err
		}
		if start.IsZero() {
			start = c.parts.Clock.Now()
		}
		if remaining == 0 {
			return nil
		}
		if err := context.Cause(ctx); err != nil {
			return fmt.Errorf("%v remaining: %w", remaining, err)
		}
		step := remaining
		if due, found := c.parts.Runtime.NextTimer(start); found {
			untilDue := max(due.Sub(c.parts.Clock.Now()), 0)
			step = min(remaining, untilDue)
		}
		stepper.Step(step)
		remaining -= step
	}
}

// offsetClock is the wall clock plus an offset, which Step increases. Only Tick ignores the offset.
type offsetClock struct {
	clock.RealClock
	mu     sync.RWMutex
	offset time.Duration
	// timers maps each active timer to its deadline on this clock.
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
	t := &offsetTimer{clock: c, fired: make(chan time.Time, 1)}
	c.mu.Lock()
	defer c.mu.Unlock()
	due := time.Now().Add(c.offset).Add(d) // Computed first, so that the timer cannot fire before its deadline.
	t.real = time.AfterFunc(d, t.fire)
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
	fired chan time.Time
}

func (t *offsetTimer) C() <-chan time.Time { return t.fired }

func (t *offsetTimer) fire() {
	t.clock.mu.Lock()
	defer t.clock.mu.Unlock()
	// The timer may have been stopped or reset while this call waited for the lock.
	now := time.Now().Add(t.clock.offset)
	if due, active := t.clock.timers[t.real]; active && !due.After(now) {
		delete(t.clock.timers, t.real)
		t.fired <- now
	}
}

func (t *offsetTimer) Stop() bool {
	t.clock.mu.Lock()
	defer t.clock.mu.Unlock()
	return t.stop()
}

// stop also drains the channel, so that no stale value is received after Stop or Reset, as with time.Timer.
func (t *offsetTimer) stop() bool {
	_, active := t.clock.timers[t.real]
	delete(t.clock.timers, t.real)
	t.real.Stop()
	select {
	case <-t.fired:
		return true
	default:
		return active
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
