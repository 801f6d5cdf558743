package memory

import (
	"sort"
	"time"
)

// change is one commit to a table.
type change struct {
	revision      uint64
	before, after *record       // nil for a create, and for a delete
	at            time.Duration // since the DB was opened
}

// last returns the newest version of the object that the change knows.
func (c change) last() *record {
	if c.after != nil {
		return c.after
	}
	return c.before
}

// retained returns the bytes that only history keeps alive on c's account. The
// new value is either still stored, or counted by the change that replaced it.
func (c change) retained() int {
	if c.before == nil {
		return 0
	}
	return len(c.before.value)
}

// retention bounds the history of one table.
type retention struct {
	maxChanges, maxBytes int
	// Changes older than maxAge go too, down to the newest minChanges, so that a
	// quiet cluster that only renews leases stays small.
	maxAge     time.Duration
	minChanges int
}

// defaultRetention lets a watcher that reads at the pace of HTTP survive 100,000
// objects being written and then deleted at the pace of in-process controllers.
func defaultRetention() retention {
	return retention{maxChanges: 250_000, maxBytes: 256 << 20, maxAge: 5 * time.Minute, minChanges: 1000}
}

// history is a table's recent changes, oldest first.
type history struct {
	changes []change
	bytes   int
	// compacted is the revision of the newest change that was dropped. The state
	// at that revision, and every later change, can still be told.
	compacted uint64
}

// add logs c, and reports whether older changes were dropped to make room.
func (h *history) add(c change, keep retention) (dropped bool) {
	h.changes = append(h.changes, c)
	h.bytes += c.retained()
	for len(h.changes) > keep.maxChanges || h.bytes > keep.maxBytes ||
		len(h.changes) > keep.minChanges && c.at-h.changes[0].at > keep.maxAge {
		h.dropOldest()
		dropped = true
	}
	return dropped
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
