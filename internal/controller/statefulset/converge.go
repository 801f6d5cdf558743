package statefulset

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/controller/shared/podcontrol"
	"kinship.dev/kinship/internal/kube/pods"
)

// converge syncs the wanted Pods, then deletes unwanted ones, then continues a rolling update. An OrderedReady
// StatefulSet stops at the first Pod that it must wait for. Every Pod that it creates or deletes triggers another
// reconcile.
func (r *reconciliation) converge(ctx context.Context) error {
	var failure error
	end, failed := r.end, false
	for ordinal := range r.ordinalsToSync {
		if ordinal >= end {
			break
		}
		done, err := r.syncOrdinal(ctx, ordinal)
		if err != nil {
			done, failed, end = false, true, min(end, r.endOfBatch(ordinal))
		}
		failure = cmp.Or(failure, err)
		r.due.Put(ordinal, !done)
		if r.ordered() && !done || r.writes >= podcontrol.MaxPerReconcile {
			return failure
		}
	}
	if failed {
		return failure
	}
	if err := r.scaleDown(ctx); err != nil || r.writes > 0 || r.ordered() && r.surplus.Len() > 0 {
		return err
	}
	if r.set.Spec.UpdateStrategy.Type != appsv1.RollingUpdateStatefulSetStrategyType {
		return nil
	}
	return r.roll(ctx)
}

// endOfBatch returns the first ordinal that a failure holds back. Kubernetes syncs a Parallel StatefulSet's ordinals
// in batches of 1, 2, 4 and so on, and stops after the batch in which one fails.
func (r *reconciliation) endOfBatch(ordinal int64) int64 {
	return min(r.start+1<<bits.Len64(uint64(ordinal-r.start+1))-1, ordinal+podcontrol.MaxPerReconcile)
}

func (r *reconciliation) ordered() bool {
	return r.set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
}

// syncOrdinal creates, replaces or repairs a wanted ordinal's Pod. done means that it needs nothing more until it
// changes.
func (r *reconciliation) syncOrdinal(ctx context.Context, ordinal int64) (done bool, err error) {
	m := r.members[ordinal]
	switch {
	case m.pod == nil:
		return false, r.createPod(ctx, ordinal)
	case pods.IsFinished(m.pod):
		return false, r.deletePod(ctx, m.pod)
	case m.pod.Status.Phase == corev1.PodPending:
		// The Pod cannot start without its PVCs, and someone may have deleted one.
		claims, err := r.ensureClaims(ctx, ordinal)
		if err == nil {
			_, err = r.repairClaimOwners(ctx, claims, m.pod, ordinal)
		}
		if err != nil {
			return false, err
		}
	}
	if r.ordered() && !m.healthy() {
		return false, nil
	}
	return true, r.repairPod(ctx, m.pod, ordinal)
}

// scaleDown deletes unwanted Pods, highest ordinal first. If a PVC must be deleted with its Pod, it first makes the
// Pod its owner.
func (r *reconciliation) scaleDown(ctx context.Context) error {
	for ordinal := range r.surplusDue.Descending() {
		if r.writes >= podcontrol.MaxPerReconcile {
			return nil
		}
		pod := r.members[ordinal].pod
		_, err := r.repairClaimOwners(ctx, r.existingClaims(ordinal), pod, ordinal)
		if err == nil && !r.ordered() {
			err = r.deletePod(ctx, pod)
		}
		if err != nil {
			return err
		}
		r.surplusDue.Put(ordinal, false)
	}
	highest, ok := r.surplus.Max()
	if !ok || !r.ordered() {
		return nil
	}
	// An unavailable Pod may go only if no other one is unavailable.
	if r.surplusUnavailable.Has(highest) && r.surplusUnavailable.Len() > 1 {
		return nil
	}
	return r.deletePod(ctx, r.members[highest].pod)
}

// roll deletes outdated Pods at or above the partition, from the highest.
func (r *reconciliation) roll(ctx context.Context) error {
	strategy := ptr.Deref(r.set.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	lowest := r.start + int64(ptr.Deref(strategy.Partition, 0))
	highest, ok := r.outdated.Max()
	if !ok || highest < lowest {
		return nil
	}
	if !r.release.Enabled("MaxUnavailableStatefulSet") {
		// One at a time: only the Pods that the update has passed can hold it up.
		if waitingFor, ok := r.unavailable.Max(); ok && waitingFor > highest {
			return nil
		}
		return r.deletePod(ctx, r.members[highest].pod)
	}
	maxUnavailable := intstr.ValueOrDefault(strategy.MaxUnavailable, intstr.FromInt32(1))
	limit, err := intstr.GetScaledValueFromIntOrPercent(maxUnavailable, int(r.end-r.start), false)
	if err != nil {
		return fmt.Errorf("read maxUnavailable: %w", err)
	}
	// Replacing a Pod that is already unavailable does not count against maxUnavailable.
	candidates, allowed := &r.broken, podcontrol.MaxPerReconcile
	if ordinal, ok := r.broken.Max(); !ok || ordinal < lowest {
		candidates, allowed = &r.outdated, min(allowed, max(limit, 1)-r.unavailable.Len())
	}
	for ordinal := range candidates.Descending() {
		if ordinal < lowest || r.writes >= allowed {
			break
		}
		if err := r.deletePod(ctx, r.members[ordinal].pod); err != nil {
			return err
		}
	}
	return nil
}
