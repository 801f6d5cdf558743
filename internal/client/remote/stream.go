package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

const (
	firstBackOff = 5 * time.Millisecond
	maxBackOff   = 5 * time.Second
)

// A stream feeds the changes of one resource. Cluster.mu guards it.
//
// It outlasts its kind, and reports no removal then: objects that are no longer served may well
// exist. If the kind comes back, the next list says what became of them.
type stream struct {
	cluster *Cluster
	kind    *catalog.Kind
	whole   bool
	// A retired stream runs until its watch ends, for the last removals.
	running, retired bool

	objects map[types.NamespacedName]catalog.Object
	// version is the resourceVersion that the feed has reached, and revision that as a number.
	version  string
	revision uint64
	// watched is set once a watch has been accepted, and failure is the last attempt's error.
	watched bool
	failure error
	// moved, unless it is nil, is closed by the next change to any of this.
	moved chan struct{}
}

func newStream(c *Cluster) *stream {
	return &stream{cluster: c, objects: map[types.NamespacedName]catalog.Object{}}
}

func keyOf(obj metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// revisionOf is zero for the opaque versions that an aggregated API may have, so nothing waits for them.
func revisionOf(resourceVersion string) uint64 {
	revision, _ := strconv.ParseUint(resourceVersion, 10, 64)
	return revision
}

// update changes the stream, and wakes those who wait for it.
func (s *stream) update(change func()) {
	s.cluster.mu.Lock()
	defer s.cluster.mu.Unlock()
	change()
	if s.moved != nil {
		close(s.moved)
		s.moved = nil
	}
}

func (s *stream) run() {
	ctx := s.cluster.life
	var listed *catalog.Kind
	for delay := time.Duration(0); ; {
		var kind *catalog.Kind
		var whole bool
		s.update(func() {
			if s.running = !s.retired && ctx.Err() == nil; s.running {
				kind, whole = s.kind, s.whole
			}
		})
		if kind == nil {
			return
		}
		var err error
		if listed != kind {
			err = s.list(ctx, kind, whole)
		}
		began := time.Now()
		if err == nil {
			listed, err = kind, s.watch(ctx, kind, whole)
		}
		if apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge) {
			listed, err = nil, nil
		}
		s.update(func() { s.failure = err })
		if err != nil && ctx.Err() == nil && delay == maxBackOff {
			s.cluster.log.Info("a kind will be watched again", "kind", kind.String(), "error", err)
		}
		if delay = min(max(2*delay, firstBackOff), maxBackOff); time.Since(began) > time.Second {
			delay = 0
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		}
	}
}

// list feeds all that differs from what the stream last knew, removals included.
func (s *stream) list(ctx context.Context, kind *catalog.Kind, whole bool) error {
	objects, version, err := s.cluster.list(ctx, kind, "", whole)
	if err != nil {
		return fmt.Errorf("list %s: %w", kind, err)
	}
	present := make(map[types.NamespacedName]bool, len(objects))
	for _, obj := range objects {
		present[keyOf(obj)] = true
	}
	s.update(func() {
		for key, obj := range s.objects {
			if !present[key] {
				s.feed(kind, obj, true)
			}
		}
		for _, obj := range objects {
			s.feed(kind, obj, false)
		}
		s.reach(version)
	})
	return nil
}

func (s *stream) watch(ctx context.Context, kind *catalog.Kind, whole bool) error {
	// Only this goroutine writes the version. The server's Retry-After, for a kind that is new, is a
	// whole second.
	request := s.cluster.route(s.cluster.rest.Get(), kind, "").MaxRetries(0).
		Param("watch", "true").Param("allowWatchBookmarks", "true").Param("resourceVersion", s.version)
	if !whole {
		request.SetHeader("Accept", acceptMetadata)
	}
	body, err := request.Stream(ctx)
	if err != nil {
		return fmt.Errorf("watch %s: %w", kind, s.cluster.explain(client.Ref{Kind: kind}, err))
	}
	defer body.Close()
	s.update(func() { s.watched, s.failure = true, nil })
	for events := json.NewDecoder(body); ; {
		var event struct {
			Type   watch.EventType
			Object json.RawMessage
		}
		err := events.Decode(&event)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = s.take(kind, whole, event.Type, event.Object)
		}
		if err != nil {
			return fmt.Errorf("watch %s: %w", kind, err)
		}
	}
}

func (s *stream) take(kind *catalog.Kind, whole bool, event watch.EventType, raw []byte) error {
	if event == watch.Error {
		failure := &apierrors.StatusError{}
		if err := json.Unmarshal(raw, &failure.ErrStatus); err != nil {
			return err
		}
		return failure
	}
	obj, err := decode(kind, whole, raw)
	if err != nil {
		return err
	}
	s.update(func() {
		if event != watch.Bookmark {
			s.feed(kind, obj, event == watch.Deleted)
		}
		s.reach(obj.GetResourceVersion())
	})
	return nil
}

func (s *stream) feed(kind *catalog.Kind, obj catalog.Object, deleted bool) {
	key := keyOf(obj)
	switch old := s.objects[key]; {
	case old == nil && deleted:
		return
	case old == nil:
	case old.GetUID() != obj.GetUID():
		s.feed(kind, old, true)
	case !deleted && old.GetResourceVersion() == obj.GetResourceVersion():
		return
	}
	if deleted {
		delete(s.objects, key)
	} else {
		obj.SetManagedFields(nil)
		s.objects[key] = obj
	}
	change := client.Change{Kind: kind, Object: obj, Deleted: deleted}
	s.cluster.noteKinds(change)
	if kind.Policy != catalog.Ignored || deleted {
		s.cluster.publish(change)
	}
}

func (s *stream) reach(version string) {
	s.version, s.revision = version, revisionOf(version)
	if s.kind == definitionKind {
		s.cluster.reviewKinds()
	}
}

// await returns once done, which runs under the lock, is true or the stream has ended.
func (s *stream) await(ctx context.Context, done func() bool) error {
	for {
		s.cluster.mu.Lock()
		if done() || !s.running {
			s.cluster.mu.Unlock()
			return nil
		}
		if s.moved == nil {
			s.moved = make(chan struct{})
		}
		moved := s.moved
		s.cluster.mu.Unlock()
		select {
		case <-moved:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// awaitStart does not wait for a kind that is out of order, as with a dead conversion webhook, unless
// a controller caches it.
func (s *stream) awaitStart(ctx context.Context) error {
	var failure error
	err := s.await(ctx, func() bool {
		if s.watched || s.failure == nil {
			return s.watched
		}
		if apierrors.IsTooManyRequests(s.failure) {
			return !s.whole
		}
		if s.whole || apierrors.IsForbidden(s.failure) || apierrors.IsUnauthorized(s.failure) {
			failure = s.failure
		}
		return true
	})
	return errors.Join(err, failure)
}
