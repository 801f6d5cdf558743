package memory

import (
	"context"
	"sync/atomic"
)

// A Probe learns what the store did for one request.
type Probe struct {
	unchanged atomic.Bool
	watcher   atomic.Pointer[watcher]
}

type probeKey struct{}

// WithProbe returns a context whose updates and watches report to the probe.
func WithProbe(ctx context.Context, probe *Probe) context.Context {
	return context.WithValue(ctx, probeKey{}, probe)
}

// Unchanged reports whether the request's last update stored nothing, because the object was the same.
func (p *Probe) Unchanged() bool { return p.unchanged.Load() }

// HasBacklog reports whether the request is a watch that has yet to deliver a change.
func (p *Probe) HasBacklog() bool {
	w := p.watcher.Load()
	return w != nil && len(w.wake)+len(w.events) > 0
}

func reportUpdate(ctx context.Context, unchanged bool) {
	if probe, ok := ctx.Value(probeKey{}).(*Probe); ok {
		probe.unchanged.Store(unchanged)
	}
}

func reportWatch(ctx context.Context, w *watcher) {
	if probe, ok := ctx.Value(probeKey{}).(*Probe); ok {
		probe.watcher.Store(w)
	}
}
