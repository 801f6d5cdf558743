package live

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// feed is one kind's part of a Mirror, whose lock guards it.
type feed struct {
	kind    *snapshot.Kind
	cancel  context.CancelFunc
	objects map[types.UID]*snapshot.Object
	// listed has the scope that the last list read, if it read one, and version is where to watch from.
	listed  []snapshot.Scope
	version string
	gaps    []snapshot.Gap
	// whole is the scope of which objects has all that existed at some time, if there is one. A difference
	// from the next list of that scope is a change in the cluster.
	whole []snapshot.Scope
	// failedWatches counts those in a row that were refused or ended early.
	failedWatches int
	// undefined is set once the kind's CustomResourceDefinition is being deleted.
	undefined bool
}

func (f *feed) unwatched() bool { return f.failedWatches > 1 && len(f.listed) > 0 }

func anyFailed(gaps []snapshot.Gap) bool {
	return slices.ContainsFunc(gaps, func(gap snapshot.Gap) bool { return gap.Cause == snapshot.Failed })
}

// follow watches a kind, and lists it afresh whenever the watch cannot go on.
func (m *Mirror) follow(ctx context.Context, f *feed) {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		m.mu.Lock()
		listed, version, failed, recovered := f.listed, f.version, anyFailed(f.gaps), m.recovered
		m.mu.Unlock()
		if len(listed) > 0 {
			if m.watch(ctx, f, listed[0].Namespace, version, failed) {
				pause = firstPause
			} else {
				m.countFailedWatches(f, 1)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-recovered:
			pause = firstPause
		case <-time.After(pause):
		}
		if m.relist(ctx, f) != nil {
			m.askForDiscovery()
		}
	}
}

// watch reports whether the watch worked. One of a single namespace ends when it is worth listing all of
// them again: after a while if that failed, and otherwise once it is allowed.
func (m *Mirror) watch(ctx context.Context, f *feed, namespace, version string, failedElsewhere bool) bool {
	const proven = 5 * time.Second
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if failedElsewhere {
		defer time.AfterFunc(longestPause, cancel).Stop()
	} else if namespace != "" {
		m.workers.Go(func() {
			defer cancel()
			m.awaitWiderAccess(ctx, f.kind)
		})
	}
	trial := time.AfterFunc(proven, func() { m.countFailedWatches(f, 0) })
	err := m.api.watch(ctx, addressOf(f.kind, namespace, ""), m.opts.wantsBody(f.kind), version,
		func(event watch.EventType, obj *snapshot.Object) { m.apply(f, event, obj) })
	if ctx.Err() == nil && !apierrors.IsForbidden(err) && !apierrors.IsMethodNotSupported(err) {
		m.askForDiscovery()
	}
	return !trial.Stop() || ctx.Err() != nil
}

func (m *Mirror) awaitWiderAccess(ctx context.Context, kind *snapshot.Kind) {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		if _, err := send(ctx, request(m.api.client, addressOf(kind, "", ""), false, "PartialObjectMetadataList").Param("limit", "1")); err == nil {
			return
		}
	}
}

// countFailedWatches adds to the count, or with 0 resets it.
func (m *Mirror) countFailedWatches(f *feed, more int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := f.unwatched()
	if f.failedWatches += more; more == 0 {
		f.failedWatches = 0
	}
	if f.unwatched() != before {
		m.advance()
	}
}

func (m *Mirror) apply(f *feed, event watch.EventType, obj *snapshot.Object) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.feeds[f.kind.GroupKind()] != f {
		return
	}
	before := f.objects[obj.UID]
	if event != watch.Deleted {
		f.objects[obj.UID] = obj
		m.observe(before, obj, obj.ResourceVersion)
	} else if before != nil {
		delete(f.objects, obj.UID)
		m.observe(before, nil, obj.ResourceVersion)
	}
	switch f.kind.Name {
	case "CustomResourceDefinition":
		for _, defined := range m.feeds {
			if defined.kind.String() == obj.Name {
				defined.undefined = obj.Terminating || event == watch.Deleted
			}
		}
		m.askForDiscovery()
	case "APIService":
		m.askForDiscovery()
	case "Lease":
		if event == watch.Modified && !obj.Terminating {
			return // Heartbeats would keep every reader busy.
		}
	}
	m.advance()
}

// relist fails only if the cluster cannot be asked at all.
func (m *Mirror) relist(ctx context.Context, f *feed) error {
	r := &reader{opts: m.opts, api: m.api}
	if m.opts.Namespace != "" {
		r.own = []string{m.opts.Namespace}
	}
	err := r.listKind(ctx, f.kind)
	if err != nil {
		r.found.Gaps = []snapshot.Gap{{Scope: snapshot.ScopeOf(f.kind.GroupKind(), ""), Cause: snapshot.Failed, Detail: err.Error()}}
	}
	objects := make(map[types.UID]*snapshot.Object, len(r.found.Objects))
	for _, obj := range r.found.Objects {
		objects[obj.UID] = obj
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.feeds[f.kind.GroupKind()] != f {
		return err
	}
	news := !slices.Equal(f.gaps, r.found.Gaps) || len(r.found.Listed) > 0
	m.take(f, r.found.Record, objects)
	if f.version = r.version; news {
		m.advance()
	}
	return err
}

// take gives a feed the result of a list. Neither a failure nor a lost right is taken for a delete.
func (m *Mirror) take(f *feed, record snapshot.Record, objects map[types.UID]*snapshot.Object) {
	switch {
	case anyFailed(record.Gaps) && len(record.Listed) == 0 && len(objects) == 0:
		// What was last seen stands.
	case len(record.Listed) > 0 && slices.Equal(f.whole, record.Listed):
		m.reportDifferences(f.objects, objects)
		fallthrough
	default:
		f.objects, f.whole = objects, record.Listed
	}
	f.listed, f.gaps = record.Listed, record.Gaps
}

func (m *Mirror) reportDifferences(before, after map[types.UID]*snapshot.Object) {
	for uid, old := range before {
		if after[uid] == nil {
			m.observe(old, nil, "")
		}
	}
	for uid, obj := range after {
		if old := before[uid]; old == nil || old.ResourceVersion != obj.ResourceVersion {
			m.observe(old, obj, "")
		}
	}
}
