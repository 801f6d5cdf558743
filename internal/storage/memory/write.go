package memory

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/utils/ptr"
)

const (
	// maxObjectBytes is etcd's default limit on one request.
	maxObjectBytes = 1536 << 10
	// maxSendBytes is the limit of etcd's client, which has its own error.
	maxSendBytes = 2 << 20
)

// Create stores obj at key, and decodes what was stored into out, unless out is
// nil. After an error the content of out is unspecified, here and in every write.
func (s *Store) Create(ctx context.Context, key string, obj, out runtime.Object, ttl uint64) error {
	if err := s.checkKey(key); err != nil {
		return err
	}
	if revision, err := s.Versioner().ObjectResourceVersion(obj); err == nil && revision != 0 {
		return storage.ErrResourceVersionSetOnCreate
	}
	value, err := s.encode(obj)
	if err != nil {
		return err
	}
	err = s.put(ctx, write{key: key, value: value, ttl: ttl, object: out})
	if errors.Is(err, errRaced) {
		return storage.NewKeyExistsError(key, 0)
	}
	return err
}

// GuaranteedUpdate stores the result of tryUpdate on the object at key, and calls it again after each conflict. If the
// suggested object is current, tryUpdate gets that instead of a newly decoded one. As in etcd, an update without a TTL
// removes the TTL that the object had. out may be nil.
func (s *Store) GuaranteedUpdate(
	ctx context.Context, key string, out runtime.Object, ignoreNotFound bool,
	preconditions *storage.Preconditions, tryUpdate storage.UpdateFunc, suggestion runtime.Object,
) error {
	if err := s.checkKey(key); err != nil {
		return err
	}
	if err := s.race(ctx, key); err != nil {
		return err
	}
	for ; ; suggestion = nil {
		current := s.Current(key)
		if current == nil && !ignoreNotFound {
			return storage.NewKeyNotFoundError(key, 0)
		}
		var stored []byte
		if current != nil {
			stored = current.Value()
		}
		input, revision, err := s.updateInput(ctx, current, stored, suggestion)
		if err != nil {
			return err
		}
		if err := preconditions.Check(key, input); err != nil {
			return err
		}
		updated, ttl, err := tryUpdate(input, storage.ResponseMeta{ResourceVersion: revision})
		if err != nil {
			return err
		}
		value, err := s.encode(updated)
		if err != nil {
			return err
		}
		unchanged := current != nil && bytes.Equal(value, stored)
		reportUpdate(ctx, unchanged)
		if unchanged {
			if out == nil {
				return nil
			}
			return s.read(ctx, current, out)
		}
		err = s.put(ctx, write{key: key, expected: current, value: value, ttl: ptr.Deref(ttl, 0), object: out})
		if !errors.Is(err, errRaced) {
			return err
		}
	}
}

// updateInput returns current as an object, which is empty if current is nil,
// and its revision.
func (s *Store) updateInput(
	ctx context.Context, current *Record, stored []byte, suggestion runtime.Object,
) (runtime.Object, uint64, error) {
	if current == nil {
		return s.resource.New(), 0, nil
	}
	if suggestion != nil {
		if revision, err := s.Versioner().ObjectResourceVersion(suggestion); err == nil && revision == current.revision {
			return suggestion, revision, nil
		}
	}
	input := s.resource.New()
	err := s.decodeOrBorrow(ctx, current.Decoded(), stored, input, true)
	setRevision(current.revision, input)
	return input, current.revision, err
}

// Delete removes the object at key, and leaves its last state in out, at the
// revision of the delete. It has no use for a suggestion, since out has to be
// decoded anyway and serves for the checks.
func (s *Store) Delete(
	ctx context.Context, key string, out runtime.Object, preconditions *storage.Preconditions,
	validate storage.ValidateObjectFunc, _ runtime.Object, opts storage.DeleteOptions,
) error {
	if err := s.checkKey(key); err != nil {
		return err
	}
	for {
		current := s.Current(key)
		if current == nil {
			return storage.NewKeyNotFoundError(key, 0)
		}
		last, err := s.lastState(current, out, opts)
		if err != nil {
			return err
		}
		if err := preconditions.Check(key, last); err != nil {
			return err
		}
		if err := validate(ctx, last); err != nil {
			return err
		}
		err = s.commit(ctx, write{key: key, expected: current, remove: true, object: last})
		if !errors.Is(err, errRaced) {
			return err
		}
	}
}

