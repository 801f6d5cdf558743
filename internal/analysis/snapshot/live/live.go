// Package live reads a running cluster into a snapshot, once or by watching it. A read sends only GET requests.
package live

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// parallelism is how many requests are under way at once.
const parallelism = 8

// Options says what to read.
type Options struct {
	snapshot.Needs
	// Namespace is the user's namespace. A kind is listed there if listing it across all namespaces is forbidden.
	Namespace string
	Keep      snapshot.Keep
	// Progress, if set, is called after each page, by one goroutine at a time.
	Progress func(Progress)
}

// Progress is how far a read has come.
type Progress struct{ KindsDone, Kinds, Objects int }

type reader struct {
	opts Options
	api  *api
	// index knows the cluster's kinds, and none of its objects but the CRDs.
	index *snapshot.Snapshot
	// own are the namespaces to fall back on. With narrow, no others are read.
	own    []string
	narrow bool

	mu       sync.Mutex
	found    snapshot.Input
	progress Progress
	// version is the resourceVersion of the last list.
	version string
}

// Read lists every kind that the cluster serves and that can be deleted. A kind or group that it
// cannot read becomes a gap in the snapshot; it fails only if the cluster cannot be asked at all.
func Read(ctx context.Context, config *rest.Config, opts Options) (*snapshot.Snapshot, error) {
	client, err := newAPI(config, opts.Keep)
	if err != nil {
		return nil, fmt.Errorf("connect to the cluster: %w", err)
	}
	r := &reader{opts: opts, api: client}
	snap, err := r.read(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the cluster at %s: %w", config.Host, err)
	}
	return snap, nil
}

func (r *reader) read(ctx context.Context) (_ *snapshot.Snapshot, err error) {
	if r.found.Kinds, r.found.Gaps, err = r.api.discover(ctx); err != nil {
		return nil, err
	}
	// The CRDs come first, so that Needs.Bodies can tell the kinds that they define.
	r.index = snapshot.New(r.found)
	crds := r.index.Kind(snapshot.CustomResourceDefinition)
	if listable(crds) {
		if err := r.listKind(ctx, crds); err != nil {
			return nil, err
		}
		r.index = snapshot.New(r.found)
	}
	named := r.chooseNamespaces()
	kinds := slices.DeleteFunc(slices.Clone(r.index.Kinds()), func(kind *snapshot.Kind) bool {
		return !listable(kind) || kind.GroupKind() == snapshot.CustomResourceDefinition
	})
	r.progress.KindsDone, r.progress.Kinds = 0, len(kinds)
	if kinds, err = r.listAdmission(ctx, kinds); err != nil {
		return nil, err
	}
	if err := each(ctx, kinds, r.listKind); err != nil {
		return nil, err
	}
	if err := each(ctx, named, r.getUnlisted); err != nil {
		return nil, err
	}
	if r.opts.Releases {
		if err := r.readReleases(ctx); err != nil {
			return nil, err
		}
	}
	if r.opts.Whole != nil {
		if err := r.readWhole(ctx); err != nil {
			return nil, err
		}
	}
	r.found.Time = time.Now().UTC().Truncate(time.Second)
	return r.confirmOwners(ctx)
}

// listable is true of the discovered kinds that hold objects, unlike metrics and reviews.
func listable(kind *snapshot.Kind) bool {
	return slices.Contains(kind.Verbs, "list") && slices.Contains(kind.Verbs, "delete")
}

// chooseNamespaces sets r.own and r.narrow, and returns the objects that the user has named.
func (r *reader) chooseNamespaces() []address {
	r.own, r.narrow = []string{r.opts.Namespace}, r.opts.OneNamespace
	var named []address
	// The command reports a bad target when it resolves it.
	targets, _ := snapshot.ParseTargets(r.opts.Targets)
	for _, target := range targets {
		kinds, _ := r.index.ResolveType(target.Type)
		for _, kind := range kinds {
			r.narrow = r.narrow && kind.Namespaced
			switch {
			case target.Name == "":
			case kind.GroupKind() == snapshot.Namespace, kind.GroupKind() == snapshot.Project:
				r.own = append(r.own, target.Name)
			default:
				named = append(named, addressOf(kind, r.opts.Namespace, target.Name))
			}
		}
	}
	r.own = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(r.own))), func(name string) bool {
		return name == "" || len(rest.IsValidPathSegmentName(name)) > 0
	})
	for _, namespace := range r.own {
		named = append(named, addressOf(r.index.Kind(snapshot.Namespace), "", namespace))
	}
	return named
}

