package faults

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"kinship.dev/kinship/internal/storage/memory"
)

// An Observer follows every client's requests for objects.
type Observer interface {
	// Begin is called before a request is served, and may delay it. end is called once the request has its result.
	Begin(ctx context.Context, r *Request) (end func())
	// Event is called for each change that a client's watch is about to send, or to hold.
	Event(client string, e Event)
}

// Injector holds a cluster's armed faults. While it has none and no Observer, a request or an event costs it one atomic load.
type Injector struct {
	revision func() uint64
	inUse    atomic.Bool

	mu       sync.Mutex
	observer Observer
	armed    []*Armed
	lastID   int
	// compacted has, after a Skip, the oldest revision from which a client can resume a watch.
	compacted map[watched]uint64
}

type watched struct{ client, resource string }

// NewInjector returns an Injector for the store whose newest revision the function returns.
func NewInjector(revision func() uint64) *Injector {
	return &Injector{revision: revision, compacted: map[watched]uint64{}}
}

// Armed is a fault that waits for its request or event, or has fired and is not yet cleared.
type Armed struct {
	ID     int
	Client string
	Fault  Fault

	injector       *Injector
	fired, cleared chan struct{}

	// The injector's lock guards the rest.
	matches int
	// lastRevision is that of the last event counted, since several watches may send the same one.
	lastRevision uint64
	// holding is the resource whose watches a Lag or a Skip holds, once it has fired.
	holding string
	// refused has the resources for which a Rewind has refused a streamed list.
	refused []string
}

// Observe sets the one observer.
func (in *Injector) Observe(observer Observer) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.observer = observer
	in.inUse.Store(true)
}

// Arm aims a fault at the client with that user name.
func (in *Injector) Arm(client string, fault Fault) *Armed {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.lastID++
	a := &Armed{ID: in.lastID, Client: client, Fault: fault, injector: in, fired: make(chan struct{}), cleared: make(chan struct{})}
	in.armed = append(in.armed, a)
	in.inUse.Store(true)
	return a
}

// All returns the faults that have not been cleared, oldest first.
func (in *Injector) All() []*Armed {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.armed)
}

// Fired returns a channel that is closed when the fault fires.
func (a *Armed) Fired() <-chan struct{} { return a.fired }

// Cleared returns a channel that is closed by Clear.
func (a *Armed) Cleared() <-chan struct{} { return a.cleared }

// HasFired reports whether the fault has fired.
func (a *Armed) HasFired() bool {
	select {
	case <-a.fired:
		return true
	default:
		return false
	}
}

// Clear ends the fault: a crashed client is served again, and held watches go on, or for a Skip end with 410.
func (a *Armed) Clear() {
	in := a.injector
	revision := in.revision()
	in.mu.Lock()
	defer in.mu.Unlock()
	i := slices.Index(in.armed, a)
	if i < 0 {
		return
	}
	if a.Fault.Kind == Skip && a.holding != "" {
		in.compacted[watched{a.Client, a.holding}] = revision
	}
	in.armed = slices.Delete(in.armed, i, i+1)
	in.inUse.Store(len(in.armed) > 0 || in.observer != nil)
	close(a.cleared)
}

// count notes one more match, and reports whether the fault fires at it. The caller holds the lock.
func (a *Armed) count() bool {
	a.matches++
	fires := a.matches == max(a.Fault.Nth, 1)
	if fires {
		close(a.fired)
	}
	return fires
}

// fire counts a request for each waiting fault of some kinds, until one fires. It returns that one, or nil.
func (in *Injector) fire(r *Request, kinds ...Kind) *Armed {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, a := range in.armed {
		if a.awaits(r, kinds...) && a.count() {
			r.Fault = a.Fault.Kind
			return a
		}
	}
	return nil
}

func (a *Armed) awaits(r *Request, kinds ...Kind) bool {
	return a.Client == r.Client && slices.Contains(kinds, a.Fault.Kind) && !a.HasFired() && a.Fault.matchesRequest(r)
}

func (in *Injector) has(wanted func(*Armed) bool) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.ContainsFunc(in.armed, wanted)
}

func (in *Injector) currentObserver() Observer {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.observer
}

// hold returns what keeps back a client's event, or nil.
func (in *Injector) hold(client string, e Event) *memory.Hold {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, a := range in.armed {
		if a.Client != client || a.Fault.Kind != Lag && a.Fault.Kind != Skip {
			continue
		}
		if a.holding == "" && e.Revision > a.lastRevision && a.Fault.MatchesEvent(e) {
			if a.lastRevision = e.Revision; a.count() {
				a.holding = e.Resource
			}
		}
		if a.holding == e.Resource && e.Revision >= a.lastRevision {
			return &memory.Hold{Released: a.cleared, Expires: a.Fault.Kind == Skip}
		}
	}
	return nil
}
