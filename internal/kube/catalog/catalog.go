package catalog

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"kinship.dev/kinship/internal/kube/release"
)

// Catalog is the set of kinds that a cluster has at one moment. It is immutable: when a CRD changes, a new Catalog is built.
type Catalog struct {
	release    release.Release
	served     []*Kind
	resources  []*Kind
	byResource map[schema.GroupVersionResource]*Kind
	byKind     map[schema.GroupVersionKind]*Kind
	preferred  map[schema.GroupResource]*Kind
}

// New returns a catalog of the kinds. If two have the same resource or name, the earlier one wins.
func New(kinds []*Kind) *Catalog {
	c := &Catalog{
		byResource: make(map[schema.GroupVersionResource]*Kind, len(kinds)),
		byKind:     make(map[schema.GroupVersionKind]*Kind, len(kinds)),
		preferred:  make(map[schema.GroupResource]*Kind, len(kinds)),
	}
	var order []schema.GroupResource
	for _, kind := range kinds {
		rival := c.preferred[kind.GroupResource()]
		if rival != nil && rival.Custom != kind.Custom {
			continue
		}
		if rival == nil {
			order = append(order, kind.GroupResource())
		}
		if rival == nil || outranks(kind, rival) {
			c.preferred[kind.GroupResource()] = kind
			if kind.ViewOf != nil && kind.ViewOf.Group == kind.Group {
				c.preferred[kind.GroupResource()] = kind.ViewOf
			}
		}
		if kind.Unserved || c.byResource[kind.GVR()] != nil {
			continue
		}
		c.served = append(c.served, kind)
		c.byResource[kind.GVR()] = kind
		if c.byKind[kind.GVK()] == nil {
			c.byKind[kind.GVK()] = kind
		}
	}
	for _, resource := range order {
		c.resources = append(c.resources, c.preferred[resource])
	}
	return c
}

func outranks(kind, rival *Kind) bool {
	if kind.Unserved != rival.Unserved {
		return rival.Unserved
	}
	return version.CompareKubeAwareVersionStrings(kind.Version, rival.Version) > 0
}

// WithCustom returns a catalog of c's built-in kinds and these.
func (c *Catalog) WithCustom(custom []*Kind) *Catalog {
	builtin := slices.DeleteFunc(slices.Clone(c.served), func(kind *Kind) bool { return kind.Custom })
	extended := New(append(builtin, custom...))
	extended.release = c.release
	return extended
}

// Release returns the release whose built-in kinds the catalog has.
func (c *Catalog) Release() release.Release { return c.release }

// Served returns every served version of every resource, in discovery order. Do not change it.
func (c *Catalog) Served() []*Kind { return c.served }

// Resources returns the preferred version of each resource. Do not change it.
func (c *Catalog) Resources() []*Kind { return c.resources }

// ByResource returns the kind that is served as this resource and version, or nil.
func (c *Catalog) ByResource(gvr schema.GroupVersionResource) *Kind { return c.byResource[gvr] }

// ByKind returns the kind served under exactly this version and name, or nil.
func (c *Catalog) ByKind(gvk schema.GroupVersionKind) *Kind { return c.byKind[gvk] }

// Preferred returns the highest served version of a resource, else its unserved storage version, else nil. For a built-in
// resource it is the version that controllers use, even if HTTP clients are served only another.
func (c *Catalog) Preferred(resource schema.GroupResource) *Kind { return c.preferred[resource] }
