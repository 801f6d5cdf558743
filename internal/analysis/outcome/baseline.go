package outcome

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// shortestSharedValue keeps two short random values, which may agree by chance, from being taken for one.
const shortestSharedValue = 6

// A Baseline is what several runs with no fault have in common, at one point of the test. It is safe for concurrent use.
type Baseline struct {
	ignore Ignore
	words  vocabulary
	runs   []*view
	copies []copied
}

// A place is a field of the objects that have an alias.
type place struct{ alias, path string }

// copied says that in every run the random value at part is in, or equal to, that at whole.
type copied struct{ part, whole place }

// Learn returns the baseline of at least two states. It fails if they do not have the same objects.
func Learn(states []State, ignore Ignore) (*Baseline, error) {
	b := &Baseline{ignore: ignore, words: learnVocabulary(states, ignore)}
	for _, state := range states {
		b.runs = append(b.runs, newView(state, b.words, ignore))
	}
	first := b.runs[0]
	for _, other := range b.runs[1:] {
		for _, alias := range slices.Concat(first.aliases, other.aliases) {
			one, two := first.group(alias).live, other.group(alias).live
			if len(one) != len(two) {
				return nil, fmt.Errorf("one ends with %d of %s, and another with %d", len(one), slices.Concat(one, two)[0], len(two))
			}
		}
	}
	random := b.randomPlaces()
	for _, part := range random {
		for _, whole := range random {
			c := copied{part, whole}
			if part != whole && !slices.ContainsFunc(b.runs, c.isBrokenIn) {
				b.copies = append(b.copies, c)
			}
		}
	}
	return b, nil
}

// Pattern returns a name with "*" for its random parts.
func (b *Baseline) Pattern(name string) string { return b.words.generalize(name) }

func (v *view) valuesAt(p place) []string { return v.group(p.alias).fields()[p.path].values }

// isRandom reports whether the runs disagree on a field's values.
func (b *Baseline) isRandom(p place) bool {
	return slices.ContainsFunc(b.runs[1:], func(v *view) bool { return !slices.Equal(v.valuesAt(p), b.runs[0].valuesAt(p)) })
}

func (b *Baseline) isUntouched(alias string) bool {
	return !slices.ContainsFunc(b.runs, func(v *view) bool { return !v.group(alias).isUntouched() })
}

// randomPlaces returns the random fields that every run has, with values too long to agree by chance.
func (b *Baseline) randomPlaces() (places []place) {
	for _, alias := range b.runs[0].aliases {
		if b.isUntouched(alias) {
			continue
		}
		for _, path := range slices.Sorted(maps.Keys(b.runs[0].group(alias).fields())) {
			p := place{alias, path}
			isShort := func(v *view) bool {
				values := v.valuesAt(p)
				return len(values) == 0 || slices.ContainsFunc(values, func(value string) bool { return len(value) < shortestSharedValue })
			}
			if b.isRandom(p) && !slices.ContainsFunc(b.runs, isShort) {
				places = append(places, p)
			}
		}
	}
	return places
}

// isBrokenIn is false for a run that lacks either field, since that is a difference of its own.
func (c copied) isBrokenIn(v *view) bool {
	wholes := v.valuesAt(c.whole)
	return len(wholes) > 0 && slices.ContainsFunc(v.valuesAt(c.part), func(part string) bool {
		return !slices.ContainsFunc(wholes, func(whole string) bool { return strings.Contains(whole, part) })
	})
}
