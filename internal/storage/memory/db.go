// Package memory keeps a cluster's objects in memory, behind the storage
// interface of k8s.io/apiserver. Clients see what they would see from etcd and
// the watch cache together.
//
// Each resource is a copy-on-write tree of encoded objects and a bounded log of
// its recent changes. Lists read a clone of the tree, wound back through the log
// when they ask for the past; watches are cursors into the log. One lock orders
// all commits, and no object is encoded or decoded while it is held.
//
// An object's current version also keeps a decoded form, which the DB's observers and in-process writers share.
//
// With a Backend (etcd), the DB is a watch cache: a write goes to the Backend, and returns once the cache has seen it.
package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/clock"
)

// Options configure a DB.
type Options struct {
	// Clock decides when objects with a TTL expire. Nil means the real clock. Bookmarks and the age of history always follow
	// real time.
	Clock clock.Clock
	// MaxObjects refuses a create that would pass this number. Zero means no limit.
	MaxObjects int
	// MaxBytes refuses a create once the stored objects take this many. Zero means no limit.
	MaxBytes int64
	// Backend, if set, stores the objects, and the DB is its watch cache.
	Backend Backend
}

// Commit is one change, as an observer sees it.
type Commit struct {
	Prefix, Key string
	Revision    uint64
	Deleted     bool
	// Record is the new version; for a delete, the last one.
	Record *Record
	// Decoded is what Record.Decoded gave at the time, and may be nil.
	Decoded runtime.Object
	// Previous is the version that an update replaces, and otherwise nil.
	Previous *Record
}

// DB holds every resource of one cluster, under one revision counter.
type DB struct {
	clock            clock.Clock
	backend          Backend
	maxObjects       int
	maxBytes         int64
	retention        retention
	bookmarkInterval time.Duration
	opened           time.Time

	// running ends at Close. Goroutines start under mu, and only before it ends.
	running    context.Context
	stop       context.CancelFunc
	goroutines sync.WaitGroup

	// claiming serializes this DB's writes that make claims, so that they do not conflict with each other.
	claiming sync.Mutex

	mu        sync.Mutex
	revision  uint64
	objects   int
	births    uint64
	bytes     int64
	tables    map[string]*table
	observers []*func(Commit)
	expiry    expiry
	// historyStart is the revision before which the DB knows nothing.
	historyStart uint64
	// historyBytes is the size of all tables' histories.
	historyBytes int
	// aging is the timer of ageHistory, or nil.
	aging *time.Timer
}

// New returns an empty DB.
func New(opts Options) *DB {
	db := &DB{
		clock:            opts.Clock,
		backend:          opts.Backend,
		maxObjects:       opts.MaxObjects,
		maxBytes:         opts.MaxBytes,
		retention:        defaultRetention(),
		bookmarkInterval: time.Minute,
		opened:           time.Now(),
		revision:         1, // resourceVersion 0 means "any" to clients
		tables:           map[string]*table{},
	}
	if db.clock == nil {
		db.clock = clock.RealClock{}
	}
	db.running, db.stop = context.WithCancel(context.Background())
	return db
}

// Close ends every watch, and returns once the DB's goroutines have stopped.
func (db *DB) Close() {
	db.mu.Lock()
	db.stop()
	if db.aging != nil {
		db.aging.Stop()
	}
	db.mu.Unlock()
	db.goroutines.Wait()
}

// Counts returns the number of objects under each prefix that has had a Store.
func (db *DB) Counts() map[string]int {
	db.mu.Lock()
	defer db.mu.Unlock()
	counts := make(map[string]int, len(db.tables))
	for prefix, t := range db.tables {
		counts[prefix] = t.records.Len()
	}
	return counts
}

// Revision returns the newest revision that the DB has.
func (db *DB) Revision() uint64 {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.revision
}

// Bytes returns the size of the stored objects.
func (db *DB) Bytes() int64 {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.bytes
}

// Observe calls observer for each object that exists, and then for each commit
// before its write returns, all in revision order, until stop is called. The calls
// hold the DB's lock, so observer must be quick and must not use the DB.
func (db *DB) Observe(observer func(Commit)) (stop func()) {
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, commit := range db.existing() {
		observer(commit)
	}
	db.observers = append(db.observers, &observer)
	return func() {
		db.mu.Lock()
		defer db.mu.Unlock()
		db.observers = slices.DeleteFunc(db.observers, func(other *func(Commit)) bool { return other == &observer })
	}
}

