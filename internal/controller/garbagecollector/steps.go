package garbagecollector

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/ownership"
)

func (c *collector) perform(ctx context.Context, obj *ownership.Object, step ownership.Step, kinds *kindIndex) error {
	switch step.Op {
	case ownership.Keep, ownership.Retry:
		return nil
	case ownership.Wait:
		for _, dependent := range step.Dependents {
			c.queue.Add(dependent.UID)
		}
		return nil
	case ownership.Orphan:
		return c.orphan(ctx, obj, step.Dependents, kinds)
	}
	target, err := kinds.refTo(obj)
	if err != nil {
		return err
	}
	switch step.Op {
	case ownership.Disown:
		return c.disown(ctx, target, obj, step.Owners)
	case ownership.Release:
		for _, dependent := range step.Dependents {
			if c.reconcile(ctx, dependent.UID) != nil {
				c.queue.Add(dependent.UID) // It is non-blocking, so its failure must not hold up the owner.
			}
		}
		return client.RemoveFinalizer(ctx, c.client, target, step.Finalizer)
	}
	return c.delete(ctx, target, obj, step)
}

// decisionHolds reports whether a decision made for obj is still valid for the live object.
func decisionHolds(obj *ownership.Object, live catalog.Object) bool {
	now := ownership.Of(obj.APIVersion, obj.Kind, live)
	return now.UID == obj.UID && now.Terminating == obj.Terminating &&
		now.Policy() == obj.Policy() && reflect.DeepEqual(now.Owners, obj.Owners)
}

// editOwners changes the references of an object, if the decision to do so still holds.
func (c *collector) editOwners(ctx context.Context, target client.Ref, obj *ownership.Object,
	change func([]metav1.OwnerReference) []metav1.OwnerReference,
) (catalog.Object, error) {
	return c.client.Edit(ctx, target, "", func(live catalog.Object) (bool, error) {
		if !decisionHolds(obj, live) {
			return false, client.Stale(target)
		}
		live.SetOwnerReferences(change(live.GetOwnerReferences()))
		return true, nil
	})
}

// disown removes owner references, if the decision still holds. The solid owner's reference may have been removed
// meanwhile, and an object with no reference left would never be collected.
func (c *collector) disown(ctx context.Context, target client.Ref, obj *ownership.Object, owners []types.UID) error {
	_, err := c.editOwners(ctx, target, obj, func(refs []metav1.OwnerReference) []metav1.OwnerReference { return without(refs, owners...) })
	return client.IgnoreNotFound(err)
}

const deleteAttempts = 20

func (c *collector) delete(ctx context.Context, target client.Ref, obj *ownership.Object, step ownership.Step) error {
	if step.Unblock {
		unblocked, err := c.editOwners(ctx, target, obj, func(refs []metav1.OwnerReference) []metav1.OwnerReference {
			for i := range refs {
				if refs[i].BlockOwnerDeletion != nil {
					refs[i].BlockOwnerDeletion = new(false)
				}
			}
			return refs
		})
		if err != nil {
			return client.IgnoreNotFound(err)
		}
		obj = ownership.Of(obj.APIVersion, obj.Kind, unblocked)
	}
	// Someone may have adopted or recreated obj since we decided, so every attempt has a precondition. We retry here
	// because an object that is updated constantly would change again before a whole new reconcile could finish.
	policy, preconditions := step.Policy, &metav1.Preconditions{ResourceVersion: &obj.ResourceVersion}
	for attempt := 1; ; attempt++ {
		conflict := c.client.Delete(ctx, target, metav1.DeleteOptions{PropagationPolicy: &policy, Preconditions: preconditions})
		if conflict == nil {
			return nil
		}
		if !apierrors.IsConflict(conflict) || attempt == deleteAttempts {
			return c.forgetIfGone(obj, conflict)
		}
		live, err := c.client.Get(ctx, target.Kind, target.Namespace, target.Name)
		if err != nil {
			return client.IgnoreNotFound(err)
		}
		if !decisionHolds(obj, live) {
			return conflict
		}
		preconditions = metav1.NewRVDeletionPrecondition(live.GetResourceVersion()).Preconditions
	}
}

func (c *collector) orphan(ctx context.Context, owner *ownership.Object, dependents []*ownership.Object, kinds *kindIndex) error {
	errs := make([]error, len(dependents))
	c.rt.ForEach(len(dependents), func(i int) { errs[i] = c.removeOwner(ctx, dependents[i], owner.UID, kinds) })
	var failed error
	for i, err := range errs {
		if err != nil && (failed == nil || errors.Is(failed, errKindNotServed)) {
			failed = fmt.Errorf("orphan %s: %w", dependents[i], err)
		}
	}
	if failed == nil {
		// The finalizer is removed only once the graph shows no dependent, so that none created meanwhile is missed.
		c.queue.Add(owner.UID)
	}
	return failed
}

func (c *collector) removeOwner(ctx context.Context, dependent *ownership.Object, owner types.UID, kinds *kindIndex) error {
	target, err := kinds.refTo(dependent)
	if err != nil {
		return err
	}
	_, err = c.client.Edit(ctx, target, "", func(live catalog.Object) (bool, error) {
		refs := live.GetOwnerReferences()
		kept := without(refs, owner)
		live.SetOwnerReferences(kept)
		return len(kept) < len(refs), nil
	})
	return c.forgetIfGone(dependent, err)
}

// forgetIfGone removes obj from the graph if err is NotFound, and returns any other error. The feed never reports the
// removal of a custom resource that its deleted CRD left behind.
func (c *collector) forgetIfGone(obj *ownership.Object, err error) error {
	if !apierrors.IsNotFound(err) {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.graph.Remove(obj.UID, c.queue.Add)
	return nil
}

func without(refs []metav1.OwnerReference, owners ...types.UID) []metav1.OwnerReference {
	refs = slices.DeleteFunc(refs, func(ref metav1.OwnerReference) bool { return slices.Contains(owners, ref.UID) })
	if len(refs) == 0 {
		return nil
	}
	return refs
}
