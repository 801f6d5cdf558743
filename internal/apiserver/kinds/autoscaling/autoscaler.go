// Package autoscaling holds the rules of HorizontalPodAutoscalers, which are stored as v2 and also
// served as v1.
package autoscaling

import (
	"cmp"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

type (
	autoscaler = *autoscalingv2.HorizontalPodAutoscaler
	view       = *autoscalingv1.HorizontalPodAutoscaler
)

const (
	defaultUtilization = 80
	toleranceGate      = "HPAConfigurableTolerance"
)

// Rules returns the rules of both versions.
func Rules(rel release.Release) []*rules.Bound {
	var changed func(a, old autoscaler) bool
	var viewChanged func(v, old view) bool
	if rel.Enabled("HPAGeneration") {
		changed = rules.SpecChanged[autoscaler]
		viewChanged = func(v, old view) bool { return changed(toV2(v), toV2(old)) }
	}
	return []*rules.Bound{
		rules.For[autoscaler]{
			AnyPrefixOnUpdate: true,
			Default:           setDefaults,
			Gated:             rules.Gated(rel, dropGated),
			Changed:           changed,
			Validate:          check.ObjectIn(rel, validate),
			Parts:             map[string]rules.Part[autoscaler]{"status": {Validate: check.ChangeIn(rel, validateStatus)}},
			Columns:           columns(),
		}.Bind(),
		rules.For[view]{
			AnyPrefixOnUpdate: true,
			Default:           setViewDefaults,
			Gated:             rules.Gated(rel, dropGatedFromView),
			Changed:           viewChanged,
			PrepareCreate: func(v view, _ time.Time) {
				keepCarried(v, &autoscalingv1.HorizontalPodAutoscaler{}, currentMetricsKey, conditionsKey)
			},
			PrepareUpdate: func(v, old view) { keepCarried(v, old, currentMetricsKey, conditionsKey) },
			Validate:      check.ObjectIn(rel, func(at check.At, v view) { validate(at, toV2AsSent(v)) }),
			Parts: map[string]rules.Part[view]{
				"status": {
					Prepare:  func(v, old view) { keepCarried(v, old, metricsKey, behaviorKey) },
					Validate: check.ChangeIn(rel, func(at check.At, v, _ view) { validateStatus(at, toV2(v), nil) }),
				},
			},
			View: &rules.View[view]{
				ToStored:   func(v view) catalog.Object { return toV2(v) },
				FromStored: func(stored catalog.Object) view { return toV1(stored.(autoscaler)) },
			},
			Columns: rules.ColumnsThrough(toV2, columns()),
		}.Bind(),
	}
}

func dropGated(gates *rules.Gates, a autoscaler) {
	if a.Spec.Behavior == nil {
		return
	}
	for _, scaling := range [...]*autoscalingv2.HPAScalingRules{a.Spec.Behavior.ScaleUp, a.Spec.Behavior.ScaleDown} {
		if scaling != nil {
			rules.Drop(gates, toleranceGate, &scaling.Tolerance)
		}
	}
}

// dropGatedFromView rewrites the annotation that carries the behavior.
func dropGatedFromView(gates *rules.Gates, v view) {
	sent := toV2AsSent(v)
	kept := sent.DeepCopy()
	if dropGated(gates, kept); rules.SpecChanged(kept, sent) {
		keepCarried(v, toV1(kept), behaviorKey)
	}
}

func setDefaults(a autoscaler) {
	a.ObjectMeta = withoutCarried(a.ObjectMeta)
	spec := &a.Spec
	spec.MinReplicas = cmp.Or(spec.MinReplicas, new(int32(1)))
	if len(spec.Metrics) == 0 {
		spec.Metrics = []autoscalingv2.MetricSpec{cpuMetric(defaultUtilization)}
	}
	if spec.Behavior == nil {
		return
	}
	all := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PercentScalingPolicy, Value: 100, PeriodSeconds: 15}
	four := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PodsScalingPolicy, Value: 4, PeriodSeconds: 15}
	spec.Behavior.ScaleUp = defaultScaling(spec.Behavior.ScaleUp, new(int32(0)), four, all)
	spec.Behavior.ScaleDown = defaultScaling(spec.Behavior.ScaleDown, nil, all)
}

func defaultScaling(
	scaling *autoscalingv2.HPAScalingRules, window *int32, policies ...autoscalingv2.HPAScalingPolicy,
) *autoscalingv2.HPAScalingRules {
	scaling = cmp.Or(scaling, &autoscalingv2.HPAScalingRules{})
	scaling.StabilizationWindowSeconds = cmp.Or(scaling.StabilizationWindowSeconds, window)
	scaling.SelectPolicy = cmp.Or(scaling.SelectPolicy, new(autoscalingv2.MaxChangePolicySelect))
	if scaling.Policies == nil {
		scaling.Policies = policies
	}
	return scaling
}

func cpuMetric(utilization int32) autoscalingv2.MetricSpec {
	return autoscalingv2.MetricSpec{Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricSource{
		Name: corev1.ResourceCPU, Target: autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: &utilization},
	}}
}
