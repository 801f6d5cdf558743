package memory

import "k8s.io/apiserver/pkg/storage"

// An Index lets the lists and watches that select one value of a field skip the other objects without decoding them.
type Index struct {
	// Field is the name in a field selector.
	Field string
	// Value reads the field from an object's stored form. It runs under the DB's lock.
	Value func(stored []byte) string
}

// setIndex gives a table its index, unless it has one. The caller holds the lock.
func (t *table) setIndex(index *Index) {
	if index == nil || t.index != nil {
		return
	}
	t.index = index
	fill := func(r *Record) {
		if r != nil {
			r.indexed = index.Value(r.Value())
		}
	}
	t.records.Ascend(func(e entry) bool { fill(e.Record); return true })
	for _, c := range t.history.changes {
		fill(c.before)
	}
}

// preselection is what a list or a watch can tell about a record without decoding it.
type preselection struct {
	// indexed is set if the selector requires this value of the index.
	indexed bool
	value   string
}

func (s *Store) preselect(predicate storage.SelectionPredicate) (p preselection) {
	if index := s.resource.Index; index != nil && predicate.Field != nil {
		p.value, p.indexed = predicate.Field.RequiresExactMatch(index.Field)
	}
	return p
}

// admits reports whether a record, which may be nil, can match the selector.
func (p preselection) admits(r *Record) bool { return r != nil && (!p.indexed || r.indexed == p.value) }
