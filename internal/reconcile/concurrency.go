package reconcile

const (
	// workersPerStall is more than one, so that a few steps are enough to outnumber any number of blocked keys.
	workersPerStall = 4
	maxWorkers      = 4096
)

// Overlap raises the number of concurrent reconciles by keys, for a cluster whose writes spend most of their time
// waiting. Call it after the controllers are registered, and before Run.
func (r *Runtime) Overlap(keys int) { r.pool.widen(keys) }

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
