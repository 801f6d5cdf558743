package links

import (
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// LabelIndex finds the values whose labels a selector matches, without trying every one.
type LabelIndex[T any] struct {
	// byLabel also has all of a namespace's entries, under an empty key and value.
	byLabel map[label][]*labelled[T]
}

type label struct{ namespace, key, value string }

type labelled[T any] struct {
	labels labels.Set
	value  T
}

// NewLabelIndex returns an empty index.
func NewLabelIndex[T any]() *LabelIndex[T] { return &LabelIndex[T]{map[label][]*labelled[T]{}} }

// Add adds a value.
func (x *LabelIndex[T]) Add(namespace string, set map[string]string, value T) {
	entry := &labelled[T]{set, value}
	x.byLabel[label{namespace: namespace}] = append(x.byLabel[label{namespace: namespace}], entry)
	for key, text := range set {
		if at := (label{namespace, key, text}); key != "" {
			x.byLabel[at] = append(x.byLabel[at], entry)
		}
	}
}

// Select returns the matches in a namespace, in the order in which they were added.
func (x *LabelIndex[T]) Select(namespace string, selector labels.Selector) []T {
	candidates := x.byLabel[label{namespace: namespace}]
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		if values := r.ValuesUnsorted(); len(values) == 1 && (r.Operator() == selection.Equals || r.Operator() == selection.In) {
			if fewer := x.byLabel[label{namespace, r.Key(), values[0]}]; len(fewer) < len(candidates) {
				candidates = fewer
			}
		}
	}
	var matches []T
	for _, candidate := range candidates {
		if selector.Matches(candidate.labels) {
			matches = append(matches, candidate.value)
		}
	}
	return matches
}
