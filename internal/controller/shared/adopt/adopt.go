// Package adopt adopts and releases a controller's dependents by label selector, as Kubernetes' ControllerRefManager
// does. It never takes an object from another controller.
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
	// Fits is an optional extra test, such as a StatefulSet's check of a Pod's name. Objects that fail it are released.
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

// Claim adopts matching objects that have no controller, releases those that no longer match, and returns the objects
// that the owner then controls. A terminating owner neither adopts nor releases.
func Claim[T catalog.Object](
	ctx context.Context, c client.Client, cache *reconcile.Cache[T], owner catalog.Object, terms Terms[T],
) ([]T, error) {
	live := owner.GetDeletionTimestamp() == nil
	// Read the controlled objects before the orphans. An object that is orphaned in between is then found twice, not
	// missed.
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
	orphans := slices.DeleteFunc(cache.Uncontrolled(owner.GetNamespace()), func(obj T) bool {
		return obj.GetDeletionTimestamp() != nil || terms.Skip != nil && terms.Skip(obj) || !terms.Match(obj)
	})
	if len(orphans) == 0 {
		return claimed, nil
	}
	if err := checkCanAdopt(ctx, c, owner); err != nil {
		return nil, err
	}
	for _, orphan := range orphans {
		adopted, err := adoptOrphan(ctx, c, orphan, owner, terms)
		if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("adopt %s: %w", orphan.GetName(), err)
		}
		if err == nil && metav1.IsControlledBy(adopted, owner) {
			claimed = append(slices.DeleteFunc(claimed, func(obj T) bool { return obj.GetUID() == orphan.GetUID() }), adopted)
		}
	}
	return claimed, nil
}

// checkCanAdopt reads the owner live. Otherwise a stale cache could make a deleted owner adopt the objects that its
// deletion orphaned.
func checkCanAdopt(ctx context.Context, c client.Client, owner catalog.Object) error {
	ref := client.RefTo(catalog.Of(owner), owner)
	live, err := c.Get(ctx, ref.Kind, ref.Namespace, ref.Name)
	deleted := err == nil && (live.GetUID() != ref.UID || live.GetDeletionTimestamp() != nil)
	if deleted || apierrors.IsNotFound(err) {
		return client.Stale(ref)
	}
	return err
}

func adoptOrphan[T catalog.Object](ctx context.Context, c client.Client, orphan T, owner catalog.Object, terms Terms[T]) (T, error) {
	return client.Edit(ctx, c, orphan, func(live T) bool {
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

// ControllerRef returns a controller owner reference to an object of a built-in kind.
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
