package reconcile

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

// A mutating webhook or policy can store something other than what a controller asked for, such as a Pod that its
// ReplicaSet does not select. The controller then asks again, without end, and never sees an error. Kubernetes'
// client rate limit slows such a runaway down. Our controllers have none, so the runtime looks for it.
//
// A rewrite alone proves nothing: sidecar injectors rewrite every Pod. A runaway is a controller that repeats a write
// far more often than its goal explains, while admission is rewriting, and with no other cause. The other causes are a
// write by an API client, such as a test that deletes Pods, and a timer that wakes idle controllers.

const (
	// A streak may have twice the writes that its goal needs, and this many more.
	spareWrites = 10
	// firstRunawayBackOff doubles up to maxBackOff.
	firstRunawayBackOff = time.Second
	// restPeriod is the pause that ends a streak, if the controllers went idle in it.
	restPeriod = time.Second
	// minSweep is the number of streaks below which ended ones are not worth removing.
	minSweep = 1024
)

// subject identifies the writes that count as repeats of each other.
type subject struct {
	user, verb, subresource string
	kind                    *catalog.Kind
	// Creates with a goal have an owner. Other writes have a name.
	owner           types.UID
	namespace, name string
}

// goal describes what a controller needs from its writes to one subject.
type goal struct {
	writes int
	// detail differs between writes that are not repeats.
	detail string
}

func (g goal) limit() int { return 2*g.writes + spareWrites }

// moment is the time of a write, with how many API writes, idle periods and admission rewrites there had been by then.
type moment struct {
	time                       time.Time
	apiWrites, idles, rewrites uint64
}

// hasNewCause reports whether an API client or a timer may have given the controllers new work since an earlier moment.
func (m moment) hasNewCause(since moment) bool {
	pausedWhileIdle := m.idles != since.idles && m.time.Sub(since.time) >= restPeriod
	return m.apiWrites != since.apiWrites || pausedWhileIdle
}

// streak is a run of repeated writes.
type streak struct {
	detail string
	writes int
	// last is when the latest write began, and rewrites is what admission did to it.
	last     moment
	rewrites []client.Rewrite

	backOffs int
	refusal  *runawayError
}

// isRecovered reports whether the subject has gone long enough without a back-off to forget the earlier ones.
func (s *streak) isRecovered(now time.Time) bool {
	return s.refusal == nil || now.Sub(s.refusal.until) > maxBackOff
}

// runawayError refuses a write until its back-off ends. Its text has no time, since conditions quote it.
type runawayError struct {
	message string
	until   time.Time
}

func (e *runawayError) Error() string { return e.message }

// runaways tracks the streaks of all controllers.
type runaways struct {
	// rewrites counts the writes that admission rewrote. While it is zero, nothing else here is used.
	rewrites atomic.Uint64

	mu      sync.Mutex
	streaks map[subject]*streak
	sweepAt int
	// latest has the most recent rewrites of any controller's write. They are reported for a streak whose own writes were not
	// rewritten, as when a ReplicaSet keeps replacing Pods that lose their labels in the kubelet's status update.
	latest []client.Rewrite
}

func (r *runaways) noteRewrites(rewrites []client.Rewrite) {
	if len(rewrites) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.latest = rewrites
	r.rewrites.Add(1)
}

func (r *runaways) tracks(about subject) bool {
	if r.rewrites.Load() == 0 {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.streaks[about] != nil
}

// check returns an error if the write must wait, and otherwise nil. If this write starts a back-off, nth is that
// back-off's number, counting from 1.
func (r *runaways) check(about subject, g goal, now moment) (refusal *runawayError, nth int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.streaks[about]
	switch {
	case s == nil || s.detail != g.detail:
		return nil, 0
	case s.refusal != nil && now.time.Before(s.refusal.until):
		return s.refusal, 0
	case s.writes < g.limit() || now.hasNewCause(s.last) || now.rewrites == s.last.rewrites:
		return nil, 0
	}
	if s.isRecovered(now.time) {
		s.backOffs = 0
	}
	cause := s.rewrites
	if len(cause) == 0 {
		cause = r.latest
	}
	delay := min(firstRunawayBackOff<<min(s.backOffs, 20), maxBackOff)
	s.refusal = &runawayError{message: explainRunaway(about, cause), until: now.time.Add(delay)}
	s.backOffs++
	// After the back-off the controller gets one more try at its goal, and the wait itself is no new cause.
	s.writes, s.last.time = g.limit()-g.writes, s.refusal.until
	return s.refusal, s.backOffs
}

// count adds a write that changed the cluster to its streak.
func (r *runaways) count(about subject, g goal, began moment, rewrites []client.Rewrite) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.streaks[about]
	if s == nil {
		r.sweep(began)
		s = &streak{}
		r.streaks[about] = s
	}
	if s.detail != g.detail {
		*s = streak{detail: g.detail}
	} else if began.hasNewCause(s.last) {
		s.writes = 0
	}
	s.writes++
	s.last, s.rewrites = began, nil
	if s.writes >= spareWrites { // Rewrites hold whole objects, and most streaks end after one write.
		s.rewrites = rewrites
	}
}

// sweep removes the streaks that have ended, each time that their number has doubled.
func (r *runaways) sweep(now moment) {
	if len(r.streaks) < max(r.sweepAt, minSweep) {
		return
	}
	maps.DeleteFunc(r.streaks, func(_ subject, s *streak) bool { return now.hasNewCause(s.last) && s.isRecovered(now.time) })
	r.sweepAt = 2 * len(r.streaks)
}
