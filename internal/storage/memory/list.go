package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/storage"
)

// GetList fills list with the matching objects at or under key, in key order.
// Every page of one list shows the same revision.
func (s *Store) GetList(ctx context.Context, key string, opts storage.ListOptions, list runtime.Object) error {
	keys, err := s.span(key, opts.Recursive)
	if err != nil {
		return err
	}
	p, err := s.openPage(keys, opts, tapOf(ctx).Past)
	if err != nil {
		return err
	}
	last, more, err := s.fill(ctx, list, p, opts.Predicate)
	if err != nil {
		return err
	}

	size := unknownSize
	if more {
		rest := page{span: span{successor(last), keys.to}, revision: p.revision, records: p.records, size: unknownSize}
		if opts.Predicate.Empty() {
			size = p.count()
			rest.size = size - int(opts.Predicate.Limit)
		}
		s.keep(rest)
	}
	token, remaining, err := storage.PrepareContinueToken(last, keys.from, int64(p.revision), int64(size), more, opts)
	if err != nil {
		return err
	}
	opts.Predicate.SetShardInfoOnList(list)
	return s.Versioner().UpdateList(list, p.revision, token, remaining)
}

// openPage returns the part of keys, and the revision, that opts ask for. past, if not zero, is the revision to
// use if they leave that open.
func (s *Store) openPage(keys span, opts storage.ListOptions, past uint64) (page, error) {
	directory := keys.from
	exact, resumeAt, err := storage.ValidateListOptions(directory, s.Versioner(), opts)
	if err != nil {
		return page{}, err
	}
	minimum, err := s.parseRevision(opts.ResourceVersion)
	if err != nil {
		return page{}, err
	}
	if resumeAt != "" {
		keys.from = resumeAt
	}
	p, err := s.snapshot(keys, cmp.Or(uint64(exact), past), minimum)
	switch {
	case !errors.Is(err, errCompacted):
		return p, err
	case resumeAt == "":
		return page{}, apierrors.NewResourceExpired("The resourceVersion for the provided list is too old.")
	}
	return page{}, expiredContinue(directory, resumeAt)
}

// expiredContinue is a 410 with a token that goes on from the same key at the
// newest revision.
func expiredContinue(directory, resumeAt string) error {
	const newest = -1
	token, err := storage.EncodeContinue(resumeAt, directory, newest)
	if err != nil {
		return err
	}
	expired := apierrors.NewResourceExpired("The provided continue parameter is too old to display a consistent list result. " +
		"You can start a new list without the continue parameter, or use the continue token in this response " +
		"to retrieve the remainder of the results. Continuing with the provided token results in an inconsistent list - " +
		"objects that were created, modified, or deleted between the time the first chunk was returned and now may show up in the list.")
	expired.ErrStatus.Continue = token
	return expired
}

// fill sets the items of list to the page's matching objects, up to the limit.
// It returns the last key that it read, and whether any key follows.
func (s *Store) fill(
	ctx context.Context, list runtime.Object, p page, predicate storage.SelectionPredicate,
) (last string, more bool, err error) {
	itemsPtr, err := meta.GetItemsPtr(list)
	if err != nil {
		return "", false, fmt.Errorf("list %s: %w", s.resource.GroupResource, err)
	}
	items := reflect.ValueOf(itemsPtr).Elem()
	items.Set(reflect.MakeSlice(items.Type(), 0, expectedItems(p, predicate)))

	obj := s.resource.New()
	item := reflect.ValueOf(obj).Elem()
	wanted := s.preselect(predicate)
	p.span.each(p.records, func(r *Record) bool {
		more = predicate.Limit > 0 && int64(items.Len()) == predicate.Limit
		if more {
			return false
		}
		if last = r.key; !wanted.admits(r) {
			return true
		}
		if ctx.Err() != nil {
			err = storage.NewTimeoutError(r.key, "request did not complete within requested timeout")
			return false
		}
		if err = s.read(ctx, r, obj); err != nil {
			return false
		}
		if matches(&predicate, obj) {
			n := items.Len()
			items.Grow(1)
			items.SetLen(n + 1)
			items.Index(n).Set(item)
		}
		return true
	})
	return last, more, err
}

// expectedItems returns the length of the list, or zero if it is not yet known.
func expectedItems(p page, predicate storage.SelectionPredicate) int {
	switch {
	case p.size == unknownSize || !predicate.Empty():
		return 0
	case predicate.Limit > 0:
		return int(min(predicate.Limit, int64(p.size)))
	}
	return p.size
}

// matches reports whether obj is selected. As in Kubernetes, an object whose
// attributes cannot be read is not.
func matches(predicate *storage.SelectionPredicate, obj runtime.Object) bool {
	if predicate.Empty() {
		return true
	}
	matched, err := predicate.Matches(obj)
	return matched && err == nil
}
