package reconcile

import (
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/kube/catalog"
)

// A Pause is a delay that Kubernetes has and that clients rely on, such as the one before a namespace is emptied. Unlike
// a timer, it may end early when no client can tell: Settle ends every pause, and a controller may end its own.
type Pause struct {
	timers *timers
	resume func()
	over   atomic.Bool

	// The timers' lock guards these.
	timer *timer
	// backstop ends the pause in real time, because a fake clock may never move.
	backstop *time.Timer
}

// Pause adds the key after a pause on the cluster's clock. The key may still be added meanwhile, so its reconciler must check Over.
func (q *Queue[K]) Pause(key K, length time.Duration) *Pause {
	t := &q.rt.timers
	p := &Pause{timers: t, resume: func() { q.Add(key) }}
	if q.rt.muted {
		p.over.Store(true)
		return p
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pauses[p] = struct{}{}
	p.timer = t.schedule(q.rt.clock.Now().Add(length), p.finish)
	p.backstop = time.AfterFunc(length, p.End)
	return p
}

// Over reports whether the pause has ended.
func (p *Pause) Over() bool { return p.over.Load() }

// End ends the pause now, unless it is over.
func (p *Pause) End() {
	p.timers.mu.Lock()
	defer p.timers.mu.Unlock()
	if !p.Over() {
		p.timers.cancel(p.timer)
		p.finish()
	}
}

// finish needs the timers' lock held, and the timer off their heap.
func (p *Pause) finish() {
	p.backstop.Stop()
	delete(p.timers.pauses, p)
	p.over.Store(true)
	p.resume()
}

func (t *timers) endPauses() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for p := range t.pauses {
		t.cancel(p.timer)
		p.finish()
	}
}

// OnAwait registers a handler for a client that has deleted an object of a kind, and now only waits for it to go.
// It runs like any other handler.
func (r *Runtime) OnAwait(kind *catalog.Kind, handle func(Key)) {
	r.onAwait[kind.GroupResource()] = append(r.onAwait[kind.GroupResource()], handle)
}

// Await calls the OnAwait handlers of a resource, after the handlers of every write that has returned.
func (r *Runtime) Await(resource schema.GroupResource, key Key) {
	handlers := r.onAwait[resource]
	if len(handlers) == 0 {
		return
	}
	r.dispatching.Lock()
	defer r.dispatching.Unlock()
	r.dispatchAll()
	for _, handle := range handlers {
		handle(key)
	}
}
