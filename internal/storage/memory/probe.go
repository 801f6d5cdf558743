package memory

import (
	"context"
	"sync/atomic"
)

// A Probe learns what the store did for one request.
type Probe struct {
	unchanged atomic.Bool
	stored    atomic.Bool
	watcher   atomic.Pointer[watcher]
}

type probeKey struct{}

// WithProbe returns a context whose updates and watches report to the probe.
func WithProbe(ctx context.Context, probe *Probe) context.Context {
	return context.WithValue(ctx, probeKey{}, probe)
}

// ProbeOf returns the context's probe, or nil.
func ProbeOf(ctx context.Context) *Probe {
	probe, _ := ctx.Value(probeKey{}).(*Probe)
	return probe
}

// Unchanged reports whether the request's last update stored nothing, because the object was the same.
func (p *Probe) Unchanged() bool { return p.unchanged.Load() }

// Stored reports whether the request has changed any object.
func (p *Probe) Stored() bool { return p.stored.Load() }

// HasBacklog reports whether the request is a watch that has yet to deliver a change. Those that a Tap holds do not count.
func (p *Probe) HasBacklog() bool {
	w := p.watcher.Load()
	if w == nil {
		return false
	}
	hold := w.held.Load()
	if hold == nil {
		return len(w.wake)+len(w.events) > 0
	}
	select {
	case <-hold.Released:
		return true
	default:
		return len(w.events) > 0
	}
}

func reportUpdate(ctx context.Context, unchanged bool) {
	if probe := ProbeOf(ctx); probe != nil {
		probe.unchanged.Store(unchanged)
	}
}

func reportWatch(ctx context.Context, w *watcher) {
	if probe := ProbeOf(ctx); probe != nil {
		probe.watcher.Store(w)
	}
}
