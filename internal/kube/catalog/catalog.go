package catalog

import (
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"kinship.dev/kinship/internal/kube/release"
)

// Catalog is the set of kinds that a cluster has at one moment. It is immutable: when a CRD changes, WithCRD derives a new one.
type Catalog struct {
	release release.Release
	// fixed has the kinds that New was given. All catalogs that are derived from that one share it.
	fixed *table
	added additions
	// all merges the two on first use. Only the methods that return every kind call it.
	all func() *table
}

// table indexes a list of kinds.
type table struct {
	served      []*Kind
	resources   []*Kind
	byResource  map[schema.GroupVersionResource]*Kind
	byKind      map[schema.GroupVersionKind]*Kind
	byGroupKind map[schema.GroupKind]*Kind
	preferred   map[schema.GroupResource]*Kind
	// spellings maps a kind's name in lower case to its real name.
	spellings map[schema.GroupKind]string
}

// New returns a catalog of the kinds. If two have the same resource or name, the earlier one wins.
func New(kinds []*Kind) *Catalog {
	fixed := newTable(kinds)
	return &Catalog{fixed: fixed, all: func() *table { return fixed }}
}

func newTable(kinds []*Kind) *table {
	c := &table{
		byResource:  make(map[schema.GroupVersionResource]*Kind, len(kinds)),
		byKind:      make(map[schema.GroupVersionKind]*Kind, len(kinds)),
		byGroupKind: make(map[schema.GroupKind]*Kind, len(kinds)),
		preferred:   make(map[schema.GroupResource]*Kind, len(kinds)),
		spellings:   make(map[schema.GroupKind]string, len(kinds)),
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
		kind := c.preferred[resource]
		c.resources = append(c.resources, kind)
		c.spellings[schema.GroupKind{Group: kind.Group, Kind: strings.ToLower(kind.Name)}] = kind.Name
		if groupKind := kind.GVK().GroupKind(); c.byGroupKind[groupKind] == nil && !kind.Unserved {
			c.byGroupKind[groupKind] = kind
		}
	}
	return c
}

func outranks(kind, rival *Kind) bool {
	if kind.Unserved != rival.Unserved {
		return rival.Unserved
	}
	return version.CompareKubeAwareVersionStrings(kind.Version, rival.Version) > 0
}

// Release returns the release whose built-in kinds the catalog has.
func (c *Catalog) Release() release.Release { return c.release }

// Served returns every served version of every resource, in discovery order. Do not change it.
func (c *Catalog) Served() []*Kind { return c.all().served }

// Resources returns the preferred version of each resource. Do not change it.
func (c *Catalog) Resources() []*Kind { return c.all().resources }

// HasBuiltinGroup reports whether any built-in kind is in the group.
func (c *Catalog) HasBuiltinGroup(group string) bool {
	return slices.ContainsFunc(c.fixed.resources, func(kind *Kind) bool { return kind.Group == group && !kind.Custom })
}

// ByResource returns the kind that is served as this resource and version, or nil.
func (c *Catalog) ByResource(gvr schema.GroupVersionResource) *Kind {
	if kind := c.fixed.byResource[gvr]; kind != nil {
		return kind
	}
	return first(under(c.added.byResource, gvr.Group, gvr.Resource), func(kind *Kind) bool {
		return kind.Version == gvr.Version && !kind.Unserved
	})
}

// ByKind returns the kind served under exactly this version and name, or nil.
func (c *Catalog) ByKind(gvk schema.GroupVersionKind) *Kind {
	if kind := c.fixed.byKind[gvk]; kind != nil {
		return kind
	}
	return first(under(c.added.byName, gvk.Group, gvk.Kind), func(kind *Kind) bool {
		return kind.Version == gvk.Version && c.ByResource(kind.GVR()) == kind
	})
}

// ByGroupKind returns the preferred version of the served kind with this name, or nil.
func (c *Catalog) ByGroupKind(groupKind schema.GroupKind) *Kind {
	if kind := c.fixed.byGroupKind[groupKind]; kind != nil {
		return kind
	}
	return first(under(c.added.byName, groupKind.Group, groupKind.Kind), func(kind *Kind) bool {
		return !kind.Unserved && c.Preferred(kind.GroupResource()) == kind
	})
}

// Canonical spells a kind's name properly if it is in lower case, which Kubernetes' RESTMapper accepts.
func (c *Catalog) Canonical(gvk schema.GroupVersionKind) schema.GroupVersionKind {
	if strings.ContainsFunc(gvk.Kind, unicode.IsUpper) || c.ByKind(gvk) != nil {
		return gvk
	}
	if name, ok := c.fixed.spellings[gvk.GroupKind()]; ok {
		return gvk.GroupVersion().WithKind(name)
	}
	if kind := first(under(c.added.byLowerName, gvk.Group, gvk.Kind), func(*Kind) bool { return true }); kind != nil {
		return gvk.GroupVersion().WithKind(kind.Name)
	}
	return gvk
}

// Preferred returns the highest served version of a resource, else its unserved storage version, else nil. For a built-in
// resource it is the version that controllers use, even if HTTP clients are served only another.
func (c *Catalog) Preferred(resource schema.GroupResource) *Kind {
	best := c.fixed.preferred[resource]
	if best != nil {
		return best
	}
	for kind := range under(c.added.byResource, resource.Group, resource.Resource) {
		if best == nil || outranks(kind, best) {
			best = kind
		}
	}
	return best
}
