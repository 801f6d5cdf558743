package live

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/listwatch"
)

// feed is the informer of one kind. The Mirror's lock guards it.
type feed struct {
	kind    *snapshot.Kind
	cancel  context.CancelFunc
	objects map[types.UID]*snapshot.Object
	// listed has the scope that the last list read, if it read one, and version is where to watch from.
	listed  []snapshot.Scope
	version string
	gaps    []snapshot.Gap
	// whole is the scope, if any, for which objects was once a complete list. Any difference from the next list of that scope is
	// a real change in the cluster.
	whole []snapshot.Scope
	// failedWatches counts the consecutive watches that were refused or ended early.
	failedWatches int
	// crdDeleted is set once the kind's CRD is being deleted.
	crdDeleted bool
}

func (f *feed) unwatched() bool { return f.failedWatches > 1 && len(f.listed) > 0 }

func newBackoff() wait.Backoff { return listwatch.Backoff(firstPause, longestPause) }

func anyFailed(gaps []snapshot.Gap) bool {
	return slices.ContainsFunc(gaps, func(gap snapshot.Gap) bool { return gap.Cause == snapshot.Failed })
}

// follow watches a kind, and lists it afresh whenever the watch cannot go on.
func (m *Mirror) follow(ctx context.Context, f *feed) {
	backoff := newBackoff()
	for {
		m.mu.Lock()
		listed, version, failed, recovered := f.listed, f.version, anyFailed(f.gaps), m.recovered
		m.mu.Unlock()
		if len(listed) > 0 {
			if m.watch(ctx, f, listed[0].Namespace, version, failed) {
				backoff = newBackoff()
			} else {
				m.countFailedWatches(f, 1)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-recovered:
			backoff = newBackoff()
		case <-time.After(backoff.Step()):
		}
		if m.relist(ctx, f) != nil {
			m.askForDiscovery()
		}
	}
}

// watch watches a kind, and reports whether the watch worked. A watch of a single namespace ends when it is worth listing
// all namespaces again: after a delay if that list failed, or as soon as it is allowed if it was forbidden.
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
	backoff := newBackoff()
	everywhere := addressOf(kind, "", "").collection(false)
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(backoff.Step()):
		}
		if _, err := send(ctx, everywhere.ListRequest(m.api.client).Param("limit", "1")); err == nil {
			return
		}
	}
}

// countFailedWatches adds to the count, or with 0 resets it.
func (m *Mirror) countFailedWatches(f *feed, more int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := f.unwatched()
	f.failedWatches += more
	if more == 0 {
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
				defined.crdDeleted = obj.Terminating || event == watch.Deleted
			}
		}
		m.askForDiscovery()
	case "APIService":
		m.askForDiscovery()
	case "Lease":
		if event == watch.Modified && !obj.Terminating {
			return // Do not wake every reader for a heartbeat.
		}
	}
	m.advance()
}

// relist lists a kind again. It returns an error only if no request to the cluster can succeed.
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
	m.applyList(f, r.found.Record, objects)
	f.version = r.version
	if news {
		m.advance()
	}
	return err
}

// applyList stores the result of a list. Objects that are missing because of an error or a lost permission are not reported
// as deleted.
func (m *Mirror) applyList(f *feed, record snapshot.Record, objects map[types.UID]*snapshot.Object) {
	switch {
	case anyFailed(record.Gaps) && len(record.Listed) == 0 && len(objects) == 0:
		// Keep the objects that were last seen.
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
