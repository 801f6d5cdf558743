package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

// catchUpTimeout bounds the wait for a kind that no controller caches, so that one broken watch does not block the work on
// all other kinds.
const catchUpTimeout = 10 * time.Second

var errBehind = errors.New("its watch is behind")

// CatchUp returns once the feed has every write that the server acknowledged before the call. It covers the given kinds
// (all, if none is given) in a namespace (all, if it is empty). A watch cannot be asked whether it is up to date, so CatchUp
// lists each kind and waits until its stream agrees with the list.
func (c *Cluster) CatchUp(ctx context.Context, namespace string, kinds ...*catalog.Kind) error {
	if len(kinds) == 0 {
		if err := c.catchUpOn(ctx, "", c.runningStreams([]*catalog.Kind{crdKind})); err != nil {
			return err
		}
	}
	return c.catchUpOn(ctx, namespace, c.runningStreams(kinds))
}

func (c *Cluster) catchUpOn(ctx context.Context, namespace string, streams []*stream) error {
	errs := make([]error, len(streams))
	var all sync.WaitGroup
	for i, s := range streams {
		c.mu.Lock()
		kind := s.kind
		c.mu.Unlock()
		if kind.Policy == catalog.Ignored || namespace != "" && !kind.Namespaced {
			continue
		}
		all.Go(func() {
			if err := s.catchUp(ctx, kind, namespace); err != nil {
				errs[i] = fmt.Errorf("catch up with %s: %w", kind, err)
			}
		})
	}
	all.Wait()
	return errors.Join(errs...)
}

func (s *stream) catchUp(ctx context.Context, kind *catalog.Kind, namespace string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, catchUpTimeout, errBehind)
	defer cancel()
	objects, version, err := s.cluster.list(ctx, kind, namespace, false)
	if apierrors.IsConflict(err) {
		return nil // The kind is no longer served, or not yet.
	}
	if err != nil {
		return err
	}
	var newest uint64
	listed := make(map[types.UID]bool, len(objects))
	for _, obj := range objects {
		listed[obj.GetUID()], newest = true, max(newest, revisionOf(obj.GetResourceVersion()))
	}
	if err := s.await(ctx, func() bool { return s.revision >= newest }); err != nil {
		return err
	}
	// A deleted object leaves no resourceVersion in the list, so wait for each cached object that the list lacks to go.
	var removed []catalog.Object
	s.update(func() {
		for key, obj := range s.objects {
			inScope := namespace == "" || key.Namespace == namespace
			predatesList := revisionOf(obj.GetResourceVersion()) <= revisionOf(version)
			if inScope && predatesList && !listed[obj.GetUID()] {
				removed = append(removed, obj)
			}
		}
	})
	return s.await(ctx, func() bool {
		removed = slices.DeleteFunc(removed, func(obj catalog.Object) bool { return s.uidAt(keyOf(obj)) != obj.GetUID() })
		return len(removed) == 0
	})
}

func (s *stream) uidAt(key types.NamespacedName) types.UID {
	if obj := s.objects[key]; obj != nil {
		return obj.GetUID()
	}
	return ""
}

// cacheState is what a stream had cached under one name before a request for that name was sent.
type cacheState struct {
	// stream is nil if the feed does not have the kind.
	stream *stream
	whole  bool
	key    types.NamespacedName
	uid    types.UID
}

func (c *Cluster) cached(target client.Ref) cacheState {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.streams[target.Kind.GroupResource()]
	if s == nil || target.Kind.Policy == catalog.Ignored {
		return cacheState{}
	}
	key := types.NamespacedName{Name: target.Name}
	if target.Kind.Namespaced {
		key.Namespace = target.Namespace
	}
	return cacheState{s, s.whole, key, s.uidAt(key)}
}

// awaitResult waits until the feed shows what the request found: that object or, if found is nil, its absence.
func (before cacheState) awaitResult(ctx context.Context, found catalog.Object) error {
	s := before.stream
	if s == nil {
		return nil
	}
	if !before.whole {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, catchUpTimeout, errBehind)
		defer cancel()
	}
	err := s.await(ctx, func() bool {
		if found == nil {
			return before.uid == "" || s.uidAt(before.key) != before.uid
		}
		return s.revision >= revisionOf(found.GetResourceVersion())
	})
	if errors.Is(err, errBehind) {
		return nil // Only the garbage collector acts on such kinds, and each of its writes has preconditions.
	}
	return err
}
