// Package links finds the relations between objects that look like ownership but are not, such as selectors, mounts
// and GitOps inventories. The garbage collector follows none of them.
package links

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
	"kinship.dev/kinship/internal/analysis/usage"
)

// Relation is what one object does to another.
type Relation string

// The relations.
const (
	Selects Relation = "selects"
	Mounts  Relation = "mounts"
	Reads   Relation = "reads"
	BoundTo Relation = "bound-to"
	Uses    Relation = "uses"
	Manages Relation = "manages"
)

// Link ties two objects that are both in the snapshot.
type Link struct {
	From, To *snapshot.Object
	Relation Relation
}

var podKind = snapshot.For[*corev1.Pod]()

// NeedsBody reports whether All reads more than the metadata of a kind.
func NeedsBody(kind *snapshot.Kind) bool {
	kinds := []schema.GroupKind{serviceKind, policyKind, budgetKind}
	return slices.Contains(kinds, kind.GroupKind()) || tools.NeedsBody(kind) || usage.NeedsBody(kind)
}

type finder struct {
	snap  *snapshot.Snapshot
	links []Link
}

// All returns every link, each once. Uses that are indirect, or that nearly every Pod has, are given only for the targets.
func All(snap *snapshot.Snapshot, targets ...*snapshot.Object) []Link {
	f := &finder{snap: snap}
	f.selectors(serviceKind, policyKind, budgetKind)
	index, isTarget := usage.NewIndex(snap), map[*snapshot.Object]bool{}
	for _, target := range targets {
		if !isTarget[target] {
			isTarget[target] = true
			for _, use := range index.Users(target) {
				f.use(use, target)
			}
		}
	}
	for _, use := range index.All() {
		// An account's use of its binding would mirror the binding's link to the account.
		if used := index.Find(use.Used); !isTarget[used] && !use.IsAmbient() && use.Way != usage.Permissions {
			f.use(use, used)
		}
	}
	return append(f.links, Managed(snap)...)
}

// Of returns the links from and to one object.
func Of(snap *snapshot.Snapshot, obj *snapshot.Object) []Link {
	f, index := &finder{snap: snap}, usage.NewIndex(snap)
	f.selectors(serviceKind, policyKind, budgetKind)
	for _, use := range slices.Concat(index.Declared(obj), index.Users(obj)) {
		f.use(use, index.Find(use.Used))
	}
	seen := map[Link]bool{}
	return slices.DeleteFunc(append(f.links, Managed(snap)...), func(link Link) bool {
		repeated := seen[link]
		seen[link] = true
		return repeated || link.From != obj && link.To != obj
	})
}

// Managed returns the links from the records of Helm, Argo CD and Flux.
func Managed(snap *snapshot.Snapshot) []Link {
	f := &finder{snap: snap}
	set := tools.New(snap)
	for _, obj := range set.Managers() {
		for _, member := range set.InventoryOf(obj).Members {
			f.add(obj, Manages, member)
		}
	}
	return f.links
}

func (f *finder) add(from *snapshot.Object, relation Relation, to *snapshot.Object) {
	if to != nil {
		f.links = append(f.links, Link{from, to, relation})
	}
}

// use draws a use. One that has no relation of its own is Uses.
func (f *finder) use(use usage.Use, used *snapshot.Object) {
	relation := Uses
	switch use.Way {
	case usage.Mounts:
		relation = Mounts
	case usage.Reads, usage.PullsWith:
		relation = Reads
	case usage.BoundTo:
		relation = BoundTo
	}
	f.add(use.User, relation, used)
}
