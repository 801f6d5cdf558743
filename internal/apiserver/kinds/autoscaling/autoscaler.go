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
)

type (
	autoscaler = *autoscalingv2.HorizontalPodAutoscaler
	view       = *autoscalingv1.HorizontalPodAutoscaler
)

const (
	defaultUtilization = 80
	consequence        = "nothing measures its metrics or scales its target"
)

// Rules returns the rules of both versions.
func Rules() []*rules.Bound {
	return []*rules.Bound{
		rules.For[autoscaler]{
			AnyPrefixOnUpdate: true,
			Default:           setDefaults,
			Validate:          check.Object(validate),
			Warn:              rules.StoredOnly[autoscaler](consequence),
			Parts:             map[string]rules.Part[autoscaler]{"status": {Validate: check.Change(validateStatus)}},
			Columns:           columns(),
		}.Bind(),
		rules.For[view]{
			AnyPrefixOnUpdate: true,
			Default:           setViewDefaults,
			PrepareCreate: func(v view, _ time.Time) {
				keepCarried(v, &autoscalingv1.HorizontalPodAutoscaler{}, currentMetricsKey, conditionsKey)
			},
			PrepareUpdate: func(v, old view) { keepCarried(v, old, currentMetricsKey, conditionsKey) },
			Validate:      check.Object(func(at check.At, v view) { validate(at, toV2AsSent(v)) }),
			Warn:          rules.StoredOnly[view](consequence),
			Parts: map[string]rules.Part[view]{
				"status": {
					Prepare:  func(v, old view) { keepCarried(v, old, metricsKey, behaviorKey) },
					Validate: check.Change(func(at check.At, v, _ view) { validateStatus(at, toV2(v), nil) }),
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
