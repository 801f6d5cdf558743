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

// converge takes the set's next steps: the wanted Pods first, then the unwanted, then an update. An
// ordered set stops at the first thing that it must wait for. Every Pod that it creates or deletes
// brings another turn.
func (t *turn) converge(ctx context.Context) error {
	var failure error
	end, stuck := t.end, false
	for ordinal := range t.ordinalsToTend {
		if ordinal >= end {
			break
		}
		done, err := t.tend(ctx, ordinal)
		if err != nil {
			done, stuck, end = false, true, min(end, t.endOfBatch(ordinal))
		}
		failure = cmp.Or(failure, err)
		t.due.Put(ordinal, !done)
		if t.ordered() && !done || t.writes >= podcontrol.MaxPerTurn {
			return failure
		}
	}
	if stuck {
		return failure
	}
	if err := t.scaleDown(ctx); err != nil || t.writes > 0 || t.ordered() && t.surplus.Len() > 0 {
		return err
	}
	if t.set.Spec.UpdateStrategy.Type != appsv1.RollingUpdateStatefulSetStrategyType {
		return nil
	}
	return t.roll(ctx)
}

// endOfBatch returns the first ordinal that a failure holds back. Kubernetes tends a parallel set's ordinals
// in batches of 1, 2, 4 and so on, and stops after the batch in which one fails.
func (t *turn) endOfBatch(ordinal int64) int64 {
	return min(t.start+1<<bits.Len64(uint64(ordinal-t.start+1))-1, ordinal+podcontrol.MaxPerTurn)
}

func (t *turn) ordered() bool { return t.set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement }

// tend looks after a wanted ordinal, and reports whether it needs nothing more until it changes.
func (t *turn) tend(ctx context.Context, ordinal int64) (done bool, err error) {
	m := t.members[ordinal]
	switch {
	case m.pod == nil:
		return false, t.createPod(ctx, ordinal)
	case pods.IsFinished(m.pod):
		return false, t.deletePod(ctx, m.pod)
	case m.pod.Status.Phase == corev1.PodPending:
		// The Pod cannot start without its claims, and someone may have deleted one.
		claims, err := t.ensureClaims(ctx, ordinal)
		if err == nil {
			_, err = t.setClaimOwners(ctx, claims, m.pod, ordinal)
		}
		if err != nil {
			return false, err
		}
	}
	if t.ordered() && !m.healthy() {
		return false, nil
	}
	return true, t.repairPod(ctx, m.pod, ordinal)
}

// scaleDown deletes unwanted Pods, from the highest. A claim that is to go with its Pod is handed to
// it first.
func (t *turn) scaleDown(ctx context.Context) error {
	for ordinal := range t.surplusDue.Descending() {
		if t.writes >= podcontrol.MaxPerTurn {
			return nil
		}
		pod := t.members[ordinal].pod
		_, err := t.setClaimOwners(ctx, t.existingClaims(ordinal), pod, ordinal)
		if err == nil && !t.ordered() {
			err = t.deletePod(ctx, pod)
		}
		if err != nil {
			return err
		}
		t.surplusDue.Put(ordinal, false)
	}
	highest, ok := t.surplus.Max()
	if !ok || !t.ordered() {
		return nil
	}
	// An unavailable Pod may go only if no other one is unavailable.
	if t.surplusUnavailable.Has(highest) && t.surplusUnavailable.Len() > 1 {
		return nil
	}
	return t.deletePod(ctx, t.members[highest].pod)
}

// roll deletes outdated Pods at or above the partition, from the highest.
func (t *turn) roll(ctx context.Context) error {
	strategy := ptr.Deref(t.set.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	lowest := t.start + int64(ptr.Deref(strategy.Partition, 0))
	highest, ok := t.outdated.Max()
	if !ok || highest < lowest {
		return nil
	}
	limit, err := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(strategy.MaxUnavailable, intstr.FromInt32(1)), int(t.end-t.start), false)
	if err != nil {
		return fmt.Errorf("read maxUnavailable: %w", err)
	}
	if limit <= 1 {
		// One at a time: only the Pods that the update has passed can hold it up.
		if waitingFor, ok := t.unavailable.Max(); ok && waitingFor > highest {
			return nil
		}
		return t.deletePod(ctx, t.members[highest].pod)
	}
	// To replace a Pod that is unavailable already costs nothing.
	candidates, allowed := &t.broken, podcontrol.MaxPerTurn
	if ordinal, ok := t.broken.Max(); !ok || ordinal < lowest {
		candidates, allowed = &t.outdated, min(allowed, limit-t.unavailable.Len())
	}
	for ordinal := range candidates.Descending() {
		if ordinal < lowest || t.writes >= allowed {
			break
		}
		if err := t.deletePod(ctx, t.members[ordinal].pod); err != nil {
			return err
		}
	}
	return nil
}
