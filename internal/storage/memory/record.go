package memory

import (
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
)

// Record is one version of one object. Its content never changes.
type Record struct {
	key      string
	value    packed
	revision uint64
	birth    uint64
	// indexed is the value of the table's Index. It is set before any Store can read it.
	indexed string

	mu sync.Mutex
	// superseded is set under the DB's lock too, so that either lock is enough to read it. It spares a writer a second search.
	superseded bool
	decoded    runtime.Object
}

// Value returns the stored form, which has no resourceVersion. Nobody may change it.
func (r *Record) Value() []byte { return r.value.bytes() }

// Size returns the length of Value.
func (r *Record) Size() int { return r.value.size() }

// Revision returns the revision of the write that made the record.
func (r *Record) Revision() uint64 { return r.revision }

// Birth returns a number that all versions of the object have, and that is higher for an object that the DB got later.
func (r *Record) Birth() uint64 { return r.birth }

// Decoded returns the object that is kept beside the bytes, or nil. Nobody may change it. Only an object's current version has
// one, so that history costs no more than its bytes.
func (r *Record) Decoded() runtime.Object {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.decoded
}

// Keep makes obj the result of Decoded, for as long as the record is current.
func (r *Record) Keep(obj runtime.Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.superseded {
		r.decoded = obj
	}
}

func (r *Record) supersede() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.superseded, r.decoded = true, nil
}

// newRecord returns the version that a write makes. The caller holds the lock.
func (db *DB) newRecord(t *table, w write, revision uint64) *Record {
	r := &Record{key: w.key, value: w.packed, revision: revision, decoded: w.decoded}
	if w.expected == nil {
		db.births++
		r.birth = db.births
	} else {
		r.birth = w.expected.birth
	}
	if t.index != nil {
		r.indexed = t.index.Value(w.value)
	}
	return r
}
