package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
)

// poll asks until done. It pauses for a fiftieth of the time so far, and at least
// 2 ms: the error stays small whether the work takes milliseconds or minutes, without
// the polling adding load.
func poll(ctx context.Context, done func() (bool, error)) error {
	for began := time.Now(); ; {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := pause(ctx, max(2*time.Millisecond, time.Since(began)/50)); err != nil {
			return err
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// awaitNone polls until no object has dependentLabel. Each answer holds the metadata
// of one object at most; a watch would make the server send every delete.
func awaitNone(ctx context.Context, objects metadata.ResourceInterface) error {
	return poll(ctx, func() (bool, error) {
		list, err := objects.List(ctx, metav1.ListOptions{LabelSelector: dependentLabel, Limit: 1})
		return err == nil && len(list.Items) == 0 && list.Continue == "", err
	})
}

// watchable is any client of one resource.
type watchable interface {
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// watchOne watches an object that exists. It returns once the first event has
// shown that the watch is established.
func watchOne(ctx context.Context, objects watchable, name string) (watch.Interface, error) {
	w, err := objects.Watch(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", name).String()})
	if err != nil {
		return nil, fmt.Errorf("watch %s: %w", name, err)
	}
	if err := awaitEvent(w, func(watch.Event) bool { return true }); err != nil {
		w.Stop()
		return nil, fmt.Errorf("watch %s: %w", name, err)
	}
	return w, nil
}

func awaitEvent(w watch.Interface, wanted func(watch.Event) bool) error {
	for event := range w.ResultChan() {
		if event.Type == watch.Error {
			return apierrors.FromObject(event.Object)
		}
		if wanted(event) {
			return nil
		}
	}
	return errors.New("the watch ended before the work did")
}

// timeRemoval deletes an object, and times it until its watch says that it is gone.
func timeRemoval(
	ctx context.Context, objects metadata.ResourceInterface, name string, policy metav1.DeletionPropagation,
) ([]float64, error) {
	w, err := watchOne(ctx, objects, name)
	if err != nil {
		return nil, err
	}
	defer w.Stop()
	return timed(
		func() error { return objects.Delete(ctx, name, metav1.DeleteOptions{PropagationPolicy: &policy}) },
		func() error { return awaitEvent(w, func(e watch.Event) bool { return e.Type == watch.Deleted }) },
	)
}

// timeBackgroundDelete deletes an owner, and times it until no dependent is left.
func timeBackgroundDelete(
	ctx context.Context, owners metadata.ResourceInterface, name string, dependents metadata.ResourceInterface,
) ([]float64, error) {
	opts := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	return timed(
		func() error { return owners.Delete(ctx, name, opts) },
		func() error { return awaitNone(ctx, dependents) },
	)
}
