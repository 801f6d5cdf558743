// Package adopt is how every controller comes by its dependents, and lets them go: by selector, and
// never from another controller.
package adopt

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/reconcile"
)

// Terms say which objects a controller wants.
type Terms[T catalog.Object] struct {
	Selector labels.Selector
	// Fits, if set, is a further test, as of a StatefulSet on a Pod's name. What fails it is released.
	Fits func(T) bool
	// Skip, if set, names objects that are neither adopted, released nor returned.
	Skip func(T) bool
	// Finalizer, if set, is added on adoption and removed on release.
	Finalizer string
}

// Match reports whether the controller wants the object.
func (t Terms[T]) Match(obj T) bool {
	return t.Selector.Matches(labels.Set(obj.GetLabels())) && (t.Fits == nil || t.Fits(obj))
}

// Claim returns the objects that the owner controls, once it has adopted those that match and have no
// controller, and released those that no longer match. A terminating owner does neither.
func Claim[T catalog.Object](ctx context.Context, c client.Client, cache *reconcile.Cache[T], owner catalog.Object, terms Terms[T]) ([]T, error) {
	live := owner.GetDeletionTimestamp() == nil
	// Read in this order, an object that is orphaned meanwhile is found twice, and never missed.
	controlled := cache.ControlledBy(owner.GetNamespace(), owner.GetUID())
	claimed := controlled[:0]
	for _, obj := range controlled {
		switch {
		case terms.Skip != nil && terms.Skip(obj):
		case terms.Match(obj):
			claimed = append(claimed, obj)
		case live:
			if err := release(ctx, c, obj, owner, terms.Finalizer); err != nil {
				return nil, fmt.Errorf("release %s: %w", obj.GetName(), err)
			}
		}
	}
	if !live {
		return claimed, nil
	}
	strays := slices.DeleteFunc(cache.Uncontrolled(owner.GetNamespace()), func(obj T) bool {
		return obj.GetDeletionTimestamp() != nil || terms.Skip != nil && terms.Skip(obj) || !terms.Match(obj)
	})
	if len(strays) == 0 {
		return claimed, nil
	}
	if err := confirm(ctx, c, owner); err != nil {
		return nil, err
	}
	for _, stray := range strays {
		adopted, err := take(ctx, c, stray, owner, terms)
		if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("adopt %s: %w", stray.GetName(), err)
		}
		if err == nil && metav1.IsControlledBy(adopted, owner) {
			claimed = append(slices.DeleteFunc(claimed, func(obj T) bool { return obj.GetUID() == stray.GetUID() }), adopted)
		}
	}
	return claimed, nil
}

// confirm keeps an owner that the cache shows too late from taking back what its deletion orphaned.
func confirm(ctx context.Context, c client.Client, owner catalog.Object) error {
	ref := client.RefTo(catalog.Of(owner), owner)
	live, err := c.Get(ctx, ref.Kind, ref.Namespace, ref.Name)
	if apierrors.IsNotFound(err) || err == nil && (live.GetUID() != ref.UID || live.GetDeletionTimestamp() != nil) {
		return client.Stale(ref)
	}
	return err
}

func take[T catalog.Object](ctx context.Context, c client.Client, stray T, owner catalog.Object, terms Terms[T]) (T, error) {
	return client.Edit(ctx, c, stray, func(live T) bool {
		if metav1.GetControllerOfNoCopy(live) != nil || live.GetDeletionTimestamp() != nil || !terms.Match(live) {
			return false
		}
		// Kubernetes adopts by a strategic merge patch, which puts what is new first.
		refs := live.GetOwnerReferences()
		if i := slices.IndexFunc(refs, func(ref metav1.OwnerReference) bool { return ref.UID == owner.GetUID() }); i >= 0 {
			refs[i] = ControllerRef(owner)
		} else {
			refs = slices.Insert(refs, 0, ControllerRef(owner))
		}
		live.SetOwnerReferences(refs)
		if terms.Finalizer != "" && !slices.Contains(live.GetFinalizers(), terms.Finalizer) {
			live.SetFinalizers(slices.Insert(live.GetFinalizers(), 0, terms.Finalizer))
		}
		return true
	})
}

func release[T catalog.Object](ctx context.Context, c client.Client, obj T, owner catalog.Object, finalizer string) error {
	_, err := client.Edit(ctx, c, obj, func(live T) bool {
		live.SetOwnerReferences(withoutOwner(live, owner))
		live.SetFinalizers(slices.DeleteFunc(live.GetFinalizers(), func(name string) bool { return name == finalizer }))
		return true
	})
	if apierrors.IsInvalid(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

func withoutOwner(obj, owner metav1.Object) []metav1.OwnerReference {
	return slices.DeleteFunc(obj.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.UID == owner.GetUID() })
}

// ControllerRef returns the reference by which a dependent names its controller, of a built-in kind.
func ControllerRef(owner catalog.Object) metav1.OwnerReference {
	return *metav1.NewControllerRef(owner, catalog.Of(owner).GVK())
}

// Watch queues an owner whenever one of its dependents changes, or an object appears that it might
// adopt. selectorOf is nil for owners that never adopt.
func Watch[O, T catalog.Object](owners *reconcile.Cache[O], dependents *reconcile.Cache[T], queue *reconcile.Queue[reconcile.Key],
	selectorOf func(O) labels.Selector,
) {
	kindName := catalog.For[O]().Name
	var none T
	// queueController reports whether obj has a controller, of whatever kind.
	queueController := func(obj T) bool {
		controller := metav1.GetControllerOfNoCopy(obj)
		if controller != nil && controller.Kind == kindName {
			queue.Add(reconcile.Key{Namespace: obj.GetNamespace(), Name: controller.Name})
		}
		return controller != nil
	}
	dependents.OnChange(func(old, obj T) {
		isNew := catalog.Object(old) == catalog.Object(none)
		wasControlled := !isNew && queueController(old)
		if catalog.Object(obj) == catalog.Object(none) || queueController(obj) || selectorOf == nil {
			return
		}
		if isNew || wasControlled || !maps.Equal(old.GetLabels(), obj.GetLabels()) {
			for _, owner := range owners.In(obj.GetNamespace()) {
				if selectorOf(owner).Matches(labels.Set(obj.GetLabels())) {
					queue.Add(reconcile.KeyOf(owner))
				}
			}
		}
	})
}
