package job

import (
	"slices"
	"testing"
)

// Every pair of subsets of 0–6 is compared with the same sets as bits.
func TestIndexSetsAgreeWithBits(t *testing.T) {
	const limit = 7
	setOf := func(bits int) indexSet {
		var spans []span
		for i := limit - 1; i >= 0; i-- {
			if bits>>i&1 == 1 {
				spans = append(spans, span{i, i})
			}
		}
		return union(spans)
	}
	for a := range 1 << limit {
		set := setOf(a)
		if again := parseIndexes(set.String(), limit); !slices.Equal(again, set) {
			t.Fatalf("%q reads as %v", set, again)
		}
		missing := slices.Collect(set.missing(limit))
		for i := range limit {
			if want := a>>i&1 == 1; set.has(i) != want || slices.Contains(missing, i) == want || set.size() != limit-len(missing) {
				t.Fatalf("%q is wrong about %d, or its size", set, i)
			}
		}
		for b := range 1 << limit {
			if !slices.Equal(union(set, setOf(b)), setOf(a|b)) || !slices.Equal(set.without(setOf(b)), setOf(a&^b)) {
				t.Fatalf("union or difference of %q and %q is wrong", set, setOf(b))
			}
		}
	}
}

func TestIndexesPastTheLimitOrMalformedAreLeftOut(t *testing.T) {
	if got := parseIndexes("x,0-1,,5-3,4,7-2000000000", 10).String(); got != "0,1,4,7-9" {
		t.Errorf("got %q", got)
	}
}
