package resourceclaim

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/claimusers"
	"kinship.dev/kinship/internal/reconcile"
)

func (c *controller) syncClaim(ctx context.Context, key reconcile.Key) error {
	claim := c.claims.Get(key)
	if claim == nil {
		return nil
	}
	consumers, err := c.remainingConsumers(ctx, claim)
	if err == nil {
		err = c.release(ctx, claim, consumers)
	}
	if err == nil && len(consumers) == 0 && claim.DeletionTimestamp == nil && c.hasOutlivedItsPod(claim) {
		err = client.Delete(ctx, c.client, claim, metav1.DeleteOptions{})
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("release ResourceClaim %s: %w", key, err)
	}
	return nil
}

// remainingConsumers returns a claim's reservations, without those of Pods that are gone or done.
func (c *controller) remainingConsumers(
	ctx context.Context, claim *resourcev1.ResourceClaim,
) (remaining []resourcev1.ResourceClaimConsumerReference, _ error) {
	for _, consumer := range claim.Status.ReservedFor {
		if claimusers.IsPod(consumer) {
			pod := c.pods.Get(reconcile.Key{Namespace: claim.Namespace, Name: consumer.Name})
			if pod == nil || pod.UID != consumer.UID {
				// The cache may not have a new Pod yet, and its device must not go to another.
				var err error
				if pod, err = client.Get[*corev1.Pod](ctx, c.client, claim.Namespace, consumer.Name); client.IgnoreNotFound(err) != nil {
					return nil, err
				}
			}
			if pod == nil || pod.UID != consumer.UID || isDone(pod) {
				continue
			}
		}
		remaining = append(remaining, consumer)
	}
	return remaining, nil
}

// release leaves a claim with only the consumers. If the scheduler allocated it, which its finalizer shows, it is deallocated when
// it loses the last of them, or is deleted while it has none.
func (c *controller) release(
	ctx context.Context, claim *resourcev1.ResourceClaim, consumers []resourcev1.ResourceClaimConsumerReference,
) error {
	shrinks := len(consumers) < len(claim.Status.ReservedFor)
	frees := len(consumers) == 0 && slices.Contains(claim.Finalizers, resourcev1.Finalizer) && (shrinks || claim.DeletionTimestamp != nil)
	if shrinks || frees && claim.Status.Allocation != nil {
		claim = claim.DeepCopy()
		claim.Status.ReservedFor = consumers
		if frees {
			claim.Status.Allocation = nil
		}
		if _, err := client.UpdateStatus(ctx, c.client, claim); err != nil {
			return err
		}
	}
	if !frees {
		return nil
	}
	// The scheduler may have allocated the claim again since.
	_, err := client.Edit(ctx, c.client, claim, func(live *resourcev1.ResourceClaim) bool {
		live.Finalizers = slices.DeleteFunc(live.Finalizers, func(name string) bool { return name == resourcev1.Finalizer })
		return live.Status.Allocation == nil
	})
	return err
}

// hasOutlivedItsPod reports whether a claim belongs to a Pod that still exists, and is done.
func (c *controller) hasOutlivedItsPod(claim *resourcev1.ResourceClaim) bool {
	owner := metav1.GetControllerOfNoCopy(claim)
	if owner == nil || owner.APIVersion != "v1" || owner.Kind != "Pod" {
		return false
	}
	pod := c.pods.Get(reconcile.Key{Namespace: claim.Namespace, Name: owner.Name})
	return pod != nil && pod.UID == owner.UID && isDone(pod)
}
