package memory

import (
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime"
)

// Record is one version of one object. Its content never changes.
type Record struct {
	key      string
	value    packed
	revision uint64
	// indexed is the value of the table's Index. It is set before any Store can read it.
	indexed string
	// superseded is set under the DB's lock. It spares a writer a second search.
	superseded atomic.Bool
	decoded    atomic.Pointer[runtime.Object]
}

// Value returns the stored form, which has no resourceVersion. Nobody may change it.
func (r *Record) Value() []byte { return r.value.bytes() }

// Size returns the length of Value.
func (r *Record) Size() int { return r.value.size() }

// Revision returns the revision of the write that made the record.
func (r *Record) Revision() uint64 { return r.revision }

// Decoded returns the object that is kept beside the bytes, or nil. Nobody may change it. Only an object's current version has
// one, so that history costs no more than its bytes.
func (r *Record) Decoded() runtime.Object {
	if obj := r.decoded.Load(); obj != nil {
		return *obj
	}
	return nil
}

// Keep makes obj the result of Decoded, for as long as the record is current.
func (r *Record) Keep(obj runtime.Object) {
	r.decoded.Store(&obj)
	if r.superseded.Load() {
		r.decoded.Store(nil)
	}
}

func (r *Record) supersede() {
	r.superseded.Store(true)
	r.decoded.Store(nil)
}
