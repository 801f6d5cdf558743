package memory

import (
	"cmp"
	"slices"
	"time"

	"kinship.dev/kinship/internal/base/wake"
)

// BackendWrite is one write to a Backend, or one object in it.
type BackendWrite struct {
	Prefix, Key string
	Value       []byte
	Revision    uint64
	Deleted     bool
	Expires     time.Time
}

// Ingest applies the Backend's next writes, and advances the DB to the revision through, unless it is already past that. It
// stops and returns false at a write whose revision the DB has already reached. Watchers could not be told of such a write,
// so the caller must then use Replace.
func (db *DB) Ingest(writes []BackendWrite, through uint64) bool {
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

func (db *DB) mirror(m BackendWrite) {
	t := db.table(m.Prefix)
	if current := t.get(m.Key); current != nil || !m.Deleted {
		db.applyAt(m.Revision, t, write{key: m.Key, expected: current, value: m.Value, packed: pack(m.Value), remove: m.Deleted}, m.Expires)
	}
}

// Replace sets the DB's contents to the objects, at the revision. Observers are told of the differences, though not in the
// order in which they happened. History is dropped, so every watch ends with 410.
func (db *DB) Replace(objects []BackendWrite, revision uint64) {
	slices.SortFunc(objects, func(a, b BackendWrite) int { return cmp.Compare(a.Revision, b.Revision) })
	kept := make(map[string]bool, len(objects))
	for _, m := range objects {
		kept[m.Key] = true
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, c := range db.existing() {
		if !kept[c.Key] {
			db.mirror(BackendWrite{Prefix: c.Prefix, Key: c.Key, Revision: revision, Deleted: true})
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
		for _, w := range t.watchers.all() {
			w.position, w.behind = min(w.position, revision-1), true
			wake.Up(w.wake)
		}
	}
}

// is compares values too, because a Backend that was restored from a backup reuses revisions.
func (r *Record) is(m BackendWrite) bool {
	return r.revision == m.Revision && slices.Equal(r.Value(), m.Value)
}
