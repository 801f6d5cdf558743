// Package persistent has an immutable sorted map. A changed copy costs O(log n), and shares the rest with the original.
package persistent

import (
	"hash/maphash"
	"iter"
	"strings"
)

// Map is an immutable map, sorted by key. The zero value is empty.
type Map[V comparable] struct{ root *node[V] }

// A node is part of a treap: a search tree by key, and a heap by priority. The priority is the key's hash, so the same
// keys always make the same shape.
type node[V comparable] struct {
	key         string
	value       V
	priority    uint64
	left, right *node[V]
}

var seed = maphash.MakeSeed()

// Empty reports whether the map has no entries.
func (m Map[V]) Empty() bool { return m.root == nil }

// Get returns a key's value, or the zero value.
func (m Map[V]) Get(key string) (value V) {
	for n := m.root; n != nil; {
		switch order := strings.Compare(key, n.key); {
		case order < 0:
			n = n.left
		case order > 0:
			n = n.right
		default:
			return n.value
		}
	}
	return value
}

// With returns a copy in which the key has the value. The zero value removes the key.
func (m Map[V]) With(key string, value V) Map[V] {
	if m.Get(key) == value {
		return m
	}
	below, _, above := m.root.split(key)
	if value != *new(V) {
		below = join(below, &node[V]{key: key, value: value, priority: maphash.String(seed, key)})
	}
	return Map[V]{join(below, above)}
}

// From returns the entries whose keys are not less than first, in order.
func (m Map[V]) From(first string) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) { m.root.ascend(first, yield) }
}

// Prefixed returns the values whose keys start with prefix, in order.
func (m Map[V]) Prefixed(prefix string) iter.Seq[V] {
	return func(yield func(V) bool) {
		m.root.ascend(prefix, func(key string, value V) bool { return strings.HasPrefix(key, prefix) && yield(value) })
	}
}

// Missing returns the values of m that other does not have under the same key. It skips the parts that the maps share.
func (m Map[V]) Missing(other Map[V]) []V { return m.root.appendMissing(nil, other.root) }

func (n *node[V]) appendMissing(values []V, other *node[V]) []V {
	if n == nil || n == other {
		return values
	}
	below, match, above := other.split(n.key)
	values = n.left.appendMissing(values, below)
	if match == nil || match.value != n.value {
		values = append(values, n.value)
	}
	return n.right.appendMissing(values, above)
}

func (n *node[V]) ascend(first string, yield func(string, V) bool) bool {
	for ; n != nil; n = n.right {
		if n.key >= first && (!n.left.ascend(first, yield) || !yield(n.key, n.value)) {
			return false
		}
	}
	return true
}

// split returns the trees of the smaller and of the greater keys, and the key's own node or nil.
func (n *node[V]) split(key string) (below, match, above *node[V]) {
	switch {
	case n == nil:
		return nil, nil, nil
	case key < n.key:
		below, match, above = n.left.split(key)
		return below, match, n.over(above, n.right)
	case key > n.key:
		below, match, above = n.right.split(key)
		return n.over(n.left, below), match, above
	}
	return n.left, n, n.right
}

// join merges two trees. Every key of the first must be less than every key of the second.
func join[V comparable](below, above *node[V]) *node[V] {
	switch {
	case below == nil:
		return above
	case above == nil:
		return below
	case below.priority >= above.priority:
		return below.over(below.left, join(below.right, above))
	}
	return above.over(join(below, above.left), above.right)
}

// over returns n with these children, copying it only if they differ from its own.
func (n *node[V]) over(left, right *node[V]) *node[V] {
	if left == n.left && right == n.right {
		return n
	}
	return &node[V]{key: n.key, value: n.value, priority: n.priority, left: left, right: right}
}
