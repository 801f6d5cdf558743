package memory

import (
	"context"
	"fmt"
	"reflect"
	"strconv"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/storage"

	"kinship.dev/kinship/internal/base/wake"
)

// Resource says where a Store keeps its objects, and in what form.
type Resource struct {
	// Prefix is like "/pods" or "/example.com/widgets". Keys are Prefix+"/ns/name"
	// or Prefix+"/name".
	Prefix        string
	GroupResource schema.GroupResource
	Codec         runtime.Codec
	// New returns an empty object of the type that Codec decodes into.
	New func() runtime.Object
	// MaxObjects refuses a create that would pass this number under Prefix. Zero means no limit.
	MaxObjects int
	// BeforeCommit, if set, gets the context of each write that is about to change something.
	BeforeCommit func(context.Context)
	// Decode, if set, returns the object to keep beside a new value. previous is the version that it replaces, or nil. A watch cache
	// does not call it, since its records come from the Backend.
	Decode func(value []byte, previous *Record) (runtime.Object, error)
	// Lend and Index are optional. Stores with the same prefix must have the same Index.
	Lend  Lender
	Index *Index
}

// Store is one resource of a DB, seen through one codec.
type Store struct {
	db       *DB
	table    *table
	resource Resource

	// Guarded by the DB's lock.
	closedAt uint64 // the revision at Close; zero while open
	watchers int

	// decoded is set while several watchers would decode the same records.
	decoded atomic.Pointer[decodeCache]
}

var _ storage.Interface = (*Store)(nil)

// Store returns a view of the objects under resource.Prefix. Stores with the same
// prefix, such as the versions of one kind, share their objects.
func (db *DB) Store(resource Resource) *Store {
	db.mu.Lock()
	defer db.mu.Unlock()
	t := db.table(resource.Prefix)
	t.setIndex(resource.Index)
	return &Store{db: db, table: t, resource: resource}
}

// Close ends the Store's watches once they have delivered what is already
// committed. Reads and writes go on working.
func (s *Store) Close() {
	s.db.mu.Lock()
	defer s.db.mu.Unlock()
	if s.closedAt != 0 {
		return
	}
	s.closedAt = s.db.revision
	for _, w := range s.table.watchers.all() {
		if w.store == s {
			wake.Up(w.wake)
		}
	}
}

// Versioner returns the translation between revisions and resourceVersions.
func (s *Store) Versioner() storage.Versioner { return storage.APIObjectVersioner{} }

// Get decodes the object at key into out.
func (s *Store) Get(ctx context.Context, key string, opts storage.GetOptions, out runtime.Object) error {
	if err := s.checkKey(key); err != nil {
		return err
	}
	minimum, err := s.parseRevision(opts.ResourceVersion)
	if err != nil {
		return err
	}
	r, revision := s.db.lookup(s.table, key)
	switch {
	case minimum > revision:
		return tooLargeRevision(minimum, revision)
	case r != nil:
		return s.read(ctx, r, out)
	case opts.IgnoreNotFound:
		return runtime.SetZeroValue(out)
	}
	return storage.NewKeyNotFoundError(key, 0)
}

// Current returns the record at key, or nil.
func (s *Store) Current(key string) *Record {
	r, _ := s.db.lookup(s.table, key)
	return r
}

// Stats returns the exact number and average stored size of the objects.
func (s *Store) Stats(context.Context) (storage.Stats, error) {
	s.db.mu.Lock()
	defer s.db.mu.Unlock()
	count := int64(s.table.records.Len())
	return storage.Stats{
		ObjectCount:                     count,
		EstimatedAverageObjectSizeBytes: int64(s.table.bytes) / max(count, 1),
	}, nil
}

// EnableResourceSizeEstimation has nothing to enable: Stats always knows sizes.
func (s *Store) EnableResourceSizeEstimation(storage.KeysFunc) error { return nil }

// ReadinessCheck always passes, since there is nothing to load or connect to.
func (s *Store) ReadinessCheck() error { return nil }

// GetCurrentResourceVersion returns the DB's newest revision.
func (s *Store) GetCurrentResourceVersion(context.Context) (uint64, error) {
	return s.db.Revision(), nil
}

// CompactRevision returns the oldest revision that can still be listed or
// watched from, or zero if no history has been dropped.
func (s *Store) CompactRevision() int64 {
	s.db.mu.Lock()
	defer s.db.mu.Unlock()
	return int64(s.table.history.compacted)
}

func (s *Store) checkKey(key string) error {
	_, err := storage.PrepareKey(s.table.root, key, false)
	return err
}

// span returns the keys that a list or watch of key covers.
func (s *Store) span(key string, recursive bool) (span, error) {
	key, err := storage.PrepareKey(s.table.root, key, recursive)
	if err != nil {
		return span{}, err
	}
	return spanOf(key, recursive), nil
}

func (s *Store) parseRevision(resourceVersion string) (uint64, error) {
	revision, err := s.Versioner().ParseResourceVersion(resourceVersion)
	if err != nil {
		return 0, apierrors.NewBadRequest(fmt.Sprintf("invalid resource version: %v", err))
	}
	return revision, nil
}

func tooLargeRevision(asked, current uint64) error {
	const retrySeconds = 1
	return storage.NewTooLargeResourceVersionError(asked, current, retrySeconds)
}

// decode replaces the content of into, which then has no resourceVersion.
func (s *Store) decode(value []byte, into runtime.Object) error {
	// Protobuf merges into whatever is there.
	if err := reset(into); err != nil {
		return err
	}
	decoded, _, err := s.resource.Codec.Decode(value, nil, into)
	if err != nil || decoded == into {
		return err
	}
	// A codec is free to ignore into.
	if reflect.TypeOf(decoded) != reflect.TypeOf(into) {
		return fmt.Errorf("decode %s: got %T, want %T", s.resource.GroupResource, decoded, into)
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(decoded).Elem())
	return nil
}

// reset avoids runtime.SetZeroValue where it can, since that allocates a second object.
func reset(obj runtime.Object) error {
	if message, ok := obj.(interface{ Reset() }); ok {
		message.Reset()
		return nil
	}
	return runtime.SetZeroValue(obj)
}

func (s *Store) decodeRecord(r *Record, into runtime.Object) error {
	if err := s.decode(r.Value(), into); err != nil {
		return err
	}
	setRevision(r.revision, into)
	return nil
}

// setRevision sets the resourceVersion of the objects that are not nil. Objects without metadata never get here: encode
// refuses them.
func setRevision(revision uint64, objects ...runtime.Object) {
	version := ""
	for _, obj := range objects {
		if object, ok := obj.(metav1.Object); ok {
			if version == "" {
				version = strconv.FormatUint(revision, 10)
			}
			object.SetResourceVersion(version)
		}
	}
}
