package reconcile

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"kinship.dev/kinship/internal/base/stack"
)

// stallPeriod is how long keys may wait with no worker becoming free before the pool adds a worker.
const stallPeriod = 50 * time.Millisecond

// pool is the worker pool that all work queues share. It has about one worker per processor, and no goroutines while idle.
//
// Keys run in the order in which they were enqueued. That batches work: a key with many triggers, such as a ReplicaSet's, is
// reconciled once for each wave of Pod changes, not once for each Pod. The one exception keeps a cascade from delaying other
// work: at every other turn, a key of a small flow goes before older keys of large ones.
type pool struct {
	// mu also guards the state of every queue.
	mu     sync.Mutex
	ctx    context.Context
	queues []workQueue
	// active are the queues that have keys.
	active []workQueue
	flows  flows
	// overtook says that the last key to start went before an older one.
	overtook bool
	// tickets numbers the keys in the order in which they were enqueued.
	tickets uint64
	// unfinished counts the keys that are waiting or being reconciled.
	unfinished     int
	workers, limit int
	idle           chan struct{}
	wg             sync.WaitGroup
	// idles counts how many times the pool has become idle.
	idles atomic.Uint64

	// started counts the reconciles that have begun, so that the watchdog can detect a stall.
	started, startedAtLastCheck uint64
	watchdog                    *time.Timer
	watching                    bool
}

// workQueue is a Queue of any key type. Its methods are called with pool.mu held.
type workQueue interface {
	// nextTickets returns, for each lane, the ticket of the oldest key that may run now, or zero.
	nextTickets() [lanes]uint64
	// runNext reconciles that key of a lane, and releases pool.mu meanwhile.
	runNext(ctx context.Context, in lane)
	// widen changes how many keys may be reconciled at once, unless the queue is serial.
	widen(by int)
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

func (p *pool) isFull() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.workers >= p.limit
}

func (p *pool) activate(queue workQueue) { p.active = append(p.active, queue) }

func (p *pool) deactivate(queue workQueue) {
	p.active = slices.DeleteFunc(p.active, func(other workQueue) bool { return other == queue })
}

// issueTicket makes sure that a worker will take a newly enqueued key, and returns its ticket.
func (p *pool) issueTicket() uint64 {
	p.tickets++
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
	p.flows.reset()
	if p.idle != nil {
		close(p.idle)
		p.idle = nil
	}
}

// whenIdle returns a channel that closes when no key is waiting or running, or nil if that is already so.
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
	stack.Grow()
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.running() {
		queue, in := p.choose()
		if queue == nil {
			break
		}
		p.started++
		queue.runNext(p.ctx, in)
	}
	p.workers--
}

// choose returns the queue and lane of the key to run next, or nil if none may run now.
func (p *pool) choose() (workQueue, lane) {
	queues, tickets := p.oldest()
	in, overtakes := smallLane, false
	switch {
	case queues[smallLane] == nil:
		in, p.flows.uncaused = bulkLane, 0
	case queues[bulkLane] == nil || tickets[smallLane] < tickets[bulkLane]:
	case p.overtook:
		in = bulkLane
	default:
		overtakes = true
	}
	p.overtook = overtakes
	return queues[in], in
}

// oldest returns, for each lane, the queue and ticket of the oldest key that may run now.
func (p *pool) oldest() (queues [lanes]workQueue, tickets [lanes]uint64) {
	for _, queue := range p.active {
		for in, ticket := range queue.nextTickets() {
			if ticket != 0 && (queues[in] == nil || ticket < tickets[in]) {
				queues[in], tickets[in] = queue, ticket
			}
		}
	}
	return queues, tickets
}

// watch arms the watchdog, which adds a worker when all are blocked on something slow, such as a webhook. It uses
// real time, not the cluster's clock.
func (p *pool) watch() {
	if p.watching || !p.running() {
		return
	}
	p.watching, p.startedAtLastCheck = true, p.started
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
	if _, tickets := p.oldest(); !p.running() || tickets == [lanes]uint64{} {
		return
	}
	stalled := p.started == p.startedAtLastCheck
	p.watch()
	if stalled {
		p.addWorker()
		p.startedAtLastCheck++ // The new worker's first reconcile does not count as progress.
	}
}
