package reconcile

const (
	// roomPerStall is more than one, so that the workers outgrow any number of blocked keys in a few steps.
	roomPerStall = 4
	maxWorkers   = 4096
)

// Overlap lets that many more keys run at once, for a cluster whose writes mostly wait. Call it after the
// controllers are registered, and before Run.
func (r *Runtime) Overlap(keys int) { r.pool.widen(keys) }

// MakeRoom says that a worker may be blocked on something outside the cluster, and lets further keys of
// every queue that is not serial run until release is called.
func (r *Runtime) MakeRoom() (release func()) {
	p := &r.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.running() || p.limit >= maxWorkers {
		return func() {}
	}
	p.widen(roomPerStall)
	for p.workers < min(p.limit, p.unfinished) {
		p.addWorker()
	}
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.widen(-roomPerStall)
	}
}

func (p *pool) widen(by int) {
	p.limit += by
	for _, queue := range p.queues {
		queue.(interface{ widen(int) }).widen(by)
	}
}

func (q *Queue[K]) widen(by int) {
	if q.parallel > 1 {
		q.parallel += by
	}
}
