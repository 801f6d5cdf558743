package live

import (
	"context"
	"maps"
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
	// whole has the scopes that were once listed in full, so that an object which turns up there is new.
	whole []snapshot.Scope
	// outOfSight has the objects that were last seen in a scope that cannot be listed now.
	outOfSight map[types.UID]*snapshot.Object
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
	backoff, widening := newBackoff(), newBackoff()
	for {
		m.mu.Lock()
		listed, version, failed, recovered := f.listed, f.version, anyFailed(f.gaps), m.recovered
		m.mu.Unlock()
		var limit time.Duration
		if failed {
			limit = widening.Step()
		} else {
			widening = newBackoff()
		}
		if len(listed) > 0 {
			if m.watch(ctx, f, listed[0].Namespace, version, limit) {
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
// all namespaces again: after limit, which is set if that list failed, or as soon as it is allowed if it was forbidden.
func (m *Mirror) watch(ctx context.Context, f *feed, namespace, version string, limit time.Duration) bool {
	const proven = 5 * time.Second
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if limit > 0 {
		defer time.AfterFunc(limit, cancel).Stop()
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

// applyList stores the result of a list, and reports how it differs from what was last seen. An object that is missing because of
// an error or a lost permission is reported as deleted only once a list of its namespace lacks it too.
func (m *Mirror) applyList(f *feed, record snapshot.Record, objects map[types.UID]*snapshot.Object) {
	f.listed, f.gaps = record.Listed, record.Gaps
	if anyFailed(record.Gaps) && len(record.Listed) == 0 && len(objects) == 0 {
		return // Keep the objects that were last seen.
	}
	known := f.lastSeen()
	f.objects, f.outOfSight = objects, map[types.UID]*snapshot.Object{}
	for uid, old := range known {
		switch {
		case objects[uid] != nil:
		case covers(record.Listed, old):
			m.observe(old, nil, "")
		default:
			f.outOfSight[uid] = old
		}
	}
	for uid, obj := range objects {
		if old := known[uid]; old == nil && covers(f.whole, obj) || old != nil && old.ResourceVersion != obj.ResourceVersion {
			m.observe(old, obj, "")
		}
	}
	for _, scope := range record.Listed {
		if !slices.Contains(f.whole, scope) {
			f.whole = append(f.whole, scope)
		}
	}
}

// lastSeen returns every object that is not known to be gone.
func (f *feed) lastSeen() map[types.UID]*snapshot.Object {
	known := make(map[types.UID]*snapshot.Object, len(f.objects)+len(f.outOfSight))
	maps.Copy(known, f.outOfSight)
	maps.Copy(known, f.objects)
	return known
}

func covers(scopes []snapshot.Scope, obj *snapshot.Object) bool {
	return slices.ContainsFunc(scopes, func(scope snapshot.Scope) bool { return scope.Namespace == "" || scope.Namespace == obj.Namespace })
}
