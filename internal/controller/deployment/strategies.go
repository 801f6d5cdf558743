package deployment

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"
)

// rollingUpdate grows the current ReplicaSet if maxSurge allows, and otherwise shrinks the old ones
// as far as maxUnavailable allows.
func (t *turn) rollingUpdate(ctx context.Context) error {
	if t.current == nil {
		return t.createCurrent(ctx)
	}
	if slices.ContainsFunc(t.old, isShedding) {
		return nil
	}
	if room := t.roomForCurrent(); room != wanted(t.current) {
		return t.resize(ctx, t.current, room)
	}
	// Pods that are on their way do not count: they may never arrive.
	spare := t.sum(wanted) - wanted(t.current) + serving(t.current) - t.size.minAvailable
	if spare <= 0 {
		return nil
	}
	// Unavailable Pods go first, since they cost nothing to lose and could block the rollout for ever.
	if err := t.shrinkOld(ctx, spare, func(rs *appsv1.ReplicaSet) int { return wanted(rs) - serving(rs) }); err != nil {
		return err
	}
	return t.shrinkOld(ctx, t.sum(serving)-t.size.minAvailable, wanted)
}

// isShedding reports whether a ReplicaSet is about to delete Pods. Kubernetes does not wait for that,
// and seldom needs to; here the new Pods would come first as a rule, and exceed maxSurge.
func isShedding(rs *appsv1.ReplicaSet) bool {
	responds := rs.Status.ObservedGeneration > 0 && rs.DeletionTimestamp == nil && len(rs.Status.Conditions) == 0
	return responds && (rs.Status.ObservedGeneration < rs.Generation || int(rs.Status.Replicas) > wanted(rs))
}

// roomForCurrent returns the size that the current ReplicaSet may have now.
func (t *turn) roomForCurrent() int {
	if t.d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return t.size.replicas
	}
	room := max(t.size.maxTotal-t.sum(wanted), 0)
	if t.current != nil {
		room += wanted(t.current)
	}
	return min(room, t.size.replicas)
}

// shrinkOld takes up to total replicas from the old ReplicaSets, oldest first, and from each no more
// than it can give.
func (t *turn) shrinkOld(ctx context.Context, total int, canGive func(*appsv1.ReplicaSet) int) error {
	for _, rs := range t.old {
		if taken := min(total, canGive(rs)); taken > 0 {
			if err := t.resize(ctx, rs, wanted(rs)-taken); err != nil {
				return err
			}
			total -= taken
		}
	}
	return nil
}

// recreate starts no Pod until every old one has stopped.
func (t *turn) recreate(ctx context.Context) error {
	if err := t.shrinkOld(ctx, t.sum(wanted), wanted); err != nil {
		return err
	}
	mayRunPods := func(rs *appsv1.ReplicaSet) bool {
		return !isEmpty(rs) || ptr.Deref(rs.Status.TerminatingReplicas, 0) > 0
	}
	switch {
	case slices.ContainsFunc(t.old, mayRunPods):
		return nil
	case t.current == nil:
		return t.createCurrent(ctx)
	case wanted(t.current) != t.size.replicas:
		return t.resize(ctx, t.current, t.size.replicas)
	}
	return nil
}
