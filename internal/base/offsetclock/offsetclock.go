// Package offsetclock has a clock that runs at the wall clock's pace, and that can be put forward.
package offsetclock

import (
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"
)

// Clock is the wall clock plus an offset, which Step increases. Only Tick ignores the offset.
type Clock struct {
	clock.RealClock
	// offset is a time.Duration. It is written with mu held.
	offset atomic.Int64

	mu sync.Mutex
	// timers maps each active timer to its deadline on this clock.
	timers map[*time.Timer]time.Time
}

// New returns a clock that is ahead of the wall clock by offset, which may be negative.
func New(offset time.Duration) *Clock {
	c := &Clock{timers: map[*time.Timer]time.Time{}}
	c.offset.Store(int64(offset))
	return c
}

// Now implements clock.Clock.
func (c *Clock) Now() time.Time { return time.Now().Add(time.Duration(c.offset.Load())) }

// Since implements clock.Clock.
func (c *Clock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

// After implements clock.Clock.
func (c *Clock) After(d time.Duration) <-chan time.Time { return c.NewTimer(d).C() }

// Sleep implements clock.Clock.
func (c *Clock) Sleep(d time.Duration) { <-c.After(d) }

// NewTimer implements clock.Clock.
func (c *Clock) NewTimer(d time.Duration) clock.Timer {
	t := &offsetTimer{clock: c, fired: make(chan time.Time, 1)}
	c.mu.Lock()
	defer c.mu.Unlock()
	due := c.Now().Add(d) // Computed first, so that the timer cannot fire before its deadline.
	t.real = time.AfterFunc(d, t.fire)
	c.timers[t.real] = due
	return t
}

// Step puts the clock forward, and fires the timers that are then due.
func (c *Clock) Step(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.offset.Add(int64(d))
	now := c.Now()
	for timer, due := range c.timers {
		if timer.Stop() {
			timer.Reset(due.Sub(now))
		}
	}
}

type offsetTimer struct {
	clock *Clock
	real  *time.Timer
	fired chan time.Time
}

func (t *offsetTimer) C() <-chan time.Time { return t.fired }

func (t *offsetTimer) fire() {
	t.clock.mu.Lock()
	defer t.clock.mu.Unlock()
	// The timer may have been stopped or reset while this call waited for the lock.
	now := t.clock.Now()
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
	t.clock.timers[t.real] = t.clock.Now().Add(d)
	t.real.Reset(d)
	return active
}
