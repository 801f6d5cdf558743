package memory

import (
	"container/heap"
	"math"
	"time"
)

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

// Expire removes the objects whose TTL has passed on the DB's clock. A timer
// does the same; Expire is for a caller that has moved the clock and cannot wait.
func (db *DB) Expire() {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.expire()
}

func (db *DB) expire() {
	now := db.clock.Now()
	for len(db.expiry.queue) > 0 && !db.expiry.queue[0].at.After(now) {
		due := heap.Pop(&db.expiry.queue).(deadline)
		if r := due.table.get(due.key); r != nil && r.revision == due.revision {
			db.apply(due.table, write{key: due.key, expected: r, remove: true})
		}
	}
}

// expireLater schedules the removal of r. The caller holds the lock.
func (db *DB) expireLater(t *table, r *record, seconds uint64) {
	ttl := time.Duration(min(seconds, uint64(math.MaxInt64/time.Second))) * time.Second
	heap.Push(&db.expiry.queue, deadline{at: db.clock.Now().Add(ttl), table: t, key: r.key, revision: r.revision})
	switch {
	case db.running.Err() != nil:
	case db.expiry.sooner == nil:
		sooner := make(chan struct{}, 1)
		db.expiry.sooner = sooner
		db.goroutines.Go(func() { db.expireOnTime(sooner) })
	case db.expiry.queue[0].revision == r.revision:
		signal(db.expiry.sooner)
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
