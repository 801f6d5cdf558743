package reconcile

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// stallPeriod is how long waiting keys may see no worker come free before one is added.
const stallPeriod = 50 * time.Millisecond

// pool runs the keys of all queues, oldest first, on about as many workers as there are processors.
// One line for all means that a key with many triggers, such as a ReplicaSet's, comes up once for
// each wave of its Pods and not once for each Pod. An idle pool has no goroutines.
type pool struct {
	// mu also guards the state of every queue.
	mu     sync.Mutex
	ctx    context.Context
	queues []turnTaker
	// tickets numbers the keys in the order in which they came.
	tickets uint64
	// unfinished counts the keys that wait or run.
	unfinished     int
	workers, limit int
	idle           chan struct{}
	wg             sync.WaitGroup
	// idles counts the times that the last key has finished.
	idles atomic.Uint64

	// turns counts the keys that have been taken, so that the watchdog can tell a stall.
	turns, turnsAtLastCheck uint64
	watchdog                *time.Timer
	watching                bool
}

// turnTaker is a queue, whatever its type of key. Both methods are called with pool.mu held.
type turnTaker interface {
	// nextTicket returns the ticket of the oldest key that may run now.
	nextTicket() (uint64, bool)
	// runNext reconciles that key, and releases pool.mu meanwhile.
	runNext(ctx context.Context)
}

func (p *pool) start(ctx context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ctx = ctx
	p.limit += min(max(runtime.GOMAXPROCS(0), 2), 8)
	for range min(p.limit, p.unfinished) {
		p.addWorker()
	}
	p.watch()
}

// stop waits for the workers, whose context must have ended.
func (p *pool) stop() {
	p.mu.Lock()
	if p.watchdog != nil {
		p.watchdog.Stop()
	}
	p.mu.Unlock()
	p.wg.Wait()
}

func (p *pool) running() bool { return p.ctx != nil && p.ctx.Err() == nil }

// enlist counts a key that has joined a queue, and returns its ticket.
func (p *pool) enlist() uint64 {
	p.tickets++
	p.unfinished++
	if p.workers >= p.limit {
		p.watch()
	} else if p.running() {
		p.addWorker()
	}
	return p.tickets
}

func (p *pool) finish() {
	p.unfinished--
	if p.unfinished > 0 {
		return
	}
	p.idles.Add(1)
	if p.idle != nil {
		close(p.idle)
		p.idle = nil
	}
}

// whenIdle returns nil if no key waits or runs, else a channel that closes when that is so.
func (p *pool) whenIdle() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.unfinished == 0 {
		return nil
	}
	if p.idle == nil {
		p.idle = make(chan struct{})
	}
	return p.idle
}

func (p *pool) addWorker() {
	p.workers++
	p.wg.Go(p.work)
}

func (p *pool) work() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.running() {
		queue := p.oldest()
		if queue == nil {
			break
		}
		p.turns++
		queue.runNext(p.ctx)
	}
	p.workers--
}

func (p *pool) oldest() turnTaker {
	var best turnTaker
	var bestTicket uint64
	for _, queue := range p.queues {
		if ticket, ok := queue.nextTicket(); ok && (best == nil || ticket < bestTicket) {
			best, bestTicket = queue, ticket
		}
	}
	return best
}

// watch arms the watchdog, which keeps workers that wait on something slow, such as a webhook, from
// holding up all others. It runs on real time, whatever the cluster's clock says.
func (p *pool) watch() {
	if p.watching || !p.running() {
		return
	}
	p.watching, p.turnsAtLastCheck = true, p.turns
	if p.watchdog == nil {
		p.watchdog = time.AfterFunc(stallPeriod, p.checkForStall)
	} else {
		p.watchdog.Reset(stallPeriod)
	}
}

func (p *pool) checkForStall() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watching = false
	if !p.running() || p.oldest() == nil {
		return
	}
	stalled := p.turns == p.turnsAtLastCheck
	p.watch()
	if stalled {
		p.addWorker()
		p.turnsAtLastCheck++ // The turn that the new worker takes is no sign of progress.
	}
}
