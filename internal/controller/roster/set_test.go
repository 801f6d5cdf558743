package roster_test

import (
	"slices"
	"testing"

	"kinship.dev/kinship/internal/controller/roster"
)

func TestSetMayChangeWhileItIsIterated(t *testing.T) {
	var set roster.Set[int]
	if got := slices.Collect(set.Ascending()); got != nil {
		t.Errorf("the empty set yields %v", got)
	}
	var all, odd []int
	for slot := range 200 {
		set.Put(slot, true)
		if all = append(all, slot); slot%2 == 1 {
			odd = slices.Insert(odd, 0, slot)
		}
	}
	var seen []int
	for slot := range set.Ascending() {
		seen = append(seen, slot)
		set.Put(slot, slot%2 == 1)
	}
	if !slices.Equal(seen, all) {
		t.Errorf("ascending yields %v", seen)
	}
	if got := slices.Collect(set.Descending()); !slices.Equal(got, odd) {
		t.Errorf("descending yields %v, want %v", got, odd)
	}
}
