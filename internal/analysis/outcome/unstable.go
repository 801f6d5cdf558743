package outcome

import (
	"maps"
	"slices"
)

// Unstable has the differences that later runs with no fault have shown too. A value never changes, and the zero one is empty.
//
// Names that the baseline never had all share one alias. So for each place it has the objects that differed, or nil for any object,
// once two runs have differed there in different ones.
type Unstable struct{ objects map[string][]string }

// Has reports whether a difference is among them.
func (u Unstable) Has(d Difference) bool {
	objects, known := u.objects[d.Place]
	return known && (objects == nil || slices.Contains(objects, d.Object))
}

// With returns them together with the differences of one more run.
func (u Unstable) With(found []Difference) Unstable {
	more := map[string][]string{}
	maps.Copy(more, u.objects)
	for _, d := range found {
		if _, before := u.objects[d.Place]; !before {
			more[d.Place] = append(more[d.Place], d.Object)
		} else if !u.Has(d) {
			more[d.Place] = nil
		}
	}
	return Unstable{more}
}

// Places returns the places of the differences, sorted.
func (u Unstable) Places() []string { return slices.Sorted(maps.Keys(u.objects)) }
