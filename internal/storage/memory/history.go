package memory

import (
	"slices"
	"sort"
	"time"
)

// change is one commit to a table.
type change struct {
	revision      uint64
	before, after *Record       // nil for a create, and for a delete
	at            time.Duration // since the DB was opened
}

// last returns the newest version of the object that the change knows.
func (c change) last() *Record {
	if c.after != nil {
		return c.after
	}
	return c.before
}

// changeOverhead is about what a change and its record take, beside the value.
const changeOverhead = 128

// retained returns the bytes that stay in memory only because c is in history. The new value does not count: it is either
// still stored, or counted by the change that replaced it.
func (c change) retained() int {
	if c.before == nil {
		return changeOverhead
	}
	return changeOverhead + c.before.Size()
}

// history is a table's recent changes, oldest first.
type history struct {
	changes []change
	bytes   int
	// compacted is the revision of the newest change that was dropped. The state at that revision, and every later change, can
	// still be served.
	compacted uint64
}

func (h *history) add(c change) {
	if len(h.changes) == cap(h.changes) {
		h.changes = slices.Grow(h.changes, len(h.changes)) // append would grow a long log by only a quarter, and so copy it more often.
	}
	h.changes = append(h.changes, c)
	h.bytes += c.retained()
}

func (h *history) dropOldest() {
	h.compacted = h.changes[0].revision
	h.bytes -= h.changes[0].retained()
	h.changes[0] = change{}
	h.changes = h.changes[1:]
}

// since returns the changes after revision, valid while the lock is held.
func (h *history) since(revision uint64) []change {
	first := sort.Search(len(h.changes), func(i int) bool { return h.changes[i].revision > revision })
	return h.changes[first:]
}
