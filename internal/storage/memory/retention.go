package memory

import (
	"slices"
	"time"
)

// retention bounds history.
type retention struct {
	// maxChanges is for each table, and maxBytes for all of them together.
	maxChanges, maxBytes int
	// Changes older than maxAge go too, so that a quiet cluster stays small. A table keeps its
	// newest minChanges whatever their age, as far as they fit in minBytes.
	maxAge               time.Duration
	minChanges, minBytes int
}

// defaultRetention lets a watcher that reads at the pace of HTTP survive 100,000
// objects being written and then deleted at the pace of in-process controllers.
func defaultRetention() retention {
	return retention{maxChanges: 250_000, maxBytes: 192 << 20, maxAge: 5 * time.Minute, minChanges: 1000, minBytes: 4 << 20}
}

// agingInterval is how often the history of tables that nobody writes to is checked for age.
const agingInterval = 30 * time.Second

// mayAge reports whether h has more changes than a table keeps regardless of age.
func (r retention) mayAge(h *history) bool {
	return len(h.changes) > r.minChanges || h.bytes > r.minBytes
}

// trimHistory applies the retention after a change to t. The caller holds the lock, here and below.
func (db *DB) trimHistory(t *table, now time.Duration) {
	db.trimTable(t, now)
	for db.historyBytes > db.retention.maxBytes {
		// Trim the largest history, so that one busy resource does not expire the watches of the others. Trim more than is needed,
		// so that the next writes need not search for it again.
		largest := t
		for _, other := range db.tables {
			if other.history.bytes > largest.history.bytes {
				largest = other
			}
		}
		for target := largest.history.bytes * 15 / 16; largest.history.bytes > target; {
			db.dropOldest(largest)
		}
	}
	if db.aging == nil && db.retention.mayAge(&t.history) && db.running.Err() == nil {
		db.aging = time.AfterFunc(agingInterval, db.ageHistory)
	}
}

func (db *DB) trimTable(t *table, now time.Duration) {
	keep, h := db.retention, &t.history
	for len(h.changes) > keep.maxChanges || keep.mayAge(h) && now-h.changes[0].at > keep.maxAge {
		db.dropOldest(t)
	}
}

func (db *DB) dropOldest(t *table) {
	db.historyBytes -= t.history.changes[0].retained()
	t.history.dropOldest()
	t.dropCompactedPages()
}

// ageHistory takes the lock. It runs again for as long as some history may age.
func (db *DB) ageHistory() {
	db.mu.Lock()
	defer db.mu.Unlock()
	more := false
	for _, t := range db.tables {
		h := &t.history
		before := len(h.changes)
		db.trimTable(t, time.Since(db.opened))
		if len(h.changes) < before/2 {
			h.changes = slices.Clone(h.changes) // This frees the dropped part of the array.
		}
		more = more || db.retention.mayAge(h)
	}
	if more && db.running.Err() == nil {
		db.aging.Reset(agingInterval)
	} else {
		db.aging = nil
	}
}
