package memory

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/storage"
	utilflowcontrol "k8s.io/apiserver/pkg/util/flowcontrol"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/base/wake"
)

// lastBookmarkLead is how long before its timeout a watch gets a last bookmark,
// so that its client resumes from a recent revision.
const lastBookmarkLead = 2 * time.Second

// watcher is one watch. Its goroutine decodes and sends at its client's pace.
type watcher struct {
	cursor
	store     *Store
	predicate storage.SelectionPredicate
	// progress asks for a bookmark now. It is nil unless ProgressNotify was set.
	progress chan struct{}
	events   chan watch.Event
	stop     context.CancelFunc
	tap      Tap
	// held is set from when the tap holds a change until that has been sent.
	held atomic.Pointer[Hold]
}

func (w *watcher) ResultChan() <-chan watch.Event { return w.events }
func (w *watcher) Stop()                          { w.stop() }

// Watch streams the changes at or under key. A watch that starts before the
// table's history, or falls behind it, ends with an error event of status 410.
func (s *Store) Watch(ctx context.Context, key string, opts storage.ListOptions) (watch.Interface, error) {
	keys, err := s.span(key, opts.Recursive)
	if err != nil {
		return nil, err
	}
	from, err := s.Versioner().ParseResourceVersion(opts.ResourceVersion)
	if err != nil {
		return nil, err
	}
	w := &watcher{
		cursor:    cursor{keys: keys, preselection: s.preselect(opts.Predicate), position: from, behind: true, wake: make(chan struct{}, 1)},
		store:     s,
		predicate: opts.Predicate,
		events:    make(chan watch.Event, batchSize),
		tap:       tapOf(ctx),
	}
	if opts.ProgressNotify {
		w.progress = make(chan struct{}, 1)
	}
	ctx, w.stop = context.WithCancel(ctx)
	defer utilflowcontrol.WatchInitialized(ctx)

	s.db.mu.Lock()
	defer s.db.mu.Unlock()
	if s.db.running.Err() != nil {
		w.stop()
		return watch.NewEmptyWatch(), nil
	}
	reportWatch(ctx, w)
	begin := w.opening(opts)
	s.attach(w)
	s.db.goroutines.Go(func() { w.run(ctx, begin) })
	return w, nil
}

// RequestWatchProgress sends a bookmark to each watch of this resource that set
// ProgressNotify.
func (s *Store) RequestWatchProgress(context.Context) error {
	s.db.mu.Lock()
	defer s.db.mu.Unlock()
	for _, w := range s.table.watchers.all() {
		wake.Up(w.progress)
	}
	return nil
}

// opening positions the cursor, and returns a function that sends the initial events. The caller holds the lock.
func (w *watcher) opening(opts storage.ListOptions) func(context.Context) error {
	asked, current := w.position, w.store.db.revision
	if !ptr.Deref(opts.SendInitialEvents, asked == 0) {
		if asked == 0 {
			w.position = current
		} else if asked < w.tap.Compacted {
			return func(context.Context) error { return tooOldRevision(asked, w.tap.Compacted) }
		}
		return func(context.Context) error { return nil }
	}
	if asked > current {
		return func(context.Context) error { return tooLargeRevision(asked, current) }
	}
	records := w.store.table.records.Clone()
	w.behind = w.tap.Past != 0 && w.tap.Past >= w.store.table.history.compacted
	if w.behind {
		current = w.tap.Past
		w.windBack(records, current)
	}
	w.position = current
	return func(ctx context.Context) error {
		err := w.sendExisting(ctx, records)
		records = nil // a long watch must not keep its first state alive
		if err != nil || opts.SendInitialEvents == nil || !opts.Predicate.AllowWatchBookmarks {
			return err
		}
		end := w.bookmark(current)
		if err := storage.AnnotateInitialEventsEndBookmark(end.Object); err != nil {
			return err
		}
		return w.send(ctx, end)
	}
}

func (w *watcher) run(ctx context.Context, begin func(context.Context) error) {
	defer close(w.events)
	defer w.stop()
	defer context.AfterFunc(w.store.db.running, w.stop)()

	err := begin(ctx)
	if err == nil {
		err = w.follow(ctx)
	}
	w.store.detach(w)
	if err == nil || ctx.Err() != nil {
		return
	}
	var failure *apierrors.StatusError
	if !errors.As(err, &failure) {
		failure = apierrors.NewInternalError(err)
	}
	// If this fails, the client has gone and there is nobody to tell.
	_ = w.send(ctx, watch.Event{Type: watch.Error, Object: &failure.ErrStatus})
}

func (w *watcher) sendExisting(ctx context.Context, records *tree) (err error) {
	w.keys.each(records, func(r *Record) bool {
		err = w.sendChange(ctx, change{revision: r.revision, after: r}, false)
		return err == nil
	})
	return err
}

// follow sends changes and bookmarks until the watch or its Store ends.
func (w *watcher) follow(ctx context.Context) error {
	buffer := make([]change, batchSize)
	bookmarkTime, bookmarkDue := w.nextBookmark(ctx), false
	for {
		b, err := w.take(buffer)
		if err != nil {
			return err
		}
		for _, c := range b.changes {
			if err := w.sendChange(ctx, c, w.tap.Hold != nil); err != nil {
				return err
			}
		}
		clear(b.changes)
		if b.final {
			return nil
		}
		if bookmarkDue {
			if err := w.send(ctx, w.bookmark(b.through)); err != nil {
				return err
			}
			bookmarkTime, bookmarkDue = w.nextBookmark(ctx), false
		}
		select {
		case <-w.wake:
		case <-bookmarkTime:
			bookmarkDue = true
		case <-w.progress:
			bookmarkDue = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// nextBookmark returns a channel that fires when a bookmark is due, or nil if the
// watch gets no more of them.
func (w *watcher) nextBookmark(ctx context.Context) <-chan time.Time {
	if !w.predicate.AllowWatchBookmarks && w.progress == nil {
		return nil
	}
	wait := w.store.db.bookmarkInterval
	if timeout, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(timeout)-lastBookmarkLead)
	}
	if wait <= 0 {
		return nil
	}
	return time.After(wait)
}

func (w *watcher) bookmark(revision uint64) watch.Event {
	obj := w.store.resource.New()
	setRevision(revision, obj)
	return watch.Event{Type: watch.Bookmark, Object: obj}
}

func (w *watcher) sendChange(ctx context.Context, c change, tapped bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	event, err := w.event(c)
	if err != nil || event.Object == nil {
		return err
	}
	if tapped {
		return w.sendTapped(ctx, event, c.revision)
	}
	return w.send(ctx, event)
}

func (w *watcher) send(ctx context.Context, event watch.Event) error {
	select {
	case w.events <- event:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
