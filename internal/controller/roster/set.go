package roster

import (
	"cmp"
	"iter"

	"k8s.io/utils/third_party/forked/golang/btree"
)

const degree = 16

// Set is an ordered set of slots. The zero value is empty, and the set may change while it is iterated.
type Set[K cmp.Ordered] struct{ tree *btree.BTree[K] }

// Put adds the slot if member is true, and otherwise removes it.
func (s *Set[K]) Put(slot K, member bool) {
	switch {
	case member:
		if s.tree == nil {
			s.tree = btree.NewOrdered[K](degree)
		}
		s.tree.ReplaceOrInsert(slot)
	case s.tree != nil:
		s.tree.Delete(slot)
	}
}

// Has reports whether the slot is in the set.
func (s *Set[K]) Has(slot K) bool { return s.tree != nil && s.tree.Has(slot) }

// Len returns the number of slots.
func (s *Set[K]) Len() int {
	if s.tree == nil {
		return 0
	}
	return s.tree.Len()
}

// Min returns the lowest slot, if there is any.
func (s *Set[K]) Min() (slot K, ok bool) {
	if s.tree == nil {
		return slot, false
	}
	return s.tree.Min()
}

// Max returns the highest slot, if there is any.
func (s *Set[K]) Max() (slot K, ok bool) {
	if s.tree == nil {
		return slot, false
	}
	return s.tree.Max()
}

// Ascending yields the slots from the lowest.
func (s *Set[K]) Ascending() iter.Seq[K] { return walk(s.Min, s.tree.AscendGreaterOrEqual) }

// Descending yields the slots from the highest.
func (s *Set[K]) Descending() iter.Seq[K] { return walk(s.Max, s.tree.DescendLessOrEqual) }

// walk seeks again at each step, because the tree must not be modified during its own iteration.
func walk[K cmp.Ordered](first func() (K, bool), from func(K, btree.ItemIterator[K])) iter.Seq[K] {
	return func(yield func(K) bool) {
		slot, ok := first()
		for ok && yield(slot) {
			last := slot
			from(last, func(next K) bool {
				slot = next
				return next == last
			})
			ok = slot != last
		}
	}
}
