package memory

import (
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// decodeCache lets the watchers of one Store, which mostly move together, decode
// each record once. A record's slot follows from its revision. Revisions may rise in steps, so the numbers of slots are primes.
type decodeCache [257]atomic.Pointer[decoding]

// Large records share the first few slots. Otherwise the cache could keep hundreds of them in memory after history has
// dropped them.
const (
	largeRecordBytes = 32 << 10
	largeRecordSlots = 7
)

type decoding struct {
	record *Record
	once   sync.Once
	object runtime.Object
	err    error
}

// selected returns r as an object that the watcher's client may modify, or nil if r is nil or does not match the watcher's
// selectors.
func (w *watcher) selected(r *Record) (runtime.Object, error) {
	obj, shared, err := w.match(r)
	if obj != nil && shared {
		// Even serializing an object writes to it, to set its kind.
		obj = obj.DeepCopyObject()
	}
	return obj, err
}

// match is like selected, but does not copy the object. A shared object must not be modified.
func (w *watcher) match(r *Record) (obj runtime.Object, shared bool, err error) {
	if !w.admits(r) {
		return nil, false, nil
	}
	obj, shared, err = w.store.decodeForWatch(r)
	if err != nil || !matches(&w.predicate, obj) {
		return nil, false, err
	}
	return obj, shared, nil
}

func (s *Store) decodeForWatch(r *Record) (obj runtime.Object, shared bool, err error) {
	cache := s.decoded.Load()
	if cache == nil {
		obj = s.resource.New()
		return obj, false, s.decodeRecord(r, obj)
	}
	slot := &cache[r.revision%uint64(len(cache))]
	if r.Size() > largeRecordBytes {
		slot = &cache[r.revision%largeRecordSlots]
	}
	d := slot.Load()
	if d == nil || d.record != r {
		d = &decoding{record: r}
		slot.Store(d)
	}
	d.once.Do(func() {
		d.object = s.resource.New()
		d.err = s.decodeRecord(r, d.object)
	})
	return d.object, true, d.err
}

// event returns c as the watcher's client sees it: an object that enters the
// selection is added, and one that leaves it is deleted. The event has no object
// if the client is to see nothing.
func (w *watcher) event(c change) (watch.Event, error) {
	after, err := w.selected(c.after)
	if err != nil {
		return watch.Event{}, err
	}
	if after == nil {
		before, err := w.selected(c.before)
		if before != nil {
			setRevision(c.revision, before)
		}
		return watch.Event{Type: watch.Deleted, Object: before}, err
	}
	known := c.before != nil
	if known && !w.predicate.Empty() {
		before, _, err := w.match(c.before)
		if err != nil {
			return watch.Event{}, err
		}
		known = before != nil
	}
	if known {
		return watch.Event{Type: watch.Modified, Object: after}, nil
	}
	return watch.Event{Type: watch.Added, Object: after}, nil
}
