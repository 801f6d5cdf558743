package reconcile

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// A conflict means that the caches were stale. They have synced since, so retry immediately, up to this many times.
	immediateRetries = 10
	firstBackOff     = 5 * time.Millisecond
	maxBackOff       = time.Minute
	// maxParallel limits how many workers one queue can occupy.
	maxParallel = 8
	// maxUnsynced is how many reconciles in a row may go without a sync, in a queue that tolerates lag.
	maxUnsynced = 128
)

// Key is the usual key of a queue. The namespace is empty for a cluster-scoped object.
type Key = types.NamespacedName

// KeyOf returns an object's key.
func KeyOf(obj metav1.Object) Key { return Key{Namespace: obj.GetNamespace(), Name: obj.GetName()} }

// Queue is a work queue. A key that is added several times while it waits is reconciled once, and a key that is added
// during its reconcile is reconciled again. A failed reconcile is retried with back-off.
type Queue[K comparable] struct {
	rt           *Runtime
	name         string
	reconcile    func(context.Context, K) error
	toleratesLag bool

	// The pool's lock guards these.
	items             map[K]*item[K]
	waiting           [lanes]line[K]
	failures          map[K]int
	running, parallel int
	unsynced          int

	// The timers' lock guards this.
	pending map[K]*timer
}

// NewQueue registers a work queue. The name is used in logs. reconcile may run for several keys at once.
func NewQueue[K comparable](rt *Runtime, name string, reconcile func(context.Context, K) error) *Queue[K] {
	q := &Queue[K]{
		rt: rt, name: name, reconcile: reconcile, parallel: maxParallel,
		items: map[K]*item[K]{}, failures: map[K]int{}, pending: map[K]*timer{},
	}
	rt.pool.queues = append(rt.pool.queues, q)
	return q
}

// Serial makes the queue reconcile one key at a time, and returns it. Call it before Run.
func (q *Queue[K]) Serial() *Queue[K] {
	q.parallel = 1
	return q
}

// ToleratingLag lets the caches sync only after some of the queue's reconciles while it has a backlog, and returns the queue.
// It is for a reconciler that is safe with stale caches. Call it before Run.
func (q *Queue[K]) ToleratingLag() *Queue[K] {
	q.toleratesLag = true
	return q
}

// Add asks for the key to be reconciled.
func (q *Queue[K]) Add(key K) {
	if q.rt.muted {
		return
	}
	q.rt.pool.mu.Lock()
	defer q.rt.pool.mu.Unlock()
	in := q.rt.pool.flows.charge()
	switch it := q.items[key]; {
	case it == nil:
		if len(q.items) == 0 {
			q.rt.pool.activate(q)
		}
		it = &item[K]{key: key}
		q.items[key] = it
		q.rt.pool.unfinished++
		q.enqueue(it, in)
	case it.running && it.dirty:
		it.lane = min(it.lane, in)
	case it.running:
		it.dirty, it.lane = true, in
	case in < it.lane:
		q.waiting[it.lane].remove(it)
		q.enqueue(it, in)
	}
}

// AddAfter adds the key after a delay on the cluster's clock. See AddAt.
func (q *Queue[K]) AddAfter(key K, delay time.Duration) { q.AddAt(key, q.rt.clock.Now().Add(delay)) }

// AddAt adds the key when the cluster's clock reaches a time. A key has only one timer, which keeps the earliest time
// requested, so every reconcile should request the next time that it needs.
func (q *Queue[K]) AddAt(key K, when time.Time) {
	if q.rt.muted || !when.After(q.rt.clock.Now()) {
		q.Add(key)
		return
	}
	timers := &q.rt.timers
	timers.mu.Lock()
	defer timers.mu.Unlock()
	if existing := q.pending[key]; existing != nil {
		timers.advance(existing, when)
		return
	}
	q.setTimer(key, when)
}

// setTimer needs the timers' lock held.
func (q *Queue[K]) setTimer(key K, when time.Time) *timer {
	q.pending[key] = q.rt.timers.schedule(when, func() {
		delete(q.pending, key)
		q.Add(key)
	})
	return q.pending[key]
}

// CancelTimer cancels the key's timer, if it has one. Call it when the object has been deleted.
func (q *Queue[K]) CancelTimer(key K) {
	timers := &q.rt.timers
	timers.mu.Lock()
	defer timers.mu.Unlock()
	if existing := q.pending[key]; existing != nil {
		timers.cancel(existing)
		delete(q.pending, key)
	}
}

func (q *Queue[K]) enqueue(it *item[K], in lane) {
	it.lane, it.ticket = in, q.rt.pool.issueTicket()
	q.waiting[in].push(it)
}

func (q *Queue[K]) nextTickets() (tickets [lanes]uint64) {
	for in, waiting := range q.waiting {
		if waiting.first != nil && q.running < q.parallel {
			tickets[in] = waiting.first.ticket
		}
	}
	return tickets
}

func (q *Queue[K]) runNext(ctx context.Context, in lane) {
	it := q.waiting[in].first
	q.waiting[in].remove(it)
	key := it.key
	it.running = true
	q.running++
	failures := q.failures[key]

	pool := &q.rt.pool
	pool.mu.Unlock()
	err := q.attempt(ctx, key)
	pool.mu.Lock()
	if err != nil || !q.leavesSyncToNext(it) {
		pool.mu.Unlock()
		q.rt.Sync()
		if err != nil && ctx.Err() == nil {
			q.retry(key, failures, err)
		}
		pool.mu.Lock()
	}

	if err != nil {
		q.failures[key] = failures + 1
	} else if failures > 0 {
		delete(q.failures, key)
	}
	q.running--
	if it.running = false; it.dirty {
		it.dirty = false
		q.enqueue(it, it.lane)
		return
	}
	if delete(q.items, key); len(q.items) == 0 {
		pool.deactivate(q)
	}
	pool.finish()
}

// leavesSyncToNext reports whether the caches need no sync after a key's reconcile, because one of the waiting keys will do it.
func (q *Queue[K]) leavesSyncToNext(it *item[K]) bool {
	if q.toleratesLag && !it.dirty && q.waiting[bulkLane].first != nil && q.unsynced < maxUnsynced {
		q.unsynced++
		return true
	}
	q.unsynced = 0
	return false
}

// attempt runs one reconcile, and recovers from a panic so that one bad object cannot end the process, which may be a
// user's test.
func (q *Queue[K]) attempt(ctx context.Context, key K) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
			q.rt.log.Error("controller panicked", "controller", q.name, "key", key, "panic", cause, "stack", string(debug.Stack()))
		}
	}()
	return q.reconcile(ctx, key)
}

func (q *Queue[K]) retry(key K, failures int, err error) {
	if apierrors.IsConflict(err) && failures < immediateRetries {
		q.Add(key)
		return
	}
	delay := min(firstBackOff<<min(failures, 20), maxBackOff)
	if runaway, ok := errors.AsType[*runawayError](err); ok {
		delay = runaway.until.Sub(q.rt.clock.Now())
	}
	q.rt.log.Info("controller will retry", "controller", q.name, "key", key, "after", delay, "error", err)
	q.AddAfter(key, delay)
}
