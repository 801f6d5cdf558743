package memory

import (
	"cmp"
	"slices"
	"time"

	"kinship.dev/kinship/internal/base/wake"
)

// Mirrored is one write to an Origin, or one object in it.
type Mirrored struct {
	Prefix, Key string
	Value       []byte
	Revision    uint64
	Deleted     bool
	Expires     time.Time
}

// Mirrors reports whether the DB has an Origin.
func (db *DB) Mirrors() bool { return db.origin != nil }

// Mirror applies the Origin's next writes, and then stands at the revision through, or stays at a later one.
// It stops and returns false at a write whose revision the DB has already reached: watchers could not
// be told of it, so the DB needs Replace.
func (db *DB) Mirror(writes []Mirrored, through uint64) bool {
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, m := range writes {
		if m.Revision <= db.revision {
			return false
		}
		db.revision = m.Revision
		db.mirror(m)
	}
	db.revision = max(db.revision, through)
	return true
}

func (db *DB) mirror(m Mirrored) {
	t := db.table(m.Prefix)
	if current := t.get(m.Key); current != nil || !m.Deleted {
		db.applyAt(m.Revision, t, write{key: m.Key, expected: current, value: m.Value, remove: m.Deleted}, m.Expires)
	}
}

// Replace makes the DB hold just the objects, at the revision. Observers hear of the differences, in an
// order in which they need not have come about. History starts anew, so every watch ends with 410.
func (db *DB) Replace(objects []Mirrored, revision uint64) {
	slices.SortFunc(objects, func(a, b Mirrored) int { return cmp.Compare(a.Revision, b.Revision) })
	kept := make(map[string]bool, len(objects))
	for _, m := range objects {
		kept[m.Key] = true
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, c := range db.existing() {
		if !kept[c.Key] {
			db.mirror(Mirrored{Prefix: c.Prefix, Key: c.Key, Revision: revision, Deleted: true})
		}
	}
	for _, m := range objects {
		if current := db.table(m.Prefix).get(m.Key); current == nil || !current.is(m) {
			db.mirror(m)
		}
	}
	db.revision, db.historyStart, db.historyBytes = revision, revision, 0
	for _, t := range db.tables {
		t.history, t.pages = history{compacted: revision}, nil
		for _, w := range t.watchers {
			w.position, w.behind = min(w.position, revision-1), true
			wake.Up(w.wake)
		}
	}
}

// is compares values too, since an Origin that was restored from a backup uses its revisions again.
func (r *record) is(m Mirrored) bool {
	return r.revision == m.Revision && slices.Equal(r.value, m.Value)
}
