package live

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"kinship.dev/kinship/internal/snapshot"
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
	// known means that a difference between objects and the next list is a change in the cluster.
	known     bool
	unwatched bool
}

// follow watches a kind, and lists it afresh whenever the watch cannot go on.
func (m *Mirror) follow(ctx context.Context, f *feed) {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		m.mu.Lock()
		listed, version, recovered := f.listed, f.version, m.recovered
		m.mu.Unlock()
		if len(listed) > 0 {
			began := time.Now()
			m.noteBrokenWatch(f, m.watch(ctx, f, listed[0].Namespace, version))
			if time.Since(began) > longestPause {
				pause = firstPause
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

// watch ends a watch of one namespace once the kind can be listed in all.
func (m *Mirror) watch(ctx context.Context, f *feed, namespace, version string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if namespace != "" {
		m.workers.Go(func() {
			defer cancel()
			m.awaitWiderAccess(ctx, f.kind)
		})
	}
	return m.api.watch(ctx, addressOf(f.kind, namespace, ""), m.opts.wantsBody(f.kind), version,
		func(event watch.EventType, obj *snapshot.Object) { m.apply(f, event, obj) })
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

func (m *Mirror) noteBrokenWatch(f *feed, err error) {
	refused := apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err)
	if !refused {
		m.askForDiscovery()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if f.unwatched != refused {
		f.unwatched = refused
		m.advance()
	}
}

func (m *Mirror) apply(f *feed, event watch.EventType, obj *snapshot.Object) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.feeds[f.kind.GroupKind()] != f {
		return
	}
	f.unwatched = false
	before := f.objects[obj.UID]
	if event != watch.Deleted {
		f.objects[obj.UID] = obj
		m.observe(before, obj, obj.ResourceVersion)
	} else if before != nil {
		delete(f.objects, obj.UID)
		m.observe(before, nil, obj.ResourceVersion)
	}
	switch f.kind.Name {
	case "CustomResourceDefinition", "APIService":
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
	failed := slices.ContainsFunc(record.Gaps, func(gap snapshot.Gap) bool { return gap.Cause == snapshot.Failed })
	switch {
	case failed && len(record.Listed) == 0 && f.objects != nil:
		// What was last seen stands.
	case len(record.Listed) == 0:
		f.objects, f.known = objects, false
	default:
		if f.known && (len(f.listed) == 0 || slices.Equal(f.listed, record.Listed)) {
			m.reportDifferences(f.objects, objects)
		}
		f.objects, f.known = objects, true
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
