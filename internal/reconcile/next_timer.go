package reconcile

import "time"

// NextTimer returns when the earliest timer is due, if any is set. A caller that advances a fake clock can stop
// there, so that any timers which that one sets start from the right time.
func (r *Runtime) NextTimer() (due time.Time, set bool) {
	r.timers.mu.Lock()
	defer r.timers.mu.Unlock()
	if len(r.timers.byTime) == 0 {
		return time.Time{}, false
	}
	return r.timers.byTime[0].when, true
}
