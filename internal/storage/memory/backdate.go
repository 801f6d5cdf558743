package memory

import (
	"context"
	"errors"
)

// Backdated is an object in its stored form, for Reservation.Fill.
type Backdated struct {
	Prefix, Key string
	Value       []byte
}

// Reservation is a run of past revisions that no object has yet.
type Reservation struct {
	db          *DB
	first, last uint64
}

// Reserve skips count revisions, so that objects can be stored later as if they had always existed.
func (db *DB) Reserve(count int) Reservation {
	db.mu.Lock()
	defer db.mu.Unlock()
	first := db.revision + 1
	db.revision += uint64(count)
	return Reservation{db, first, db.revision}
}

// Fill stores the objects at the reserved revisions, except those whose keys are taken. Call it once, before any of the keys
// is read or watched. Observers are told of the objects. Watchers are not, so the history of those resources then starts
// after the reservation.
func (r Reservation) Fill(objects []Backdated) {
	if r.first+uint64(len(objects)) > r.last+1 {
		panic("more objects than reserved revisions")
	}
	db := r.db
	db.mu.Lock()
	defer db.mu.Unlock()
	for i, obj := range objects {
		t := db.table(obj.Prefix)
		if t.get(obj.Key) != nil {
			continue
		}
		revision := r.first + uint64(i)
		stored := db.newRecord(t, write{key: obj.Key, value: obj.Value, packed: pack(obj.Value)}, revision)
		put(t.records, obj.Key, stored)
		t.count(obj.Key, +1)
		t.bytes += len(obj.Value)
		t.history.compacted = max(t.history.compacted, r.last)
		db.objects++
		db.bytes += int64(len(obj.Value))
		db.announce(Commit{Prefix: obj.Prefix, Key: obj.Key, Record: stored, Revision: revision})
	}
}

// Seed stores an object unless its key is taken. A watch cache uses it instead of Fill.
func (db *DB) Seed(ctx context.Context, obj Backdated) error {
	db.mu.Lock()
	t := db.table(obj.Prefix)
	db.mu.Unlock()
	if err := db.commit(ctx, t, write{key: obj.Key, value: obj.Value}, nil); !errors.Is(err, errRaced) {
		return err
	}
	return nil
}
