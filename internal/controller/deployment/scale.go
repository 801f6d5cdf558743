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
func (t *turn) wasResized() bool {
	return slices.ContainsFunc(t.active(), func(rs *appsv1.ReplicaSet) bool {
		desired, ok := numberIn(rs, desiredReplicasKey)
		return ok && desired != t.size.replicas
	})
}

// followReplicas sizes the ReplicaSets for the Deployment's replicas, and favours none of them.
func (t *turn) followReplicas(ctx context.Context) error {
	all, active := t.all(), t.active()
	switch {
	case len(all) == 0:
		return nil
	case len(active) <= 1:
		only := all[len(all)-1]
		if len(active) == 1 {
			only = active[0]
		}
		if wanted(only) == t.size.replicas && !t.wasResized() {
			return nil
		}
		return t.resize(ctx, only, t.size.replicas)
	case t.isSaturated():
		return t.shrinkOld(ctx, t.sum(wanted), wanted)
	case t.d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType:
		return nil
	}
	for i, replicas := range t.apportion(active) {
		if err := t.resize(ctx, active[i], replicas); err != nil {
			return err
		}
	}
	return nil
}

// isSaturated reports whether the current ReplicaSet alone serves all the replicas.
func (t *turn) isSaturated() bool {
	if t.current == nil {
		return false
	}
	desired, ok := numberIn(t.current, desiredReplicasKey)
	return ok && desired == t.size.replicas && wanted(t.current) == desired && serving(t.current) == desired
}

// apportion sorts the ReplicaSets, largest first, and returns their sizes once each has changed in
// proportion to the Deployment. What rounding leaves over falls to the first.
func (t *turn) apportion(active []*appsv1.ReplicaSet) []int {
	total := t.size.maxTotal
	if t.size.replicas == 0 {
		total = 0
	}
	left := total - t.sum(wanted)
	growing := left > 0
	slices.SortFunc(active, func(a, b *appsv1.ReplicaSet) int {
		if growing {
			return cmp.Or(wanted(b)-wanted(a), byAge(b, a))
		}
		return cmp.Or(wanted(b)-wanted(a), byAge(a, b))
	})
	sizes := make([]int, len(active))
	for i, rs := range active {
		change := t.shareOf(rs, total) - wanted(rs)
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

// shareOf returns the part of a new total that the ReplicaSet had of the total when it was last sized.
func (t *turn) shareOf(rs *appsv1.ReplicaSet, total int) int {
	before, _ := numberIn(rs, maxReplicasKey)
	before = cmp.Or(before, int(t.d.Status.Replicas))
	switch {
	case total == 0:
		return 0
	case before == 0:
		return wanted(rs)
	}
	return int(math.Round(float64(wanted(rs)) * float64(total) / float64(before)))
}

func (t *turn) resize(ctx context.Context, rs *appsv1.ReplicaSet, replicas int) error {
	before := wanted(rs)
	if err := t.edit(ctx, rs, func(live *appsv1.ReplicaSet) bool { return t.setSize(live, replicas) }); err != nil {
		return err
	}
	t.announceSize(ctx, rs, before)
	return nil
}

// setSize reports whether it changed anything.
func (t *turn) setSize(rs *appsv1.ReplicaSet, replicas int) bool {
	before := wanted(rs)
	rs.Spec.Replicas = ptr.To(narrow(replicas))
	desiredChanged := annotate(&rs.ObjectMeta, desiredReplicasKey, strconv.Itoa(t.size.replicas))
	maxChanged := annotate(&rs.ObjectMeta, maxReplicasKey, strconv.Itoa(t.size.maxTotal))
	return wanted(rs) != before || desiredChanged || maxChanged
}

func (t *turn) announceSize(ctx context.Context, rs *appsv1.ReplicaSet, before int) {
	if wanted(rs) == before {
		return
	}
	direction := "up"
	if wanted(rs) < before {
		direction = "down"
	}
	t.events.Normal(ctx, t.d, "ScalingReplicaSet", "Scaled %s replica set %s from %d to %d", direction, rs.Name, before, wanted(rs))
}

func narrow(n int) int32 { return int32(min(n, math.MaxInt32)) }