// Remove is Delete for a caller that needs no result, and whose check can make do with the record.
func (s *Store) Remove(ctx context.Context, key string, check func(*Record) error) error {
	for {
		current := s.Current(key)
		if current == nil {
			return storage.NewKeyNotFoundError(key, 0)
		}
		if err := check(current); err != nil {
			return err
		}
		if err := s.commit(ctx, write{key: key, expected: current, remove: true}); !errors.Is(err, errRaced) {
			return err
		}
	}
}

// lastState decodes r into out and returns out. For the unsafe delete of a corrupt object, it requires that decoding fails,
// and returns nil.
func (s *Store) lastState(r *Record, out runtime.Object, opts storage.DeleteOptions) (runtime.Object, error) {
	err := s.decodeRecord(r, out)
	switch {
	case !opts.ExpectTransformOrDecodeError:
		return out, err
	case err == nil:
		return nil, storage.NewInvalidObjError(r.key, "unsafe deletion is not allowed because the object is decodable from storage")
	}
	return nil, nil
}

// encode returns the stored form of obj, whose resourceVersion it clears.
func (s *Store) encode(obj runtime.Object) ([]byte, error) {
	if err := s.Versioner().PrepareObjectForStorage(obj); err != nil {
		return nil, fmt.Errorf("encode %s: %w", s.resource.GroupResource, err)
	}
	if codec, ok := s.resource.Codec.(marshaler); ok {
		return codec.Marshal(obj)
	}
	return runtime.Encode(s.resource.Codec, obj)
}

// marshaler is a codec that can hand over the bytes that it makes, which saves copying them.
type marshaler interface {
	Marshal(runtime.Object) ([]byte, error)
}

// put commits a new value. It decodes the value first, so that nothing is stored
// that cannot be read.
func (s *Store) put(ctx context.Context, w write) error {
	// The API's handlers compare with these exact errors, and retry without managed fields.
	switch size := len(w.key) + len(w.value); {
	case size > maxSendBytes:
		return status.Errorf(codes.ResourceExhausted, "trying to send message larger than max (%d vs. %d)", size, maxSendBytes)
	case size > maxObjectBytes:
		return rpctypes.ErrRequestTooLarge
	}
	if s.resource.Decode != nil && s.db.backend == nil {
		var err error
		if w.decoded, err = s.resource.Decode(w.value, w.expected); err != nil {
			return err
		}
	}
	if w.object != nil {
		if err := s.decodeOrBorrow(ctx, w.decoded, w.value, w.object, false); err != nil {
			return err
		}
	}
	return s.commit(ctx, w)
}

// A Guard acquires the locks that a write must hold while it commits, or refuses the write. Either way, release is called.
// It runs after all encoding and decoding, because those may wait for a conversion webhook.
type Guard func(*Premises) (release func(), err error)

type guardKey struct{}

// WithGuard returns a context whose writes pass the guard.
func WithGuard(ctx context.Context, guard Guard) context.Context {
	return context.WithValue(ctx, guardKey{}, guard)
}

func (s *Store) commit(ctx context.Context, w write) error {
	w.maxPeers = s.resource.MaxObjects
	if s.resource.BeforeCommit != nil {
		s.resource.BeforeCommit(ctx)
	}
	guard, _ := ctx.Value(guardKey{}).(Guard)
	err := s.db.commit(ctx, s.table, w, guard)
	if errors.Is(err, errFull) {
		return apierrors.NewForbidden(s.resource.GroupResource, path.Base(w.key), err)
	}
	if probe := ProbeOf(ctx); probe != nil && err == nil {
		probe.stored.Store(true)
	}
	return err
}
