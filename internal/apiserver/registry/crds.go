package registry

import (
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"kinship.dev/kinship/internal/base/persistent"
	"kinship.dev/kinship/internal/kube/catalog"
)

// crdSet is an immutable view of all CRDs at one revision. It shares with the one before all that did not change.
type crdSet struct {
	byName   persistent.Map[*crdEntry]
	kinds    *catalog.Catalog
	byPrefix persistent.Map[*catalog.Kind]
	names    crdNames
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
	return d.byName.Get(kind.Resource + "." + kind.Group)
}

// observeCRD replaces the crdSet after a CRD has been written or deleted. It runs under the store's lock.
func (r *Registry) observeCRD(crd *apiextensionsv1.CustomResourceDefinition, deleted bool) {
	after := *r.crds.Load()
	old := after.byName.Get(crd.Name)
	current := &crdEntry{crd: crd, gate: &gate{}}
	var previous *apiextensionsv1.CustomResourceDefinition
	if old != nil {
		current.gate, previous = old.gate, old.crd
	}
	current.gate.closed.Store(deleted || crd.DeletionTimestamp != nil)
	kinds := catalog.Defined(crd)
	reused := !deleted && old != nil && old.matches(crd, kinds)
	var next *apiextensionsv1.CustomResourceDefinition
	switch {
	case deleted:
		current = nil
	case reused:
		current.serving, next = old.serving, crd
	default:
		current.serving, next = r.newServing(crd, kinds, current.gate), crd
	}
	after.byName = after.byName.With(crd.Name, current)
	if !reused || current.terminating() != old.terminating() {
		after.replaceKinds(crd.Name, old.catalogued(), current.catalogued())
	}
	if !reused && old != nil {
		r.establisher.retire(old.serving)
	}
	affected := after.names.replace(previous, next)
	r.crds.Store(&after)
	r.establisher.markStale(append(affected, crd.Name)...)
	r.establisher.requestReconcile()
}

// matches reports whether s can serve the updated CRD without being rebuilt.
func (s *serving) matches(crd *apiextensionsv1.CustomResourceDefinition, kinds []*catalog.Kind) bool {
	return len(kinds) == len(s.kinds) &&
		equality.Semantic.DeepEqual(&crd.Status.AcceptedNames, &s.source.Status.AcceptedNames) &&
		equality.Semantic.DeepEqual(&crd.Spec, &s.source.Spec)
}

// catalogued returns the CRD's kinds as the catalog shows them. d may be nil.
func (d *crdEntry) catalogued() []*catalog.Kind {
	if d == nil {
		return nil
	}
	kinds := slices.Clone(d.kinds)
	if d.terminating() {
		for i, kind := range kinds {
			kinds[i] = new(*kind)
			kinds[i].Terminating = true
		}
	}
	return kinds
}

// replaceKinds updates kinds and byPrefix after the kinds of one CRD have changed.
func (d *crdSet) replaceKinds(name string, old, current []*catalog.Kind) {
	d.kinds = d.kinds.WithCRD(name, current)
	for _, kind := range slices.Concat(old, current) {
		if preferred := d.kinds.Preferred(kind.GroupResource()); preferred == nil || preferred.Custom {
			d.byPrefix = d.byPrefix.With(prefixOf(kind), preferred)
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
