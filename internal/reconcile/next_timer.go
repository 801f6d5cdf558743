package reconcile

import "time"

// NextTimer returns when the earliest timer is due, if any is set. A caller that advances a fake clock can stop
// there, so that any timers which that one sets start from the right time. start is when that advance began: a Poll that
// was asked for since then is left out, as what it watches takes real time to change.
func (r *Runtime) NextTimer(start time.Time) (due time.Time, set bool) {
	r.timers.mu.Lock()
	defer r.timers.mu.Unlock()
	return r.timers.byTime.earliest(0, start)
}

// earliest searches the heap from index i down.
func (h timerHeap) earliest(i int, start time.Time) (due time.Time, set bool) {
	if i >= len(h) {
		return due, false
	}
	if !h[i].polledAt.After(start) {
		return h[i].when, true
	}
	due, set = h.earliest(2*i+1, start)
	if other, found := h.earliest(2*i+2, start); found && (!set || other.Before(due)) {
		return other, true
	}
	return due, set
}

// Poll is AddAfter for a key that is at rest, and is reconciled again only to read something outside the cluster. A long
// advance of a fake clock then stops for it once, and not at every period. It does nothing if the key has a timer.
func (q *Queue[K]) Poll(key K, period time.Duration) {
	now, timers := q.rt.clock.Now(), &q.rt.timers
	timers.mu.Lock()
	defer timers.mu.Unlock()
	if q.pending[key] == nil {
		q.setTimer(key, now.Add(period)).polledAt = now
	}
}
