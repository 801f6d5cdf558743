package remote

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/listwatch"
)

const (
	firstRetryDelay = 5 * time.Millisecond
	maxRetryDelay   = 5 * time.Second
)

// A stream is the informer of one resource: it lists and watches it, and publishes the changes. Cluster.mu guards it.
//
// When its kind stops being served, the stream keeps its objects and reports no deletes, because they may still exist. If
// the kind comes back, the next list shows what became of them.
type stream struct {
	cluster *Cluster
	kind    *catalog.Kind
	whole   bool
	// A stream is retired when its kind is no longer served. It keeps running until its watch ends, to deliver the last deletes.
	running, retired bool

	objects map[types.NamespacedName]catalog.Object
	// version is the resourceVersion that the feed has reached, and revision that as a number.
	version  string
	revision uint64
	// watched is set once a watch has been accepted, and failure is the last attempt's error.
	watched bool
	failure error
	// changed, if not nil, is closed at the next change to the stream.
	changed chan struct{}
}

func newStream(c *Cluster) *stream {
	return &stream{cluster: c, objects: map[types.NamespacedName]catalog.Object{}}
}

func keyOf(obj metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// revisionOf parses a resourceVersion. It returns zero for the opaque ones of some aggregated APIs, so nothing waits for
// those.
func revisionOf(resourceVersion string) uint64 {
	revision, _ := strconv.ParseUint(resourceVersion, 10, 64)
	return revision
}

// update changes the stream, and wakes those who wait for it.
func (s *stream) update(change func()) {
	s.cluster.mu.Lock()
	defer s.cluster.mu.Unlock()
	change()
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// run lists and watches the resource until the stream is retired or the Cluster is closed.
func (s *stream) run() {
	ctx := s.cluster.life
	backoff := listwatch.Backoff(firstRetryDelay, maxRetryDelay)
	var listed *catalog.Kind
	for {
		kind, whole := s.nextKind(ctx)
		if kind == nil {
			return
		}
		var err error
		if listed != kind {
			err = s.list(ctx, kind, whole)
		}
		began := time.Now()
		if err == nil {
			listed = kind
			err = s.watch(ctx, kind, whole)
		}
		if needsRelist(err) {
			listed, err = nil, nil
		}
		s.update(func() { s.failure = err })
		if err != nil && ctx.Err() == nil && backoff.Duration == maxRetryDelay {
			s.cluster.log.Info("watch failed, will retry", "kind", kind.String(), "error", err)
		}
		if time.Since(began) > time.Second {
			backoff = listwatch.Backoff(firstRetryDelay, maxRetryDelay)
			continue
		}
		select {
		case <-time.After(backoff.Step()):
		case <-ctx.Done():
		}
	}
}

// nextKind returns the kind to watch next. If the stream should end, it marks it as stopped and returns nil.
func (s *stream) nextKind(ctx context.Context) (kind *catalog.Kind, whole bool) {
	s.update(func() {
		s.running = !s.retired && ctx.Err() == nil
		if s.running {
			kind, whole = s.kind, s.whole
		}
	})
	return kind, whole
}

// needsRelist reports whether a watch failed because the server cannot resume from its resourceVersion.
func needsRelist(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}

// list relists the resource and publishes every difference from the cached objects, including deletes.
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
	// Only this goroutine writes s.version, so reading it needs no lock.
	events, err := collectionOf(kind, "", whole).Watch(ctx, s.cluster.rest, s.version)
	if err != nil {
		return fmt.Errorf("watch %s: %w", kind, s.cluster.explain(client.Ref{Kind: kind}, err))
	}
	s.update(func() { s.watched, s.failure = true, nil })
	err = listwatch.ReadEvents(events, func(event watch.EventType, raw []byte) error { return s.handleEvent(kind, whole, event, raw) })
	if err != nil {
		return fmt.Errorf("watch %s: %w", kind, err)
	}
	return nil
}

func (s *stream) handleEvent(kind *catalog.Kind, whole bool, event watch.EventType, raw []byte) error {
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
	if s.kind == crdKind {
		s.cluster.syncStreams()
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
		if s.changed == nil {
			s.changed = make(chan struct{})
		}
		changed := s.changed
		s.cluster.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// awaitStart waits until the watch is established. It does not wait for a kind that cannot be read, such as one whose
// conversion webhook is down, unless a controller caches that kind.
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
