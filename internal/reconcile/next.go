package reconcile

import "time"

// NextTimer returns when the first timer is due, if one is set. Whoever moves the clock can stop there,
// so that the timers which follow from it start at the right time.
func (r *Runtime) NextTimer() (due time.Time, set bool) {
	r.timers.mu.Lock()
	defer r.timers.mu.Unlock()
	if len(r.timers.byTime) == 0 {
		return time.Time{}, false
	}
	return r.timers.byTime[0].when, true
}
