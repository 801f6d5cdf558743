package deployment

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
)

// rollingUpdate grows the current ReplicaSet if maxSurge allows, and otherwise shrinks the old ones
// as far as maxUnavailable allows.
func (r *reconciliation) rollingUpdate(ctx context.Context) error {
	if r.current == nil {
		return r.createCurrent(ctx)
	}
	if slices.ContainsFunc(r.old, isScalingDown) {
		return nil
	}
	if room := r.roomForCurrent(); room != wanted(r.current) {
		return r.resize(ctx, r.current, room)
	}
	// New Pods that are not available yet do not count, because they may never be.
	spare := r.sum(wanted) - wanted(r.current) + serving(r.current) - r.size.minAvailable
	if spare <= 0 {
		return nil
	}
	// Unavailable Pods go first, since they cost nothing to lose and could block the rollout for ever.
	if err := r.shrinkOld(ctx, spare, func(rs *appsv1.ReplicaSet) int { return wanted(rs) - serving(rs) }); err != nil {
		return err
	}
	return r.shrinkOld(ctx, r.sum(serving)-r.size.minAvailable, wanted)
}

// isScalingDown reports whether a ReplicaSet is about to delete Pods. Kubernetes does not wait for that, and seldom
// needs to. Here the new Pods would usually be created first, and exceed maxSurge.
func isScalingDown(rs *appsv1.ReplicaSet) bool {
	responds := rs.Status.ObservedGeneration > 0 && rs.DeletionTimestamp == nil && len(rs.Status.Conditions) == 0
	return responds && (rs.Status.ObservedGeneration < rs.Generation || int(rs.Status.Replicas) > wanted(rs))
}

// roomForCurrent returns the size that the current ReplicaSet may have now.
func (r *reconciliation) roomForCurrent() int {
	if r.d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return r.size.replicas
	}
	room := max(r.size.maxTotal-r.sum(wanted), 0)
	if r.current != nil {
		room += wanted(r.current)
	}
	return min(room, r.size.replicas)
}

// shrinkOld takes up to total replicas from the old ReplicaSets, oldest first, and from each no more
// than it can give.
func (r *reconciliation) shrinkOld(ctx context.Context, total int, canGive func(*appsv1.ReplicaSet) int) error {
	for _, rs := range r.old {
		if taken := min(total, canGive(rs)); taken > 0 {
			if err := r.resize(ctx, rs, wanted(rs)-taken); err != nil {
				return err
			}
			total -= taken
		}
	}
	return nil
}