// existing returns every object, in revision order. The caller holds the lock.
func (db *DB) existing() []Commit {
	all := make([]Commit, 0, db.objects)
	for _, t := range db.tables {
		t.records.Ascend(func(e entry) bool {
			all = append(all, Commit{Prefix: t.prefix, Key: e.key, Record: e.Record, Decoded: e.Decoded(), Revision: e.revision})
			return true
		})
	}
	slices.SortFunc(all, func(a, b Commit) int { return cmp.Compare(a.Revision, b.Revision) })
	return all
}

func (db *DB) announce(commit Commit) {
	for _, observer := range db.observers {
		(*observer)(commit)
	}
}

// table returns the table of a prefix, which it makes if need be. The caller holds the lock.
func (db *DB) table(prefix string) *table {
	t := db.tables[prefix]
	if t == nil {
		t = newTable(prefix)
		t.history.compacted = db.historyStart
		db.tables[prefix] = t
	}
	return t
}

// lookup returns the record at key, or nil, and the current revision.
func (db *DB) lookup(t *table, key string) (*Record, uint64) {
	db.mu.Lock()
	defer db.mu.Unlock()
	return t.get(key), db.revision
}

// write is a compare-and-swap of one key.
type write struct {
	key      string
	expected *Record // nil if the key must be absent
	value    []byte
	remove   bool
	ttl      uint64 // seconds; zero means for ever
	maxPeers int    // for a create, Resource.MaxObjects
	// The commit sets the resourceVersion of these two, which are optional. The record keeps decoded.
	object, decoded runtime.Object
	// packed is value as the record holds it.
	packed packed
}

var (
	errRaced = errors.New("another write came first")
	errFull  = errors.New("the cluster has reached its limit")
)

// commit applies w, unless the guard, which may be nil, or check refuses it.
func (db *DB) commit(ctx context.Context, t *table, w write, guard Guard) error {
	if db.backend != nil {
		return db.propose(ctx, t, w, guard)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	w.packed = pack(w.value)
	if guard != nil {
		release, err := guard(nil)
		defer release()
		if err != nil {
			return err
		}
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	if err := db.check(t, w); err != nil {
		return err
	}
	db.apply(t, w)
	return nil
}

// check returns errRaced or errFull if w cannot be applied. The caller holds the lock.
func (db *DB) check(t *table, w write) error {
	switch {
	case w.expected != nil:
		if w.expected.superseded {
			return errRaced
		}
	case t.get(w.key) != nil:
		return errRaced
	case db.maxObjects > 0 && db.objects >= db.maxObjects:
		return fmt.Errorf("%w of %d objects", errFull, db.maxObjects)
	case w.maxPeers > 0 && t.records.Len() >= w.maxPeers:
		return fmt.Errorf("%w of %d objects of this kind", errFull, w.maxPeers)
	case db.maxBytes > 0 && db.bytes >= db.maxBytes:
		return fmt.Errorf("%w of %d bytes", errFull, db.maxBytes)
	}
	return nil
}

// apply gives w the next revision and announces it. The caller holds the lock.
func (db *DB) apply(t *table, w write) {
	db.revision++
	setRevision(db.revision, w.object, w.decoded)
	db.applyAt(db.revision, t, w, db.deadlineOf(w))
}

func (db *DB) applyAt(revision uint64, t *table, w write, expires time.Time) {
	c := change{revision: revision, before: w.expected, at: time.Since(db.opened)}
	commit := Commit{Prefix: t.prefix, Key: w.key, Revision: revision, Deleted: w.remove}
	if w.remove {
		commit.Record, commit.Decoded = c.before, c.before.Decoded()
		db.objects--
	} else {
		c.after = db.newRecord(t, w, revision)
		commit.Record, commit.Decoded, commit.Previous = c.after, w.decoded, c.before
		if c.before == nil {
			db.objects++
		}
		if !expires.IsZero() {
			db.expireLater(deadline{at: expires, table: t, key: w.key, revision: revision})
		}
	}
	before := t.bytes
	t.apply(c)
	db.bytes += int64(t.bytes - before)
	db.historyBytes += c.retained()
	db.trimHistory(t, c.at)
	db.announce(commit)
}
