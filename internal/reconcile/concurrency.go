package reconcile

import (
	"sync"
	"sync/atomic"
)

const (
	// workersPerStall is how many workers MakeRoom adds. Adding several at once lets the pool outgrow a long run of blocked keys quickly.
	workersPerStall = 4
	maxWorkers      = 4096
	// minShare is how many calls of ForEach are worth another goroutine.
	minShare = 16
)

// AddWorkers allows n more concurrent reconciles, for a cluster whose writes mostly wait for etcd or the network.
// Call it after the controllers are registered, and before Run.
func (r *Runtime) AddWorkers(n int) { r.pool.widen(n) }

// MakeRoom tells the pool that a worker may be blocked on something outside the cluster. Until release is called, the
// pool has extra workers, and every queue that is not serial may reconcile more keys at once.
func (r *Runtime) MakeRoom() (release func()) {
	p := &r.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.running() || p.limit >= maxWorkers {
		return func() {}
	}
	p.widen(workersPerStall)
	for p.workers < min(p.limit, p.unfinished) {
		p.addWorker()
	}
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.widen(-workersPerStall)
	}
}

// ForEach calls do with each number below count, and returns when all calls have. It is for a reconcile that makes many
// independent writes: a few run in order, and many run as concurrently as the pool's keys do.
func (r *Runtime) ForEach(count int, do func(i int)) {
	r.pool.mu.Lock()
	helpers := min(r.pool.limit, count/minShare) - 1
	r.pool.mu.Unlock()
	var next atomic.Int64
	var panicked atomic.Pointer[any]
	work := func() {
		defer func() {
			if cause := recover(); cause != nil {
				panicked.Store(&cause)
			}
		}()
		for i := next.Add(1) - 1; i < int64(count); i = next.Add(1) - 1 {
			do(int(i))
		}
	}
	var running sync.WaitGroup
	for range helpers {
		running.Go(work)
	}
	work()
	running.Wait()
	if cause := panicked.Load(); cause != nil {
		panic(*cause) // The queue recovers from it, as from any other in a reconcile.
	}
}

func (p *pool) widen(by int) {
	p.limit += by
	for _, queue := range p.queues {
		queue.widen(by)
	}
}

func (q *Queue[K]) widen(by int) {
	if q.parallel > 1 {
		q.parallel += by
	}
}
