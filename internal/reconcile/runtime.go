// Package reconcile is the runtime that all controllers share: informer caches fed by one ordered stream of changes,
// work queues, and timers on an injected clock.
//
// A controller registers its event handlers and queues before Run. Handlers run one at a time, in the order of the
// writes, after the cache has been updated. They only record work, and never call the cluster.
//
// A key is reconciled by one worker at a time, and the caches show everything that one reconcile wrote before the
// next begins. Controllers therefore need no equivalent of Kubernetes' expectations. A queue may opt out with ToleratingLag.
package reconcile

import (
	"context"
	"errors"
	"hash/maphash"
	"log/slog"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

// Runtime runs the controllers of one cluster.
type Runtime struct {
	cluster client.Cluster
	feed    client.Feed
	release release.Release
	clock   clock.Clock
	log     *slog.Logger

	// dispatching is held while changes are handled.
	dispatching sync.Mutex
	caches      map[*catalog.Kind]changeSink
	onMetadata  []func(client.Change)
	onKinds     []func(*catalog.Catalog)
	onAwait     map[schema.GroupResource][]func(Key)

	past Past
	// muted makes the queues ignore Add while a Past.Settled object is dispatched. That happens before any worker runs.
	muted bool

	pool     pool
	timers   timers
	events   eventLog
	runaways runaways
	stopped  chan struct{}
}

type changeSink interface{ apply(client.Change) }

// New returns a runtime with no controllers.
func New(cluster client.Cluster, rel release.Release, clock clock.Clock, log *slog.Logger) *Runtime {
	r := &Runtime{
		cluster: cluster, feed: cluster.Feed(), release: rel, clock: clock, log: log,
		caches:   map[*catalog.Kind]changeSink{},
		timers:   timers{pauses: map[*Pause]struct{}{}, changed: make(chan struct{}, 1)},
		onAwait:  map[schema.GroupResource][]func(Key){},
		runaways: runaways{streaks: map[subject]*streak{}},
		stopped:  make(chan struct{}),
	}
	r.events.init(clock)
	r.pool.flows.seed = maphash.MakeSeed()
	return r
}

// Client returns a client that acts as the identity. Where admission runs in this process, the client backs off
// from writes that a mutating webhook or policy makes it repeat without end.
func (r *Runtime) Client(identity client.Identity) client.Client {
	if counter, ok := r.cluster.(client.APIWriteCounter); ok {
		return guardedClient{Client: r.cluster.As(identity), rt: r, counter: counter, user: identity.User}
	}
	return r.cluster.As(identity)
}

// Release returns the release of Kubernetes that the cluster is.
func (r *Runtime) Release() release.Release { return r.release }

// Clock returns the cluster's clock. To wait, use Queue.AddAt.
func (r *Runtime) Clock() clock.PassiveClock { return r.clock }

// Starting reports whether the controllers have yet to run out of work for the first time.
func (r *Runtime) Starting() bool { return r.pool.idles.Load() == 0 }

// OnMetadata registers a handler for changes to objects of every kind. The handler may read only their metadata.
func (r *Runtime) OnMetadata(handle func(client.Change)) {
	r.onMetadata = append(r.onMetadata, handle)
}

// OnKinds registers a handler for changes to the set of kinds.
func (r *Runtime) OnKinds(handle func(*catalog.Catalog)) { r.onKinds = append(r.onKinds, handle) }

// busySyncPeriod is how often Run syncs the caches while every worker is busy. They sync between reconciles themselves, and Run
// would only compete with them.
const busySyncPeriod = time.Millisecond

// Run returns once ctx has ended and every worker has stopped.
func (r *Runtime) Run(ctx context.Context) {
	defer close(r.stopped)
	// Fill the caches before any key is reconciled.
	r.Sync()
	r.pool.start(ctx)
	defer r.pool.stop()
	alarm := newAlarm(r.clock)
	defer alarm.stop()
	ready, rest := r.feed.Ready(), time.NewTimer(0)
	defer rest.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ready:
			r.Sync()
			if r.pool.isFull() {
				ready = nil
				rest.Reset(busySyncPeriod)
			}
		case <-rest.C:
			ready = r.feed.Ready()
		case <-r.timers.changed:
			r.timers.fireAndArm(alarm)
		case <-alarm.rings():
			r.timers.fireAndArm(alarm)
		}
	}
}

// Sync brings the caches up to date with every write that has returned. The runtime calls it between
// reconciles; a reconciler may too, to see its own writes sooner. A handler must not.
func (r *Runtime) Sync() {
	r.dispatching.Lock()
	defer r.dispatching.Unlock()
	r.dispatchAll()
}

func (r *Runtime) dispatchAll() {
	if err := r.feed.Read(r.isCached, r.dispatch); err != nil {
		r.log.Error("controllers missed a change", "error", err)
	}
	r.pool.flows.clearCause()
	r.past.Settled = nil // The first read delivers all of them.
}

func (r *Runtime) isCached(kind *catalog.Kind) bool { return r.caches[kind] != nil }

func (r *Runtime) dispatch(change client.Change) {
	if change.Kinds != nil {
		for _, handle := range r.onKinds {
			handle(change.Kinds)
		}
		return
	}
	r.pool.flows.setCause(change.Object)
	uid := change.Object.GetUID()
	if r.past.Settled[uid] {
		r.muted = true
		defer func() { r.muted = false }()
	}
	if cache := r.caches[change.Kind]; cache != nil && !r.past.Opaque[uid] {
		cache.apply(change)
	}
	for _, handle := range r.onMetadata {
		handle(change)
	}
}

// ErrStopped is returned by Settle when the runtime has stopped.
var ErrStopped = errors.New("the cluster has stopped")

// Settle returns when the controllers have handled every write so far, every timer that is due, and all the work that
// those cause. It ends every Pause, but does not wait for future timers or back-off retries.
func (r *Runtime) Settle(ctx context.Context) error { return r.settle(ctx, r.timers.endPauses) }

// Drain is like Settle, but leaves the pauses running. It is for waits that no user has asked for.
func (r *Runtime) Drain(ctx context.Context) error { return r.settle(ctx, func() {}) }

func (r *Runtime) settle(ctx context.Context, afterDispatch func()) error {
	for {
		select {
		case <-r.stopped:
			return ErrStopped
		default:
		}
		// A worker syncs the caches before its key counts as finished, or leaves that to a key that still waits. So no work can be
		// missed between these steps.
		r.dispatching.Lock()
		r.dispatchAll()
		afterDispatch()
		r.timers.fire(r.clock.Now())
		idle := r.pool.whenIdle()
		r.dispatching.Unlock()
		if idle == nil {
			return nil
		}
		select {
		case <-idle:
		case <-r.stopped:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
