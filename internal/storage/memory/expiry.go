package memory

import (
	"container/heap"
	"errors"
	"math"
	"time"

	"kinship.dev/kinship/internal/base/wake"
)

const expiryRetry = time.Minute

// deadline is when one version of an object expires. A later write to the key
// leaves the deadline in the queue, where it no longer has any effect.
type deadline struct {
	at       time.Time
	table    *table
	key      string
	revision uint64
}

// deadlines is a heap, soonest first.
type deadlines []deadline

func (d deadlines) Len() int      { return len(d) }
func (d deadlines) Swap(i, j int) { d[i], d[j] = d[j], d[i] }
func (d *deadlines) Push(x any)   { *d = append(*d, x.(deadline)) }

func (d deadlines) Less(i, j int) bool {
	if d[i].at.Equal(d[j].at) {
		return d[i].revision < d[j].revision
	}
	return d[i].at.Before(d[j].at)
}

func (d *deadlines) Pop() any {
	last := len(*d) - 1
	popped := (*d)[last]
	(*d)[last] = deadline{}
	*d = (*d)[:last]
	return popped
}

// expiry is the state of TTLs, guarded by the DB's lock.
type expiry struct {
	queue deadlines
	// sooner tells the timer's goroutine that the first deadline has changed. It
	// is nil while there is no such goroutine.
	sooner chan struct{}
}

// Expire removes the objects whose TTL has passed on the DB's clock. A timer does the same; Expire is for a caller that has
// advanced the clock and cannot wait. In a watch cache, only the timer removes objects.
func (db *DB) Expire() {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.backend == nil {
		db.expire()
	}
}

// expire is called with the lock held. A watch cache releases the lock while it writes to its Backend.
func (db *DB) expire() {
	now := db.clock.Now()
	for len(db.expiry.queue) > 0 && !db.expiry.queue[0].at.After(now) && db.running.Err() == nil {
		due := heap.Pop(&db.expiry.queue).(deadline)
		r := due.table.get(due.key)
		if r == nil || r.revision != due.revision {
			continue
		}
		removal := write{key: due.key, expected: r, remove: true}
		if db.backend == nil {
			db.apply(due.table, removal)
			continue
		}
		db.mu.Unlock()
		err := db.propose(db.running, due.table, removal, nil)
		db.mu.Lock()
		if err != nil && !errors.Is(err, errRaced) {
			due.at = db.clock.Now().Add(expiryRetry)
			heap.Push(&db.expiry.queue, due)
		}
	}
}

// deadlineOf returns when the object that w stores expires, or zero.
func (db *DB) deadlineOf(w write) time.Time {
	if w.ttl == 0 {
		return time.Time{}
	}
	return db.clock.Now().Add(time.Duration(min(w.ttl, uint64(math.MaxInt64/time.Second))) * time.Second)
}

// expireLater schedules a removal. The caller holds the lock.
func (db *DB) expireLater(d deadline) {
	heap.Push(&db.expiry.queue, d)
	switch {
	case db.running.Err() != nil:
	case db.expiry.sooner == nil:
		sooner := make(chan struct{}, 1)
		db.expiry.sooner = sooner
		db.goroutines.Go(func() { db.expireOnTime(sooner) })
	case db.expiry.queue[0].revision == d.revision:
		wake.Up(db.expiry.sooner)
	}
}

// expireOnTime runs until no deadline is left or the DB is closed.
func (db *DB) expireOnTime(sooner <-chan struct{}) {
	for db.running.Err() == nil {
		next, ok := db.expireAndPeek()
		if !ok {
			return
		}
		timer := db.clock.NewTimer(next.Sub(db.clock.Now()))
		// A fake clock may have jumped past next before the timer existed.
		if db.clock.Now().Before(next) {
			select {
			case <-timer.C():
			case <-sooner:
			case <-db.running.Done():
			}
		}
		timer.Stop()
	}
}

// expireAndPeek removes what is due and returns the next deadline. If there is
// none, it records that the timer's goroutine is ending.
func (db *DB) expireAndPeek() (time.Time, bool) {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.expire()
	if len(db.expiry.queue) == 0 {
		db.expiry = expiry{}
		return time.Time{}, false
	}
	return db.expiry.queue[0].at, true
}
