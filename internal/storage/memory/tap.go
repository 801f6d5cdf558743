package memory

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
)

// A Tap makes one request meet what it could meet on a busy cluster: a stale watch cache, a slow watch, or another writer.
type Tap struct {
	// Past, if not zero, is the revision of a list, or of a watch's initial events. The caller has checked that the request
	// accepts one so old.
	Past uint64
	// Compacted ends a watch with 410 if it resumes from an older revision.
	Compacted uint64
	// Hold, if set, sees each of a watch's changes after the initial events. It returns nil for one that is to go at once.
	Hold func(watch.Event) *Hold
	// Race gives the object a new revision just before an update reads it.
	Race bool
}

// A Hold keeps back a watch's next change, and so all that follow it.
type Hold struct {
	Released <-chan struct{}
	// Expires ends the watch with 410 on release, instead of sending the change.
	Expires bool
}

type tapKey struct{}

// WithTap returns a context whose lists, watches and updates pass the tap.
func WithTap(ctx context.Context, tap Tap) context.Context {
	return context.WithValue(ctx, tapKey{}, tap)
}

func tapOf(ctx context.Context) Tap {
	tap, _ := ctx.Value(tapKey{}).(Tap)
	return tap
}

func tooOldRevision(asked, oldest uint64) error {
	return apierrors.NewResourceExpired(fmt.Sprintf("too old resource version: %d (%d)", asked, oldest))
}

// sendTapped sends a change once the tap lets it go.
func (w *watcher) sendTapped(ctx context.Context, event watch.Event, revision uint64) error {
	hold := w.tap.Hold(event)
	if hold == nil {
		return w.send(ctx, event)
	}
	w.held.Store(hold)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-hold.Released:
	}
	if hold.Expires {
		return tooOldRevision(revision-1, w.store.db.Revision())
	}
	defer w.held.Store(nil)
	return w.send(ctx, event)
}

// windBack undoes, in a clone of the watcher's table, the changes after a revision. The caller holds the lock.
func (w *watcher) windBack(records *tree, revision uint64) {
	for _, c := range slices.Backward(w.store.table.history.since(revision)) {
		put(records, c.last().key, c.before)
	}
}

// race stores the object at key again, unchanged, if the request's tap asks for that.
func (s *Store) race(ctx context.Context, key string) error {
	if !tapOf(ctx).Race {
		return nil
	}
	current := s.Current(key)
	if current == nil {
		return nil
	}
	err := s.db.commit(ctx, s.table, write{key: key, expected: current, value: current.Value()}, nil)
	if errors.Is(err, errRaced) {
		return nil
	}
	return err
}
