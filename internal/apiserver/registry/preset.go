package registry

import (
	"context"
	"path"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apiserver/pkg/endpoints/request"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"

	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/storage/memory"
)

// Preset describes built-in objects that a cluster has from its start, but that few clusters use.
type Preset struct {
	// Kinds and Namespaces say where the objects are. The namespaces must be ones that cannot go.
	Kinds      []*catalog.Kind
	Namespaces []string
	// Max is at least their number.
	Max int
	// Objects returns them as they are to be stored, for a cluster that started at that time.
	Objects func(started time.Time) []catalog.Object
}

type preset struct {
	Preset
	store func()
}

// Preset stores the objects just before the first call that could meet one of them, under revisions and
// times from the cluster's start, so that no client can tell. A name that is taken by then stays as it
// is. The result stores them at once. Call Preset once, before the registry is used.
//
// etcd cannot backdate a write, so there Preset itself stores those that are missing.
func (r *Registry) Preset(ctx context.Context, p Preset) (store func(), err error) {
	started := r.clock.Now()
	if r.db.Mirrors() {
		writers, ctx := errgroup.WithContext(ctx)
		for _, obj := range r.encodePreset(p.Objects(started)) {
			writers.Go(func() error { return r.db.Seed(ctx, obj) })
		}
		return func() {}, writers.Wait()
	}
	reserved := r.db.Reserve(p.Max)
	store = sync.OnceFunc(func() { reserved.Fill(r.encodePreset(p.Objects(started))) })
	r.preset = preset{p, store}
	return store, nil
}

func (r *Registry) encodePreset(objects []catalog.Object) (stored []memory.Backdated) {
	for _, obj := range objects {
		value, err := obj.(protoMessage).Marshal()
		if err != nil {
			r.log.Error("cannot store a preset object", "name", obj.GetName(), "error", err)
			continue
		}
		prefix := prefixOf(catalog.Of(obj))
		stored = append(stored, memory.Backdated{Prefix: prefix, Key: path.Join(prefix, obj.GetNamespace(), obj.GetName()), Value: value})
	}
	return stored
}

// attach hooks the functions by which the generic store finds its keys, since every verb starts there.
func (p preset) attach(main *objects) {
	touch := func(ctx context.Context) {
		if namespace := request.NamespaceValue(ctx); namespace == "" || slices.Contains(p.Namespaces, namespace) {
			p.store()
		}
	}
	root, key := main.KeyRootFunc, main.KeyFunc
	stores := []*genericregistry.Store{main.Store, main.deleter}
	if main.unread != nil {
		stores = append(stores, main.unread.generic)
	}
	for _, store := range stores {
		store.KeyRootFunc = func(ctx context.Context) string { touch(ctx); return root(ctx) }
		store.KeyFunc = func(ctx context.Context, name string) (string, error) { touch(ctx); return key(ctx, name) }
	}
}
