package pods

import "k8s.io/apimachinery/pkg/util/intstr"

// RolloutLimits returns how many Pods a Deployment's rolling update may add beyond its replicas, and how many may be unavailable.
func RolloutLimits(maxSurge, maxUnavailable *intstr.IntOrString, replicas int) (surge, unavailable int) {
	byDefault := intstr.FromString("25%")
	// Validation rejects any value that these cannot parse.
	surge, _ = intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(maxSurge, byDefault), replicas, true)
	unavailable, _ = intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(maxUnavailable, byDefault), replicas, false)
	if surge == 0 && unavailable == 0 {
		unavailable = 1 // Otherwise rounding would block the rollout.
	}
	return surge, unavailable
}
