package reconcile

const (
	// workersPerStall is how many workers MakeRoom adds. Adding several at once lets the pool outgrow a long run of blocked keys quickly.
	workersPerStall = 4
	maxWorkers      = 4096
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
