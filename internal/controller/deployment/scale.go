package deployment

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"
)

// A ReplicaSet records the size that its Deployment had when it was last resized.
const (
	desiredReplicasKey = "deployment.kubernetes.io/desired-replicas"
	maxReplicasKey     = "deployment.kubernetes.io/max-replicas"
)

// wasResized reports whether the number of replicas has changed since the ReplicaSets were sized.
func (r *reconciliation) wasResized() bool {
	return slices.ContainsFunc(r.active(), func(rs *appsv1.ReplicaSet) bool {
		desired, ok := numberIn(rs, desiredReplicasKey)
		return ok && desired != r.size.replicas
	})
}

// followReplicas scales the ReplicaSets to the Deployment's replicas, proportionally if several are active.
func (r *reconciliation) followReplicas(ctx context.Context) error {
	all, active := r.all(), r.active()
	switch {
	case len(all) == 0:
		return nil
	case len(active) <= 1:
		only := all[len(all)-1]
		if len(active) == 1 {
			only = active[0]
		}
		if wanted(only) == r.size.replicas && !r.wasResized() {
			return nil
		}
		return r.resize(ctx, only, r.size.replicas)
	case r.isSaturated():
		return r.shrinkOld(ctx, r.sum(wanted), wanted)
	case r.d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType:
		return nil
	}
	for i, replicas := range r.scaleProportionally(active) {
		if err := r.resize(ctx, active[i], replicas); err != nil {
			return err
		}
	}
	return nil
}

// isSaturated reports whether the current ReplicaSet alone serves all the replicas.
func (r *reconciliation) isSaturated() bool {
	if r.current == nil {
		return false
	}
	desired, ok := numberIn(r.current, desiredReplicasKey)
	return ok && desired == r.size.replicas && wanted(r.current) == desired && serving(r.current) == desired
}

// scaleProportionally sorts the ReplicaSets, largest first, and returns their new sizes. The rounding remainder goes
// to the first.
func (r *reconciliation) scaleProportionally(active []*appsv1.ReplicaSet) []int {
	total := r.size.maxTotal
	if r.size.replicas == 0 {
		total = 0
	}
	left := total - r.sum(wanted)
	growing := left > 0
	slices.SortFunc(active, func(a, b *appsv1.ReplicaSet) int {
		if growing {
			return cmp.Or(wanted(b)-wanted(a), byAge(b, a))
		}
		return cmp.Or(wanted(b)-wanted(a), byAge(a, b))
	})
	sizes := make([]int, len(active))
	for i, rs := range active {
		change := r.shareOf(rs, total) - wanted(rs)
		switch {
		case left == 0:
			change = 0
		case growing:
			change = min(change, left)
		default:
			change = max(change, left)
		}
		sizes[i] = wanted(rs) + change
		left -= change
	}
	sizes[0] = max(sizes[0]+left, 0)
	return sizes
}

// shareOf returns the ReplicaSet's share of a new total, in the proportion that it had when it was last scaled.
func (r *reconciliation) shareOf(rs *appsv1.ReplicaSet, total int) int {
	before, _ := numberIn(rs, maxReplicasKey)
	before = cmp.Or(before, int(r.d.Status.Replicas))
	switch {
	case total == 0:
		return 0
	case before == 0:
		return wanted(rs)
	}
	return int(math.Round(float64(wanted(rs)) * float64(total) / float64(before)))
}

func (r *reconciliation) resize(ctx context.Context, rs *appsv1.ReplicaSet, replicas int) error {
	before := wanted(rs)
	if err := r.edit(ctx, rs, func(live *appsv1.ReplicaSet) bool { return r.setSize(live, replicas) }); err != nil {
		return err
	}
	r.recordScaling(ctx, rs, before)
	return nil
}

// setSize reports whether it changed anything.
func (r *reconciliation) setSize(rs *appsv1.ReplicaSet, replicas int) bool {
	before := wanted(rs)
	rs.Spec.Replicas = ptr.To(clampInt32(replicas))
	desiredChanged := annotate(&rs.ObjectMeta, desiredReplicasKey, strconv.Itoa(r.size.replicas))
	maxChanged := annotate(&rs.ObjectMeta, maxReplicasKey, strconv.Itoa(r.size.maxTotal))
	return wanted(rs) != before || desiredChanged || maxChanged
}

func (r *reconciliation) recordScaling(ctx context.Context, rs *appsv1.ReplicaSet, before int) {
	if wanted(rs) == before {
		return
	}
	direction := "up"
	if wanted(rs) < before {
		direction = "down"
	}
	r.events.Normal(ctx, r.d, "ScalingReplicaSet", "Scaled %s replica set %s from %d to %d", direction, rs.Name, before, wanted(rs))
}

func clampInt32(n int) int32 { return int32(min(n, math.MaxInt32)) }
