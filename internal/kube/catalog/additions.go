package catalog

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"kinship.dev/kinship/internal/base/persistent"
)

// additions indexes the custom kinds that were added to a catalog. Adding or removing one costs O(log n).
//
// Each kind has a rank, which is unique and gives its place in discovery. A key in an index is "GROUP/WORD/RANK".
type additions struct {
	byRank      persistent.Map[*Kind]
	byResource  persistent.Map[*Kind]
	byName      persistent.Map[*Kind]
	byLowerName persistent.Map[*Kind]
	// byVersion has only the served kinds.
	byVersion persistent.Map[*Kind]
}

// prefix starts the keys of one word. Its separator is in no group, resource, version or name of a kind.
func prefix(group, word string) string { return group + "/" + word + "/" }

// under returns the kinds that an index has for a word, by rank.
func under(index persistent.Map[*Kind], group, word string) iter.Seq[*Kind] {
	if strings.Contains(group, "/") || strings.Contains(word, "/") {
		index = persistent.Map[*Kind]{}
	}
	return index.Prefixed(prefix(group, word))
}

// first returns the first wanted kind, or nil. A function that had this loop in its own body would allocate on every call,
// even when it returned before the loop.
func first(kinds iter.Seq[*Kind], wanted func(*Kind) bool) *Kind {
	for kind := range kinds {
		if wanted(kind) {
			return kind
		}
	}
	return nil
}

// set stores value under each of kind's keys. A nil value removes the kind.
func (a *additions) set(rank string, kind, value *Kind) {
	a.byRank = a.byRank.With(rank, value)
	a.byResource = a.byResource.With(prefix(kind.Group, kind.Resource)+rank, value)
	a.byName = a.byName.With(prefix(kind.Group, kind.Name)+rank, value)
	a.byLowerName = a.byLowerName.With(prefix(kind.Group, strings.ToLower(kind.Name))+rank, value)
	if !kind.Unserved {
		a.byVersion = a.byVersion.With(prefix(kind.Group, kind.Version)+rank, value)
	}
}

// WithCRD returns a catalog in which the named CRD defines these kinds, in place of those that it did. It returns c itself if
// the CRD has no kinds in either. A built-in resource hides a custom one of the same name.
func (c *Catalog) WithCRD(name string, kinds []*Kind) *Catalog {
	// The space sorts before any character of a name, so the ranks are in the order of the names.
	source, added := name+" ", c.added
	for rank, kind := range c.added.byRank.From(source) {
		if !strings.HasPrefix(rank, source) {
			break
		}
		added.set(rank, kind, nil)
	}
	for i, kind := range kinds {
		if c.fixed.preferred[kind.GroupResource()] == nil {
			added.set(fmt.Sprintf("%s%08d", source, i), kind, kind)
		}
	}
	if added == c.added {
		return c
	}
	fixed := c.fixed
	return &Catalog{release: c.release, fixed: fixed, added: added, all: sync.OnceValue(func() *table {
		return newTable(slices.AppendSeq(slices.Clone(fixed.served), added.byRank.Prefixed("")))
	})}
}

// WithCustom returns a catalog with these custom kinds that come from no CRD, in place of any such kinds that c has.
// They rank after those of the CRDs.
func (c *Catalog) WithCustom(custom []*Kind) *Catalog { return c.WithCRD("~", custom) }

// CustomVersions returns one served kind for each version of a group, among the kinds that WithCRD and WithCustom added.
func (c *Catalog) CustomVersions(group string) []*Kind {
	var kinds []*Kind
	for first := group + "/"; ; {
		var next *Kind
		for _, next = range c.added.byVersion.From(first) {
			break
		}
		if next == nil || next.Group != group {
			return kinds
		}
		kinds, first = append(kinds, next), prefix(group, next.Version)+"\xff"
	}
}

// Changed returns the kinds that only one of two catalogs has, and perhaps others. If WithCRD made one from the other, the
// cost depends only on the difference.
func (c *Catalog) Changed(before *Catalog) []*Kind {
	if c.fixed != before.fixed {
		return slices.Concat(before.Served(), before.Resources(), c.Served(), c.Resources())
	}
	return append(before.added.byRank.Missing(c.added.byRank), c.added.byRank.Missing(before.added.byRank)...)
}
