package autoscaler

import (
	"math"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/pods"
)

const (
	defaultDownWindow = 5 * time.Minute
	// longestWindow is the most that validation allows for a stabilization window or a policy's period.
	longestWindow = time.Hour
)

type behavior = autoscalingv2.HorizontalPodAutoscalerBehavior

// history holds one autoscaler's recent recommendations, and the changes that it made to the replicas, oldest first.
type history struct{ recommendations, changes []sample }

type sample struct {
	replicas int32
	at       time.Time
}

// since returns the samples that are younger than the window.
func since(samples []sample, window time.Duration, now time.Time) []sample {
	first := slices.IndexFunc(samples, func(s sample) bool { return now.Sub(s.at) < window })
	if first < 0 {
		return nil
	}
	return samples[first:]
}

// start counts the size at which the target is first seen as a recommendation, so that it is not scaled down at once.
func (h *history) start(current int32, now time.Time) {
	if h.recommendations == nil {
		h.recommendations = []sample{{current, now}}
	}
}

func (h *history) recordChange(by int32, now time.Time) {
	h.changes = append(since(h.changes, longestWindow, now), sample{by, now})
}

// changedWithin reports whether a change still counts against any policy.
func (h *history) changedWithin(b *behavior, now time.Time) bool {
	counts := func(p autoscalingv2.HPAScalingPolicy) bool {
		return len(since(h.changes, pods.Seconds(p.PeriodSeconds), now)) > 0
	}
	return b != nil && (slices.ContainsFunc(b.ScaleUp.Policies, counts) || slices.ContainsFunc(b.ScaleDown.Policies, counts))
}

// adjusted is a number of replicas, with the reason and message of the condition that explains it.
type adjusted struct {
	replicas        int32
	reason, message string
}

// stabilize records a recommendation, and moves from current only as far as all of those in the window agree.
func (h *history) stabilize(b *behavior, current, recommended int32, now time.Time) adjusted {
	upWindow, downWindow := time.Duration(0), defaultDownWindow
	if b != nil {
		upWindow = pods.Seconds(ptr.Deref(b.ScaleUp.StabilizationWindowSeconds, 0))
		if seconds := b.ScaleDown.StabilizationWindowSeconds; seconds != nil {
			downWindow = pods.Seconds(*seconds)
		}
	}
	lowest, highest := recommended, recommended
	for _, s := range since(h.recommendations, upWindow, now) {
		lowest = min(lowest, s.replicas)
	}
	for _, s := range since(h.recommendations, downWindow, now) {
		highest = max(highest, s.replicas)
	}
	h.recommendations = append(since(h.recommendations, max(upWindow, downWindow), now), sample{recommended, now})

	replicas := min(max(current, lowest), highest)
	if b == nil {
		replicas = highest // Even if that is above current.
	}
	switch {
	case replicas == recommended:
		return adjusted{replicas, "ReadyForNewScale", "recommended size matches current size"}
	case b != nil && recommended >= current:
		return adjusted{
			replicas, "ScaleUpStabilized", "recent recommendations were lower than current one, applying the lowest recent recommendation",
		}
	}
	return adjusted{
		replicas, "ScaleDownStabilized", "recent recommendations were higher than current one, applying the highest recent recommendation",
	}
}

// limit applies the autoscaler's bounds, and its rates of change.
func (h *history) limit(spec *autoscalingv2.HorizontalPodAutoscalerSpec, current, wanted int32, now time.Time) adjusted {
	fastestUp, fastestDown := max(2*float64(current), 4), 0.0
	if b := spec.Behavior; b != nil {
		fastestUp, fastestDown = h.farthest(b.ScaleUp, +1, current, now), h.farthest(b.ScaleDown, -1, current, now)
	}
	switch minimum := ptr.Deref(spec.MinReplicas, 1); {
	case float64(wanted) > fastestUp && fastestUp < float64(spec.MaxReplicas):
		return adjusted{int32(fastestUp), "ScaleUpLimit", "the desired replica count is increasing faster than the maximum scale rate"}
	case wanted > spec.MaxReplicas:
		return adjusted{spec.MaxReplicas, "TooManyReplicas", "the desired replica count is more than the maximum replica count"}
	case float64(wanted) < fastestDown && fastestDown > float64(minimum):
		return adjusted{int32(fastestDown), "ScaleDownLimit", "the desired replica count is decreasing faster than the maximum scale rate"}
	case wanted < minimum:
		return adjusted{minimum, "TooFewReplicas", "the desired replica count is less than the minimum replica count"}
	}
	return adjusted{wanted, "DesiredWithinRange", "the desired count is within the acceptable range"}
}

// farthest returns the size that the rules allow now in a direction, which is +1 or -1.
func (h *history) farthest(rules *autoscalingv2.HPAScalingRules, direction float64, current int32, now time.Time) float64 {
	choice := ptr.Deref(rules.SelectPolicy, autoscalingv2.MaxChangePolicySelect)
	if choice == autoscalingv2.DisabledPolicySelect || len(rules.Policies) == 0 {
		return float64(current)
	}
	var steps []float64
	for _, policy := range rules.Policies {
		start := float64(current)
		for _, change := range since(h.changes, pods.Seconds(policy.PeriodSeconds), now) {
			start -= float64(change.replicas)
		}
		reach := start + direction*float64(policy.Value)
		if policy.Type == autoscalingv2.PercentScalingPolicy {
			// Rounding is always in the direction of the change.
			reach = direction * math.Ceil(direction*start*(1+direction*float64(policy.Value)/100))
		}
		steps = append(steps, direction*(reach-float64(current)))
	}
	step := slices.Max(steps)
	if choice == autoscalingv2.MinChangePolicySelect {
		step = slices.Min(steps)
	}
	return float64(current) + direction*max(step, 0)
}
