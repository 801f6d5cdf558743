package registry

import (
	"maps"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"kinship.dev/kinship/internal/kube/catalog"
)

// crdSet is an immutable view of all CRDs at one revision.
type crdSet struct {
	byName      map[string]*crdEntry
	established []*apiextensionsv1.CustomResourceDefinition
	kinds       *catalog.Catalog
	byPrefix    map[string]*catalog.Kind
}

// crdEntry is one CRD in a crdSet.
type crdEntry struct {
	crd  *apiextensionsv1.CustomResourceDefinition
	gate *gate
	// serving is reused until the spec or the accepted names change.
	*serving
}

func (d *crdEntry) terminating() bool { return d.crd.DeletionTimestamp != nil }

// serving holds the lazily built resources of one CRD's versions.
type serving struct {
	// source is the CRD that these resources are built from.
	source   *apiextensionsv1.CustomResourceDefinition
	kinds    []*catalog.Kind
	versions map[string]func() (*Resource, error)

	mu      sync.Mutex
	built   []*Resource
	retired bool
}

func (d *crdSet) of(kind *catalog.Kind) *crdEntry {
	return d.byName[kind.Resource+"."+kind.Group]
}

// observeCRD replaces the crdSet after a CRD has been written or deleted. It runs under the store's lock.
func (r *Registry) observeCRD(crd *apiextensionsv1.CustomResourceDefinition, deleted bool) {
	defer r.establisher.requestReconcile()
	before := r.crds.Load()
	after := *before
	after.byName = make(map[string]*crdEntry, len(before.byName)+1)
	maps.Copy(after.byName, before.byName)
	old := before.byName[crd.Name]

	current := &crdEntry{crd: crd, gate: &gate{}}
	if old != nil {
		current.gate = old.gate
	}
	current.gate.closed.Store(deleted || crd.DeletionTimestamp != nil)
	kinds := catalog.Defined(crd)
	switch {
	case deleted:
		delete(after.byName, crd.Name)
	case old != nil && old.matches(crd, kinds):
		current.serving = old.serving
		after.byName[crd.Name] = current
		if current.terminating() && !old.terminating() {
			after.index()
		}
		r.crds.Store(&after)
		return
	default:
		current.serving = r.newServing(crd, kinds, current.gate)
		after.byName[crd.Name] = current
	}
	if old != nil {
		r.establisher.retire(old.serving)
	}
	after.index()
	r.crds.Store(&after)
}

// matches reports whether s can serve the updated CRD without being rebuilt.
func (s *serving) matches(crd *apiextensionsv1.CustomResourceDefinition, kinds []*catalog.Kind) bool {
	return len(kinds) == len(s.kinds) &&
		equality.Semantic.DeepEqual(&crd.Status.AcceptedNames, &s.source.Status.AcceptedNames) &&
		equality.Semantic.DeepEqual(&crd.Spec, &s.source.Spec)
}

// index rebuilds the fields that are derived from byName.
func (d *crdSet) index() {
	var custom []*catalog.Kind
	d.established = nil
	for _, name := range slices.Sorted(maps.Keys(d.byName)) {
		if entry := d.byName[name]; len(entry.kinds) > 0 {
			for _, kind := range entry.kinds {
				if entry.terminating() {
					kind = new(*kind)
					kind.Terminating = true
				}
				custom = append(custom, kind)
			}
			d.established = append(d.established, entry.source)
		}
	}
	d.kinds = d.kinds.WithCustom(custom)
	d.byPrefix = map[string]*catalog.Kind{}
	for _, kind := range d.kinds.Resources() {
		if kind.Custom {
			d.byPrefix[prefixOf(kind)] = kind
		}
	}
}

func (r *Registry) newServing(crd *apiextensionsv1.CustomResourceDefinition, kinds []*catalog.Kind, g *gate) *serving {
	s := &serving{source: crd, kinds: kinds, versions: map[string]func() (*Resource, error){}}
	shared := sync.OnceValues(func() (*customKind, error) {
		if r.serveCRDAs != nil {
			return newCustomKind(r.serveCRDAs(crd), r.webhooks)
		}
		return newCustomKind(crd, r.webhooks)
	})
	for _, kind := range kinds {
		s.versions[kind.Version] = sync.OnceValues(func() (*Resource, error) {
			custom, err := shared()
			if err != nil {
				return nil, err
			}
			resource, err := r.newCustom(custom, kind, g)
			if err == nil {
				s.track(resource)
			}
			return resource, err
		})
	}
	return s
}

// track remembers a resource, so that its watches can be closed when the CRD changes.
func (s *serving) track(resource *Resource) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.built = append(s.built, resource)
	if s.retired {
		resource.backend.Close()
	}
}

// endWatches closes all watches, so that clients reconnect and get the CRD's new schema.
func (s *serving) endWatches() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retired = true
	for _, resource := range s.built {
		resource.backend.Close()
	}
}
