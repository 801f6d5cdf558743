package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/base/wake"
)

// Failed requests and discovery are retried with exponential backoff, from firstPause up to longestPause. While the cluster
// is unreachable, discovery is retried at least every longestPauseLost.
const (
	firstPause       = 250 * time.Millisecond
	longestPause     = 30 * time.Second
	longestPauseLost = 2 * time.Second
)

// A cluster that hangs breaks no watch. So it is pinged after each pingPause, and counts as lost if it takes over pingTimeout.
const pingPause, pingTimeout = 5 * time.Second, 10 * time.Second

// Observer is called for each change, by one goroutine at a time. before is nil for a new object, and after is nil for a
// deleted one. version is the change's resourceVersion, or empty if a relist revealed the change.
type Observer func(before, after *snapshot.Object, version string)

// Mirror keeps a copy of a cluster up to date by watching it, and survives lost connections.
type Mirror struct {
	opts    Options
	api     *api
	observe Observer
	// discoveryStale triggers discovery, which also shows whether the cluster is reachable.
	discoveryStale chan struct{}
	cancel         context.CancelFunc
	workers        sync.WaitGroup

	mu           sync.Mutex
	kinds        []*snapshot.Kind
	undiscovered []snapshot.Gap
	feeds        map[schema.GroupKind]*feed
	// hidden has the kinds that ceased to be served while they might have objects.
	hidden  map[schema.GroupKind]bool
	lost    error
	version int
	// changed is closed when the version moves on, and recovered when the cluster answers again.
	changed, recovered chan struct{}
}

// State is a Mirror at one moment.
type State struct {
	Snapshot *snapshot.Snapshot
	// Lost is why the cluster does not answer, if it does not. The snapshot is then what was last seen.
	Lost error
	// Unwatched are the kinds that can be listed but whose watches fail, and so lag.
	Unwatched []string
}

// Follow reads a cluster as Read does, with every namespace, and then watches it until Stop.
func Follow(ctx context.Context, config *rest.Config, opts Options, observe Observer) (*Mirror, error) {
	client, err := newAPI(config, opts.Keep)
	if err != nil {
		return nil, fmt.Errorf("connect to the cluster: %w", err)
	}
	m := &Mirror{
		opts: opts, api: client, observe: observe, discoveryStale: make(chan struct{}, 1),
		feeds: map[schema.GroupKind]*feed{}, hidden: map[schema.GroupKind]bool{},
		changed: make(chan struct{}), recovered: make(chan struct{}),
	}
	ctx, m.cancel = context.WithCancel(ctx)
	if err := m.discover(ctx); err != nil {
		m.Stop()
		return nil, fmt.Errorf("read the cluster at %s: %w", config.Host, err)
	}
	m.workers.Go(func() { m.supervise(ctx) })
	m.workers.Go(func() { m.ping(ctx) })
	return m, nil
}

// Stop ends the watches, and waits for them.
func (m *Mirror) Stop() {
	m.cancel()
	m.workers.Wait()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.advance()
}

// Version returns a number that grows with each change, and a channel that is closed at the next.
func (m *Mirror) Version() (int, <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.version, m.changed
}

// State returns what the mirror holds now.
func (m *Mirror) State() State {
	m.mu.Lock()
	state := State{Lost: m.lost}
	found := snapshot.Input{Record: snapshot.Record{Time: time.Now().UTC(), Kinds: m.kinds, Gaps: slices.Clone(m.undiscovered)}}
	for _, f := range m.feeds {
		found.Objects = slices.AppendSeq(found.Objects, maps.Values(f.objects))
		found.Listed, found.Gaps = append(found.Listed, f.listed...), append(found.Gaps, f.gaps...)
		if f.unwatched() {
			state.Unwatched = append(state.Unwatched, f.kind.String())
		}
	}
	m.mu.Unlock()
	// snapshot.New modifies its objects, so each snapshot gets copies.
	copies := make([]snapshot.Object, len(found.Objects))
	for i, obj := range found.Objects {
		copies[i] = *obj
		found.Objects[i] = &copies[i]
	}
	slices.Sort(state.Unwatched)
	state.Snapshot = snapshot.New(found)
	return state
}

// Whole asks the cluster for an object with its body, which the mirror holds only for some kinds.
func (m *Mirror) Whole(ctx context.Context, obj *snapshot.Object) (*snapshot.Object, error) {
	at := addressOf(obj.Type, obj.Namespace, obj.Name)
	whole, err := m.api.get(ctx, at, true)
	if err == nil && whole.UID != obj.UID {
		return nil, at.notFound()
	}
	return whole, err
}

