package discovery

import (
	"cmp"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/version"

	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

// index is one catalog, arranged by group and version.
type index struct {
	catalog *catalog.Catalog
	byName  map[string]*group
	// builtin is in the catalog's order, without the core group; custom is in order of name.
	builtin, custom []*group

	aggregatedCore, aggregatedGroups func() *aggregatedList
}

type group struct {
	name    string
	custom  bool
	release release.Release
	// versions starts with the preferred one.
	versions []string
	// kinds holds each version's kinds, in order of resource.
	kinds map[string][]*catalog.Kind
	// stored holds the storage version of each custom resource, if that version is served.
	stored map[string]*catalog.Kind
}

func newIndex(kinds *catalog.Catalog) *index {
	all := &index{catalog: kinds, byName: map[string]*group{}}
	for _, kind := range kinds.Served() {
		all.groupOf(kind).add(kind)
	}
	for _, g := range all.byName {
		g.sort()
	}
	slices.SortFunc(all.custom, func(a, b *group) int { return cmp.Compare(a.name, b.name) })
	all.aggregatedCore = sync.OnceValue(func() *aggregatedList { return aggregate(all.byName[""]) })
	all.aggregatedGroups = sync.OnceValue(func() *aggregatedList { return aggregate(slices.Concat(all.builtin, all.custom)...) })
	return all
}

// groupOf returns the kind's group, which it adds if it is new.
func (all *index) groupOf(kind *catalog.Kind) *group {
	if g := all.byName[kind.Group]; g != nil {
		return g
	}
	g := &group{name: kind.Group, custom: kind.Custom, kinds: map[string][]*catalog.Kind{}, stored: map[string]*catalog.Kind{}}
	g.release = all.catalog.Release()
	all.byName[g.name] = g
	if g.custom {
		all.custom = append(all.custom, g)
	} else if g.name != "" {
		all.builtin = append(all.builtin, g)
	}
	return g
}

func (g *group) add(kind *catalog.Kind) {
	if g.kinds[kind.Version] == nil {
		g.versions = append(g.versions, kind.Version)
	}
	g.kinds[kind.Version] = append(g.kinds[kind.Version], kind)
	if kind.Storage {
		g.stored[kind.Resource] = kind
	}
}

func (g *group) sort() {
	slices.SortFunc(g.versions, func(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) })
	for _, kinds := range g.kinds {
		slices.SortFunc(kinds, func(a, b *catalog.Kind) int { return cmp.Compare(a.Resource, b.Resource) })
	}
}
