package registry

import (
	"context"
	"fmt"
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

// Preset describes built-in objects that every cluster starts with but few use, such as the default roles.
type Preset struct {
	// Kinds and Namespaces list where the objects are. The namespaces must be ones that cannot be deleted.
	Kinds      []*catalog.Kind
	Namespaces []string
	// Name, if set, is the name of every object, so that a request for another name does not store them.
	Name string
	// Max is an upper bound on the number of objects.
	Max int
	// Objects returns the objects in their stored form, for a cluster that started at the given time.
	Objects func(started time.Time) []catalog.Object
}

type preset struct {
	Preset
	store func()
}

// Seed stores the objects that are missing from db, at once. It is for etcd, where a write cannot be backdated.
func (p Preset) Seed(ctx context.Context, db *memory.DB, now time.Time) error {
	encoded, err := p.encode(now)
	if err != nil {
		return err
	}
	writers, ctx := errgroup.WithContext(ctx)
	for _, obj := range encoded {
		writers.Go(func() error { return db.Seed(ctx, obj) })
	}
	return writers.Wait()
}

// reservePreset arranges for the objects to be stored just before the first request that could see one. They get revisions
// and timestamps from the cluster's start, so no client can tell. An object whose name is taken by then is skipped.
func (r *Registry) reservePreset(p Preset) preset {
	if p.Objects == nil {
		return preset{store: func() {}}
	}
	started, reserved := r.clock.Now(), r.db.Reserve(p.Max)
	return preset{p, sync.OnceFunc(func() {
		encoded, err := p.encode(started)
		if err != nil {
			r.log.Error("cannot store the preset objects", "error", err)
			return
		}
		reserved.Fill(encoded)
	})}
}

// AddPreset adds objects that are stored lazily, as those of Config.Preset are. Only Config.Extend may call it, and only for
// a cluster in memory.
func (r *Registry) AddPreset(p Preset) { r.presets = append(r.presets, r.reservePreset(p)) }

// StorePreset stores the objects of Config.Preset now, unless that has been done.
func (r *Registry) StorePreset() { r.presets[0].store() }

func (p Preset) encode(started time.Time) ([]memory.Backdated, error) {
	var encoded []memory.Backdated
	for _, obj := range p.Objects(started) {
		value, err := obj.(protoMessage).Marshal()
		if err != nil {
			return nil, fmt.Errorf("encode %s: %w", obj.GetName(), err)
		}
		prefix := prefixOf(catalog.Of(obj))
		key := path.Join(prefix, obj.GetNamespace(), obj.GetName())
		encoded = append(encoded, memory.Backdated{Prefix: prefix, Key: key, Value: value})
	}
	return encoded, nil
}

// attach stores the preset on the first request that could see it. It wraps the key functions, which every verb calls first.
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
		store.KeyFunc = func(ctx context.Context, name string) (string, error) {
			if p.Name == "" || p.Name == name {
				touch(ctx)
			}
			return key(ctx, name)
		}
	}
}