// ReadReleases reads the Helm records that Read would, and those of one more release, into the mirror. It keeps only their Summary.
// A record that cannot be read stays without one.
func (m *Mirror) ReadReleases(ctx context.Context, snap *snapshot.Snapshot, release string) {
	_ = each(ctx, unreadRecords(snap.Objects(), release), func(ctx context.Context, record *snapshot.Object) error { // It never fails.
		if whole, err := m.Whole(ctx, record); err == nil && whole.Summary != nil {
			m.keepSummary(record.Type.GroupKind(), whole)
		}
		return nil
	})
}

func (m *Mirror) keepSummary(gk schema.GroupKind, whole *snapshot.Object) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if f := m.feeds[gk]; f != nil && f.objects[whole.UID] != nil && f.objects[whole.UID].ResourceVersion == whole.ResourceVersion {
		summarized := *f.objects[whole.UID]
		summarized.Summary, f.objects[whole.UID] = whole.Summary, &summarized
		m.advance()
	}
}

func (m *Mirror) advance() {
	m.version++
	close(m.changed)
	m.changed = make(chan struct{})
}

func (m *Mirror) askForDiscovery() {
	wake.Up(m.discoveryStale)
}

// supervise repeats discovery. After a trigger it does so quickly at first, because a new kind takes a moment to be served.
func (m *Mirror) supervise(ctx context.Context) {
	for pause := longestPause; ; {
		select {
		case <-ctx.Done():
			return
		case <-m.discoveryStale:
			pause = firstPause
		case <-time.After(pause):
			pause = min(2*pause, longestPause)
		}
		err := m.discover(ctx)
		if err != nil {
			pause = min(pause, longestPauseLost)
		}
		m.setLost(err)
		if pause == longestPause {
			// Ages and deadlines count from a snapshot's time, which must not stand still.
			m.mu.Lock()
			m.advance()
			m.mu.Unlock()
		}
	}
}

func (m *Mirror) ping(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pingPause):
		}
		patience, cancel := context.WithTimeout(ctx, pingTimeout)
		_, _ = send(patience, m.api.client.Get().AbsPath("/version")) // Any answer will do, and the watches notice a refused connection.
		if errors.Is(patience.Err(), context.DeadlineExceeded) {
			m.setLost(fmt.Errorf("the API server has not answered for %s", pingTimeout))
			m.askForDiscovery()
		}
		cancel()
	}
}

func (m *Mirror) setLost(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if (err == nil) == (m.lost == nil) {
		return
	}
	m.lost = err
	if err == nil {
		close(m.recovered)
		m.recovered = make(chan struct{})
	}
	m.advance()
}

// discover gives each kind that the cluster serves a feed, and ends the others.
func (m *Mirror) discover(ctx context.Context) error {
	kinds, gaps, err := m.api.discover(ctx)
	if err != nil {
		return err
	}
	served := map[schema.GroupKind]*snapshot.Kind{}
	for _, kind := range snapshot.New(snapshot.Input{Record: snapshot.Record{Kinds: kinds}}).Kinds() {
		if listable(kind) {
			served[kind.GroupKind()] = kind
		}
	}
	fresh := m.replaceFeeds(served, kinds, gaps)
	err = each(ctx, fresh, m.relist)
	for _, f := range fresh {
		var life context.Context
		life, f.cancel = context.WithCancel(ctx)
		m.workers.Go(func() { m.follow(life, f) })
	}
	return err
}

// replaceFeeds returns the feeds that are yet to be started.
func (m *Mirror) replaceFeeds(served map[schema.GroupKind]*snapshot.Kind, kinds []*snapshot.Kind, gaps []snapshot.Gap) (fresh []*feed) {
	m.mu.Lock()
	defer m.mu.Unlock()
	changed := len(gaps) != len(m.undiscovered)
	for gk, f := range m.feeds {
		if served[gk] != nil {
			continue
		}
		f.cancel()
		// If a kind is no longer served but its CRD was not deleted, its objects may still exist.
		m.hidden[gk] = !f.crdDeleted
		if f.crdDeleted {
			for _, old := range f.lastSeen() {
				m.observe(old, nil, "")
			}
		}
		delete(m.feeds, gk)
		changed = true
	}
	for gk, kind := range served {
		old := m.feeds[gk]
		if old != nil && old.kind.GVR() == kind.GVR() {
			continue
		}
		f := &feed{kind: kind}
		wasHidden := m.hidden[gk] || slices.ContainsFunc(m.undiscovered, func(gap snapshot.Gap) bool { return gap.Group == gk.Group })
		if old != nil {
			old.cancel()
			f.objects, f.outOfSight, f.whole = old.objects, old.outOfSight, old.whole
		} else if m.kinds != nil && !wasHidden {
			f.whole = []snapshot.Scope{snapshot.ScopeOf(gk, "")} // A new kind had no objects.
		}
		m.feeds[gk], fresh = f, append(fresh, f)
	}
	m.kinds, m.undiscovered = kinds, gaps
	if changed {
		m.advance()
	}
	return fresh
}
