package registry

import (
	"maps"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"kinship.dev/kinship/internal/kube/catalog"
)

// definitions is every CustomResourceDefinition at one revision. It never changes.
type definitions struct {
	byName      map[string]*definition
	established []*apiextensionsv1.CustomResourceDefinition
	kinds       *catalog.Catalog
	byPrefix    map[string]*catalog.Kind
}

type definition struct {
	crd  *apiextensionsv1.CustomResourceDefinition
	gate *gate
	// serving lasts until the spec or the accepted names change.
	*serving
}

func (d *definition) terminating() bool { return d.crd.DeletionTimestamp != nil }

type serving struct {
	// source is the definition as it was when it came to be served so.
	source   *apiextensionsv1.CustomResourceDefinition
	kinds    []*catalog.Kind
	versions map[string]func() (*Resource, error)

	mu      sync.Mutex
	built   []*Resource
	retired bool
}

func (d *definitions) of(kind *catalog.Kind) *definition {
	return d.byName[kind.Resource+"."+kind.Group]
}

func (r *Registry) observeDefinition(crd *apiextensionsv1.CustomResourceDefinition, deleted bool) {
	defer r.naming.callForReview()
	before := r.definitions.Load()
	after := *before
	after.byName = make(map[string]*definition, len(before.byName)+1)
	maps.Copy(after.byName, before.byName)
	old := before.byName[crd.Name]

	current := &definition{crd: crd, gate: &gate{}}
	if old != nil {
		current.gate = old.gate
	}
	current.gate.closed.Store(deleted || crd.DeletionTimestamp != nil)
	kinds := catalog.Defined(crd)
	switch {
	case deleted:
		delete(after.byName, crd.Name)
	case old != nil && old.servesAlike(crd, kinds):
		current.serving = old.serving
		after.byName[crd.Name] = current
		if current.terminating() && !old.terminating() {
			after.index()
		}
		r.definitions.Store(&after)
		return
	default:
		current.serving = r.newServing(crd, kinds, current.gate)
		after.byName[crd.Name] = current
	}
	if old != nil {
		r.naming.retire(old.serving)
	}
	after.index()
	r.definitions.Store(&after)
}

func (s *serving) servesAlike(crd *apiextensionsv1.CustomResourceDefinition, kinds []*catalog.Kind) bool {
	return len(kinds) == len(s.kinds) &&
		equality.Semantic.DeepEqual(&crd.Status.AcceptedNames, &s.source.Status.AcceptedNames) &&
		equality.Semantic.DeepEqual(&crd.Spec, &s.source.Spec)
}

func (d *definitions) index() {
	var custom []*catalog.Kind
	d.established = nil
	for _, name := range slices.Sorted(maps.Keys(d.byName)) {
		if defined := d.byName[name]; len(defined.kinds) > 0 {
			for _, kind := range defined.kinds {
				if defined.terminating() {
					kind = new(*kind)
					kind.Terminating = true
				}
				custom = append(custom, kind)
			}
			d.established = append(d.established, defined.source)
		}
	}
	d.kinds = catalog.WithCustom(custom)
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
				s.adopt(resource)
			}
			return resource, err
		})
	}
	return s
}

func (s *serving) adopt(resource *Resource) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.built = append(s.built, resource)
	if s.retired {
		resource.backend.Close()
	}
}

// endWatches makes clients watch again, and so see the kind as it is now.
func (s *serving) endWatches() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retired = true
	for _, resource := range s.built {
		resource.backend.Close()
	}
}
