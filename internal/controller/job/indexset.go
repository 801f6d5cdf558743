package job

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// indexSet is a set of completion indexes, stored as sorted spans that neither overlap nor touch. Its size does not
// depend on the number of completions.
type indexSet []span

type span struct{ first, last int }

// parseIndexes reads text such as "1,3-5", and leaves out what is malformed or not below limit.
func parseIndexes(text string, limit int) indexSet {
	var spans []span
	for item := range strings.SplitSeq(text, ",") {
		from, to, _ := strings.Cut(item, "-")
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(cmp.Or(to, from))
		last = min(last, limit-1)
		if firstErr == nil && lastErr == nil && first <= last {
			spans = append(spans, span{first, last})
		}
	}
	return union(spans)
}

// union returns the set of all indexes in the spans, which may be in any order.
func union(lists ...[]span) indexSet {
	spans := slices.Concat(lists...)
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	merged := spans[:0]
	for _, next := range spans {
		if n := len(merged); n > 0 && next.first <= merged[n-1].last+1 {
			merged[n-1].last = max(merged[n-1].last, next.last)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

// without returns the indexes of s that other lacks.
func (s indexSet) without(other indexSet) indexSet {
	var left indexSet
	for _, rest := range s {
		for len(other) > 0 && other[0].first <= rest.last {
			cut := other[0]
			if cut.first > rest.first {
				left = append(left, span{rest.first, cut.first - 1})
			}
			rest.first = max(rest.first, cut.last+1)
			if cut.last > rest.last {
				break // It may reach into the next span too.
			}
			other = other[1:]
		}
		if rest.first <= rest.last {
			left = append(left, rest)
		}
	}
	return left
}

func (s indexSet) size() int {
	total := 0
	for _, span := range s {
		total += span.last - span.first + 1
	}
	return total
}

func (s indexSet) has(index int) bool {
	i, _ := slices.BinarySearchFunc(s, index, func(s span, index int) int { return cmp.Compare(s.last, index) })
	return i < len(s) && s[i].first <= index
}

// missing yields, in order, the indexes below limit that the set lacks.
func (s indexSet) missing(limit int) iter.Seq[int] {
	return func(yield func(int) bool) {
		rest := s
		for index := 0; index < limit; index++ {
			if len(rest) > 0 && rest[0].first == index {
				index, rest = rest[0].last, rest[1:]
			} else if !yield(index) {
				return
			}
		}
	}
}

// String writes the set as a Job's status does, where a span of two is no range: "1,2,4-6".
func (s indexSet) String() string {
	items := make([]string, len(s))
	for i, span := range s {
		items[i] = strconv.Itoa(span.first)
		if span.last == span.first+1 {
			items[i] += "," + strconv.Itoa(span.last)
		} else if span.last > span.first {
			items[i] += "-" + strconv.Itoa(span.last)
		}
	}
	return strings.Join(items, ",")
}
