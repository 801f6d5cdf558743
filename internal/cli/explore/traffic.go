package explore

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/apiserver/faults"
)

// maxLogged bounds a run's log of requests, and of events, against a hot loop.
const maxLogged = 20_000

// An entry is a request of the operator, a stored write of the test, or a note of what was done to the operator.
type entry struct {
	faults.Request
	byTest bool
	note   string
	step   int
	at     time.Duration
	// writes is how many writes the cluster had stored when the request began, apart from Leases and Events.
	writes int64
}

// A delivery is an event of one of the operator's watches.
type delivery struct {
	faults.Event
	step int
}

// A turn is a write of the test that waits for the run to let it proceed.
type turn struct {
	isDelete bool
	proceed  chan struct{}
}

// traffic is a run's faults.Observer. It logs requests, knows what the operator has open, and queues the test's writes.
type traffic struct {
	operator string
	began    time.Time
	turns    chan turn
	// ended is closed once nobody takes turns.
	ended chan struct{}
	// step is the test's current step, and writes counts as for an entry. The store's observer uses both.
	step, writes atomic.Int64

	mu         sync.Mutex
	log        []entry
	deliveries []delivery
	delivered  map[uint64]bool
	testWrites int
	// afterDelete means that the test's last stored write was a delete.
	afterDelete bool
	leases      map[types.NamespacedName]bool

	// lastActive is when something new last happened. repeated has the requests since then, which are no longer new.
	lastActive, lastRequest time.Time
	repeated                map[requestKey]bool
	connected               bool
	open                    int
	// owed has the resources that the operator is about to watch, once its back-off has passed.
	owed map[string]bool
}

type requestKey struct {
	verb string
	faults.Target
}

func newTraffic(operator string) *traffic {
	return &traffic{
		operator: operator, began: time.Now(), turns: make(chan turn), ended: make(chan struct{}), delivered: map[uint64]bool{},
		leases: map[types.NamespacedName]bool{}, repeated: map[requestKey]bool{}, owed: map[string]bool{},
	}
}

// Begin implements faults.Observer.
func (t *traffic) Begin(ctx context.Context, r *faults.Request) (end func()) {
	isOperator := r.Client == t.operator
	switch {
	case isOperator && r.Resource == faults.LeaseResource:
		return func() { t.endLeaseRequest(r) }
	case faults.IsBackground(r.Resource), !isOperator && !r.IsWrite():
		return func() {}
	case isOperator:
		return t.beginOperatorRequest(r)
	}
	waiting := turn{isDelete(r.Verb), make(chan struct{})}
	select {
	case t.turns <- waiting:
		<-waiting.proceed
	case <-t.ended:
	case <-ctx.Done():
	}
	return t.beginTestWrite(r)
}

func isDelete(verb string) bool { return verb == "delete" || verb == "deletecollection" }

func (t *traffic) endLeaseRequest(r *faults.Request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.Stored {
		t.leases[types.NamespacedName{Namespace: r.Namespace, Name: r.Name}] = true
	}
}

// add logs an entry, and returns its index, or -1 if the log is full. The caller holds the lock.
func (t *traffic) add(e entry) int {
	if len(t.log) >= maxLogged && e.note == "" && !e.byTest {
		return -1
	}
	e.step, e.at, e.writes = int(t.step.Load()), time.Since(t.began), t.writes.Load()
	t.log = append(t.log, e)
	return len(t.log) - 1
}

func (t *traffic) beginOperatorRequest(r *faults.Request) (end func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	index, key := t.add(entry{Request: *r}), requestKey{r.Verb, r.Target}
	t.connected = true
	if !t.repeated[key] {
		t.repeated[key], t.lastActive = true, time.Now()
	}
	if r.Verb == "watch" {
		delete(t.owed, r.Resource)
		return func() {}
	}
	t.open++
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.open--
		t.lastRequest = time.Now()
		if index >= 0 {
			t.log[index].Request = *r
		}
	}
}

func (t *traffic) beginTestWrite(r *faults.Request) (end func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	index := t.add(entry{Request: *r, byTest: true})
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.log[index].Request = *r
		if r.Stored {
			t.testWrites, t.afterDelete = t.testWrites+1, isDelete(r.Verb)
		}
	}
}

// Event implements faults.Observer.
func (t *traffic) Event(client string, e faults.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if client == t.operator && !faults.IsBackground(e.Resource) && !t.delivered[e.Revision] && len(t.deliveries) < maxLogged {
		t.delivered[e.Revision] = true
		t.deliveries = append(t.deliveries, delivery{e, int(t.step.Load())})
	}
}

// stir notes that something has happened to which the operator may react.
func (t *traffic) stir() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lastActive = time.Now()
	clear(t.repeated)
}

func (t *traffic) note(text string) {
	t.stir()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.add(entry{note: text})
}

// expectWatches notes that the operator will watch the resources, and if it is a new process that it has yet to connect.
func (t *traffic) expectWatches(resources []string, isNewProcess bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if isNewProcess {
		t.connected = false
		clear(t.owed)
	}
	for _, resource := range resources {
		t.owed[resource] = true
	}
}

// pulse is what the traffic says of the operator at one moment.
type pulse struct {
	connected bool
	// pending means that a request is open or a watch is owed.
	pending bool
	// still is how long nothing new has happened, and silent how long the operator has made no request at all.
	still, silent time.Duration
}

func (t *traffic) pulse() pulse {
	t.mu.Lock()
	defer t.mu.Unlock()
	return pulse{t.connected, t.open+len(t.owed) > 0, time.Since(t.lastActive), time.Since(t.lastRequest)}
}

// nextStep returns the step that the test's next write begins, and whether its last one was a delete.
func (t *traffic) nextStep() (step int, afterDelete bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.testWrites + 1, t.afterDelete
}

func (t *traffic) heldLeases() []types.NamespacedName {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.leases))
}

func (t *traffic) logs() ([]entry, []delivery) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.log), slices.Clone(t.deliveries)
}
