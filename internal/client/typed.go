package client

import (
	"context"
	"errors"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/kube/catalog"
)

// The functions in this file are for built-in kinds. They infer the kind from the Go type T, such as *corev1.Pod.

// Get reads a live object.
func Get[T catalog.Object](ctx context.Context, c Client, namespace, name string) (T, error) {
	return typed[T](c.Get(ctx, catalog.For[T](), namespace, name))
}

// List reads the live objects of one namespace, or of all if namespace is empty.
func List[T catalog.Object](ctx context.Context, c Client, namespace string) ([]T, error) {
	objects, err := c.List(ctx, catalog.For[T](), namespace)
	result := make([]T, len(objects))
	for i, obj := range objects {
		result[i] = obj.(T)
	}
	return result, err
}

// Create creates an object.
func Create[T catalog.Object](ctx context.Context, c Client, obj T) (T, error) {
	return typed[T](c.Create(ctx, catalog.For[T](), obj))
}

// Edit is the typed form of Client.Edit. change reports whether it modified the object.
func Edit[T catalog.Object](ctx context.Context, c Client, obj T, change func(live T) bool) (T, error) {
	return EditPart(ctx, c, obj, "", change)
}

// EditStatus is Edit through the status subresource.
func EditStatus[T catalog.Object](ctx context.Context, c Client, obj T, change func(live T) bool) (T, error) {
	return EditPart(ctx, c, obj, "status", change)
}

// EditPart is Edit through any subresource.
func EditPart[T catalog.Object](ctx context.Context, c Client, obj T, subresource string, change func(live T) bool) (T, error) {
	return typed[T](c.Edit(ctx, RefTo(catalog.For[T](), obj), subresource, func(live catalog.Object) (bool, error) {
		return change(live.(T)), nil
	}))
}

// Update replaces an object, or reports a conflict if it has changed since obj was read.
func Update[T catalog.Object](ctx context.Context, c Client, obj T) (T, error) {
	return replace(ctx, c, obj, "")
}

// UpdateStatus is Update through the status subresource.
func UpdateStatus[T catalog.Object](ctx context.Context, c Client, obj T) (T, error) {
	return replace(ctx, c, obj, "status")
}

func replace[T catalog.Object](ctx context.Context, c Client, obj T, subresource string) (T, error) {
	target := RefTo(catalog.For[T](), obj)
	return typed[T](c.Edit(ctx, target, subresource, func(live catalog.Object) (bool, error) {
		if live.GetResourceVersion() != obj.GetResourceVersion() {
			return false, Stale(target)
		}
		managed := live.GetManagedFields()
		reflect.ValueOf(live).Elem().Set(reflect.ValueOf(obj.DeepCopyObject()).Elem())
		live.SetManagedFields(managed)
		return true, nil
	}))
}

// Delete deletes an object. It ignores NotFound.
func Delete[T catalog.Object](ctx context.Context, c Client, obj T, options metav1.DeleteOptions) error {
	return IgnoreNotFound(c.Delete(ctx, RefTo(catalog.For[T](), obj), options))
}

// RemoveFinalizer removes one finalizer. It ignores NotFound.
func RemoveFinalizer(ctx context.Context, c Client, target Ref, finalizer string) error {
	_, err := c.Edit(ctx, target, "", func(live catalog.Object) (bool, error) {
		before := live.GetFinalizers()
		after := slices.DeleteFunc(before, func(name string) bool { return name == finalizer })
		if len(after) == 0 {
			after = nil
		}
		live.SetFinalizers(after)
		return len(after) < len(before), nil
	})
	return IgnoreNotFound(err)
}

// Stale returns a conflict error, which says that the target has changed since it was read.
func Stale(target Ref) error {
	return apierrors.NewConflict(target.Kind.GroupResource(), target.Name, errors.New("the object has been modified"))
}

// IgnoreNotFound returns err, unless it says that the object does not exist.
func IgnoreNotFound(err error) error {
	if err == nil || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// IsNamespaceClosed reports whether a create failed because its namespace is terminating or gone.
func IsNamespaceClosed(err error) bool {
	var status *apierrors.StatusError
	if !errors.As(err, &status) {
		return false
	}
	details := status.ErrStatus.Details
	namespaceGone := apierrors.IsNotFound(err) && details != nil && details.Kind == "namespaces"
	return namespaceGone || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

func typed[T catalog.Object](obj catalog.Object, err error) (T, error) {
	result, _ := obj.(T)
	return result, err
}

// DeleteEach deletes objects one by one, and stops at the first failure. An object that is already gone is no failure.
func DeleteEach(ctx context.Context, c Client, kind *catalog.Kind, objects []catalog.Object, options metav1.DeleteOptions) error {
	for _, obj := range objects {
		if err := c.Delete(ctx, RefTo(kind, obj), options); IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
