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

// patience is how long to wait for a kind that no controller caches. One whose watch is broken must
// not hold up the work on all others.
const patience = 10 * time.Second

var errBehind = errors.New("its watch is behind")

// CatchUp returns once the feed has every write that was answered before the call, to the kinds (all,
// if none is given) in a namespace (everywhere, if that is empty). A watch cannot be asked whether it
// is up to date, so this lists each kind, and waits until its stream agrees.
func (c *Cluster) CatchUp(ctx context.Context, namespace string, kinds ...*catalog.Kind) error {
	if len(kinds) == 0 {
		if err := c.catchUpOn(ctx, "", c.runningStreams([]*catalog.Kind{definitionKind})); err != nil {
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
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errBehind)
	defer cancel()
	objects, version, err := s.cluster.list(ctx, kind, namespace, false)
	if apierrors.IsConflict(err) {
		return nil // It has just ceased to be served, or is not yet.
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
	// A removal leaves no version in a list.
	var removed []catalog.Object
	s.update(func() {
		for key, obj := range s.objects {
			if (namespace == "" || key.Namespace == namespace) && !listed[obj.GetUID()] && revisionOf(obj.GetResourceVersion()) <= revisionOf(version) {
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

// A sighting is what the feed showed under one name before a request about it was sent.
type sighting struct {
	// stream is nil if the feed does not have the kind.
	stream *stream
	whole  bool
	key    types.NamespacedName
	uid    types.UID
}

func (c *Cluster) sight(target client.Ref) sighting {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.streams[target.Kind.GroupResource()]
	if s == nil || target.Kind.Policy == catalog.Ignored {
		return sighting{}
	}
	key := types.NamespacedName{Name: target.Name}
	if target.Kind.Namespaced {
		key.Namespace = target.Namespace
	}
	return sighting{s, s.whole, key, s.uidAt(key)}
}

// follow waits until the feed shows what the request found: this object, or with nil, none.
func (seen sighting) follow(ctx context.Context, found catalog.Object) error {
	s := seen.stream
	if s == nil {
		return nil
	}
	if !seen.whole {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, patience, errBehind)
		defer cancel()
	}
	err := s.await(ctx, func() bool {
		if found == nil {
			return seen.uid == "" || s.uidAt(seen.key) != seen.uid
		}
		return s.revision >= revisionOf(found.GetResourceVersion())
	})
	if errors.Is(err, errBehind) {
		return nil // Only the collector acts on such kinds, and it guards each write.
	}
	return err
}
