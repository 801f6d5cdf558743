package reconcile

import (
	"container/heap"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/base/wake"
)

// timers holds the timers of all queues, so that they need only one timer on the clock, and Settle can tell which are
// due.
type timers struct {
	mu      sync.Mutex
	byTime  timerHeap
	pauses  map[*Pause]struct{}
	changed chan struct{}
}

type timer struct {
	when  time.Time
	index int
	// polledAt is when Poll set the timer, and otherwise zero.
	polledAt time.Time
	// fire runs with timers.mu held.
	fire func()
}

// schedule, advance and cancel need t.mu held.
func (t *timers) schedule(when time.Time, fire func()) *timer {
	added := &timer{when: when, fire: fire}
	heap.Push(&t.byTime, added)
	t.signalIfFirst(added)
	return added
}

func (t *timers) advance(existing *timer, when time.Time) {
	existing.polledAt = time.Time{}
	if when.Before(existing.when) {
		existing.when = when
		heap.Fix(&t.byTime, existing.index)
		t.signalIfFirst(existing)
	}
}

func (t *timers) cancel(existing *timer) { heap.Remove(&t.byTime, existing.index) }

func (t *timers) signalIfFirst(changed *timer) {
	if changed.index == 0 {
		wake.Up(t.changed)
	}
}

// fire runs the timers that are due, and returns the time of the next, or the zero time.
func (t *timers) fire(now time.Time) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.byTime) > 0 {
		if first := t.byTime[0]; first.when.After(now) {
			return first.when
		}
		heap.Pop(&t.byTime).(*timer).fire()
	}
	return time.Time{}
}

func (t *timers) fireAndArm(a *alarm) {
	for {
		a.stop()
		now := a.clock.Now()
		next := t.fire(now)
		if next.IsZero() {
			return
		}
		a.timer = a.clock.NewTimer(next.Sub(now))
		// A test's clock may have jumped before the alarm was set, which would make it ring late.
		if a.clock.Since(now) < time.Millisecond {
			return
		}
	}
}

// alarm wraps a clock.Timer that may be unset.
type alarm struct {
	clock clock.Clock
	timer clock.Timer
}

func newAlarm(clock clock.Clock) *alarm { return &alarm{clock: clock} }

func (a *alarm) rings() <-chan time.Time {
	if a.timer == nil {
		return nil
	}
	return a.timer.C()
}

func (a *alarm) stop() {
	if a.timer != nil {
		a.timer.Stop()
		a.timer = nil
	}
}

type timerHeap []*timer

func (h timerHeap) Len() int           { return len(h) }
func (h timerHeap) Less(i, j int) bool { return h[i].when.Before(h[j].when) }

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *timerHeap) Push(x any) {
	added := x.(*timer)
	added.index = len(*h)
	*h = append(*h, added)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	popped := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return popped
}