func (o Options) wantsBody(kind *snapshot.Kind) bool {
	return kind.GroupKind() == snapshot.CustomResourceDefinition || o.Bodies != nil && o.Bodies(kind)
}

// listKind lists a kind across all namespaces or, if that fails, in the user's own. The user may have access there, and the
// object that broke the list may be elsewhere.
func (r *reader) listKind(ctx context.Context, kind *snapshot.Kind) error {
	defer r.advance(1, 0)
	if !kind.Namespaced || !r.narrow {
		if listed, err := r.list(ctx, kind, ""); listed || err != nil || !kind.Namespaced {
			return err
		}
	}
	for _, namespace := range r.own {
		if _, err := r.list(ctx, kind, namespace); err != nil {
			return err
		}
	}
	return nil
}

// list records a list's objects or its gap, and reports whether it was read.
func (r *reader) list(ctx context.Context, kind *snapshot.Kind, namespace string) (bool, error) {
	lister := r.api.lister(kind, func(added int) { r.advance(0, added) })
	objects, version, err := lister.List(ctx, addressOf(kind, namespace, "").collection(r.opts.wantsBody(kind)))
	if fatal(ctx, err) {
		return false, err
	}
	if err != nil && kind.Origin != snapshot.Builtin && !apierrors.IsForbidden(err) {
		objects = append(objects, r.salvage(ctx, kind, namespace)...)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	scope := snapshot.ScopeOf(kind.GroupKind(), namespace)
	r.found.Objects = append(r.found.Objects, objects...)
	switch {
	case err == nil:
		r.found.Listed, r.version = append(r.found.Listed, scope), version
	case apierrors.IsForbidden(err):
		r.found.Gaps = append(r.found.Gaps, snapshot.Gap{Scope: scope, Cause: snapshot.Forbidden})
	default:
		r.found.Gaps = append(r.found.Gaps, snapshot.Gap{Scope: scope, Cause: snapshot.Failed, Detail: err.Error()})
	}
	return err == nil, nil
}

// salvage lists a custom resource in its other versions, because its storage version needs no conversion webhook. The kind
// still counts as a gap, since the cluster's controllers cannot list it either.
func (r *reader) salvage(ctx context.Context, kind *snapshot.Kind, namespace string) []*snapshot.Object {
	for i := 1; i < len(kind.Versions); i++ {
		other := *kind
		other.Versions = kind.Versions[i:]
		collection := addressOf(&other, namespace, "").collection(r.opts.wantsBody(kind))
		if objects, _, err := r.api.lister(&other, nil).List(ctx, collection); err == nil {
			return objects
		}
	}
	return nil
}

// getUnlisted reads an object by name if its kind was not listed. Either way, the kind still counts as a gap.
func (r *reader) getUnlisted(ctx context.Context, at address) error {
	gk := at.kind.GroupKind()
	if slices.Contains(r.found.Listed, snapshot.ScopeOf(gk, "")) || slices.Contains(r.found.Listed, snapshot.ScopeOf(gk, at.namespace)) {
		return nil
	}
	obj, err := r.api.get(ctx, at, r.opts.wantsBody(at.kind))
	if fatal(ctx, err) {
		return err
	}
	if err == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.found.Objects = append(r.found.Objects, obj)
	}
	return nil
}

// fatal reports whether an error says that no further request can succeed.
func fatal(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || apierrors.IsUnauthorized(err))
}

func (r *reader) advance(kinds, objects int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.progress.KindsDone += kinds
	r.progress.Objects += objects
	if r.opts.Progress != nil && r.progress.Kinds > 0 {
		r.opts.Progress(r.progress)
	}
}

func each[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for _, item := range items {
		group.Go(func() error { return do(ctx, item) })
	}
	return group.Wait()
}
