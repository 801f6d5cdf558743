package faults

import (
	"slices"

	"k8s.io/apimachinery/pkg/watch"

	"kinship.dev/kinship/internal/storage/memory"
)

// tapRead returns the tap for a list or a watch, or says that it is to be refused.
func (in *Injector) tapRead(r *Request, wanted read) (tap memory.Tap, refused bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	tap.Compacted = in.compacted[watched{r.Client, r.Resource}]
	// stale holds a watch on a server that is behind.
	var stale *memory.Hold
	if i := slices.IndexFunc(in.armed, func(a *Armed) bool {
		return a.Client == r.Client && a.Fault.Kind == Rewind && a.Fault.MatchesResource(r.Resource)
	}); i >= 0 {
		rewind := in.armed[i]
		past := rewind.Fault.ResourceVersion
		switch {
		case wanted.accepts(past):
			tap.Past, r.Fault = past, Rewind
			stale = &memory.Hold{Released: rewind.cleared}
			rewind.count()
		case wanted.streamed && !slices.Contains(rewind.refused, r.Resource):
			// A stale server cannot stream the newest state. After an error, client-go asks for a list of any age.
			rewind.refused = append(rewind.refused, r.Resource)
			return tap, true
		case !wanted.hasState && wanted.revision != 0 && wanted.revision <= past:
			stale = &memory.Hold{Released: rewind.cleared}
		}
	}
	client, resource := r.Client, r.Resource
	tap.Hold = func(event watch.Event) *memory.Hold {
		if !in.inUse.Load() {
			return nil
		}
		e := eventOf(resource, event)
		if observer := in.currentObserver(); observer != nil {
			observer.Event(client, e)
		}
		if hold := in.hold(client, e); hold != nil {
			return hold
		}
		return stale
	}
	return tap, false
}
