package memory

import "kinship.dev/kinship/internal/base/wake"

const (
	// batchSize bounds how many changes a stalled watcher keeps in memory.
	batchSize = 32
	// scanSize bounds how long a watcher holds the lock.
	scanSize = 1024
)

// cursor is a watcher's place in its table's history, guarded by the DB's lock.
type cursor struct {
	keys span
	preselection
	// position is the revision up to which the watcher needs nothing more.
	position uint64
	// behind is false while the watcher has taken every change to its keys. Such
	// a watcher is not woken by, and cannot expire through, writes to other keys.
	behind bool
	wake   chan struct{}
}

func (c *cursor) concerns(ch change) bool {
	return (c.admits(ch.after) || c.admits(ch.before)) && c.keys.covers(ch.last().key)
}

// notify tells the cursor of a commit.
func (c *cursor) notify(ch change) {
	if !c.behind && ch.revision > c.position && c.concerns(ch) {
		c.position, c.behind = ch.revision-1, true
		wake.Up(c.wake)
	}
}

// batch is a watcher's next changes.
type batch struct {
	changes []change
	// through is the revision that the watcher has reached once it has sent them.
	through uint64
	// final says that the Store is closed, and no batch follows.
	final bool
}

// take moves the watcher's cursor past its next changes, and returns them in buffer. If more are waiting, it signals the
// watcher.
func (w *watcher) take(buffer []change) (batch, error) {
	s := w.store
	s.db.mu.Lock()
	defer s.db.mu.Unlock()
	newest := s.db.revision
	if s.closedAt != 0 {
		newest = s.closedAt
	}
	b := batch{changes: buffer[:0]}
	if w.behind && w.position < newest {
		h := &s.table.history
		if w.position < h.compacted {
			return batch{}, tooOldRevision(w.position, h.compacted)
		}
		for scanned, c := range h.since(w.position) {
			if c.revision > newest {
				break
			}
			if len(b.changes) == batchSize || scanned == scanSize {
				w.position = c.revision - 1
				b.through = w.position
				wake.Up(w.wake)
				return b, nil
			}
			if w.concerns(c) {
				b.changes = append(b.changes, c)
			}
		}
	}
	w.position, w.behind = max(w.position, newest), false
	b.through, b.final = w.position, s.closedAt != 0
	return b, nil
}

// attach makes commits notify w. The caller holds the lock.
func (s *Store) attach(w *watcher) {
	s.table.watchers.add(s.table, w)
	if s.watchers++; s.watchers == 2 {
		s.decoded.Store(new(decodeCache))
	}
}

func (s *Store) detach(w *watcher) {
	s.db.mu.Lock()
	defer s.db.mu.Unlock()
	s.table.watchers.remove(s.table, w)
	if s.watchers--; s.watchers == 1 {
		s.decoded.Store(nil)
	}
}
