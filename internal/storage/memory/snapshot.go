package memory

import (
	"errors"
	"slices"
)

const (
	unknownSize = -1
	// maxPages is how many paged lists of one table can be resumed at no cost.
	// Any other is rebuilt from history.
	maxPages = 8
)

// page is a span of a table as it was at one revision: what a list has yet to
// read. Its tree is a private clone, and needs no lock.
type page struct {
	span     span
	revision uint64
	records  *tree
	size     int // of the span, or unknownSize
}

var errCompacted = errors.New("the revision is older than the history")

// snapshot returns keys as they were at exact, or as they are now if exact is
// zero. It fails if the DB has not reached minimum, or with errCompacted.
func (s *Store) snapshot(keys span, exact, minimum uint64) (page, error) {
	p, undo, err := s.clone(keys, exact, minimum)
	for _, c := range slices.Backward(undo) {
		put(p.records, c.last().key, c.before)
		p.size = unknownSize
	}
	return p, err
}

// clone is the part of snapshot that needs the lock. It returns the changes that
// are still to be undone.
func (s *Store) clone(keys span, exact, minimum uint64) (p page, undo []change, err error) {
	s.db.mu.Lock()
	defer s.db.mu.Unlock()
	t := s.table
	switch asked := max(exact, minimum); {
	case asked > s.db.revision:
		return page{}, nil, tooLargeRevision(asked, s.db.revision)
	case exact == 0:
		exact = s.db.revision
	case exact < t.history.compacted:
		return page{}, nil, errCompacted
	}
	if i := slices.IndexFunc(t.pages, func(p page) bool { return p.revision == exact && p.span == keys }); i >= 0 {
		p = t.pages[i]
		t.pages = slices.Delete(t.pages, i, i+1)
		return p, nil, nil
	}
	for _, c := range t.history.since(exact) {
		if keys.covers(c.last().key) {
			undo = append(undo, c)
		}
	}
	return page{span: keys, revision: exact, records: t.records.Clone(), size: t.size(keys)}, undo, nil
}

// keep saves the rest of a paged list, so that reading all its pages takes linear
// time however much is written meanwhile.
func (s *Store) keep(rest page) {
	s.db.mu.Lock()
	defer s.db.mu.Unlock()
	t := s.table
	if len(t.pages) == maxPages {
		t.pages = slices.Delete(t.pages, 0, 1)
	}
	t.pages = append(t.pages, rest)
}

func (t *table) dropCompactedPages() {
	t.pages = slices.DeleteFunc(t.pages, func(p page) bool { return p.revision < t.history.compacted })
}

// count returns the number of records in the page.
func (p page) count() int {
	if p.size != unknownSize {
		return p.size
	}
	size := 0
	p.span.each(p.records, func(*Record) bool {
		size++
		return true
	})
	return size
}
