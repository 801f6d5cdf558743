package autoscaling

import (
	"cmp"
	"encoding/json"
	"maps"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These annotations carry the v2 fields that v1 lacks, so that an update from a v1 client loses nothing.
const (
	metricsKey        = "autoscaling.alpha.kubernetes.io/metrics"
	currentMetricsKey = "autoscaling.alpha.kubernetes.io/current-metrics"
	behaviorKey       = "autoscaling.alpha.kubernetes.io/behavior"
	conditionsKey     = "autoscaling.alpha.kubernetes.io/conditions"
	// Kubernetes reserves these two, and only removes them.
	upToleranceKey   = "autoscaling.alpha.kubernetes.io/scale-up-tolerance"
	downToleranceKey = "autoscaling.alpha.kubernetes.io/scale-down-tolerance"
)

func toV1(a autoscaler) view {
	v := &autoscalingv1.HorizontalPodAutoscaler{
		ObjectMeta: withoutCarried(a.ObjectMeta),
		Spec: autoscalingv1.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv1.CrossVersionObjectReference(a.Spec.ScaleTargetRef),
			MinReplicas:    a.Spec.MinReplicas, MaxReplicas: a.Spec.MaxReplicas,
		},
		Status: autoscalingv1.HorizontalPodAutoscalerStatus{
			ObservedGeneration: a.Status.ObservedGeneration, LastScaleTime: a.Status.LastScaleTime,
			CurrentReplicas: a.Status.CurrentReplicas, DesiredReplicas: a.Status.DesiredReplicas,
		},
	}
	var others []autoscalingv1.MetricSpec
	for _, metric := range a.Spec.Metrics {
		if r := metric.Resource; r == nil || r.Name != corev1.ResourceCPU || r.Target.AverageUtilization == nil {
			others = append(others, metricToV1(metric))
		} else if v.Spec.TargetCPUUtilizationPercentage == nil {
			v.Spec.TargetCPUUtilizationPercentage = r.Target.AverageUtilization
		}
	}
	var current []autoscalingv1.MetricStatus
	for _, metric := range a.Status.CurrentMetrics {
		current = append(current, statusToV1(metric))
		if r := metric.Resource; r != nil && r.Name == corev1.ResourceCPU && r.Current.AverageUtilization != nil {
			v.Status.CurrentCPUUtilizationPercentage = r.Current.AverageUtilization
		}
	}
	carry := func(key string, present bool, value any) {
		if text, err := json.Marshal(value); present && err == nil {
			metav1.SetMetaDataAnnotation(&v.ObjectMeta, key, string(text))
		}
	}
	carry(metricsKey, len(others) > 0, others)
	carry(currentMetricsKey, len(current) > 0, current)
	carry(conditionsKey, len(a.Status.Conditions) > 0, conditionsToV1(a.Status.Conditions))
	if b := a.Spec.Behavior; b != nil {
		carry(behaviorKey, true, struct{ ScaleUp, ScaleDown *carriedScaling }{carryScaling(b.ScaleUp), carryScaling(b.ScaleDown)})
	}
	return v
}

func toV2(v view) autoscaler {
	a := toV2AsSent(v)
	setDefaults(a)
	return a
}

// toV2AsSent converts to v2 without defaulting, since Kubernetes validates a behavior annotation before it has defaults.
func toV2AsSent(v view) autoscaler {
	a := &autoscalingv2.HorizontalPodAutoscaler{
		ObjectMeta: withoutCarried(v.ObjectMeta),
		Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference(v.Spec.ScaleTargetRef),
			MinReplicas:    v.Spec.MinReplicas, MaxReplicas: v.Spec.MaxReplicas,
			Behavior: carried[*autoscalingv2.HorizontalPodAutoscalerBehavior](v, behaviorKey),
		},
		Status: autoscalingv2.HorizontalPodAutoscalerStatus{
			ObservedGeneration: v.Status.ObservedGeneration, LastScaleTime: v.Status.LastScaleTime,
			CurrentReplicas: v.Status.CurrentReplicas, DesiredReplicas: v.Status.DesiredReplicas,
			Conditions: carried[[]autoscalingv2.HorizontalPodAutoscalerCondition](v, conditionsKey),
		},
	}
	if b := a.Spec.Behavior; b != nil && b.ScaleUp == nil && b.ScaleDown == nil {
		a.Spec.Behavior = nil
	}
	for _, metric := range carried[[]autoscalingv1.MetricSpec](v, metricsKey) {
		a.Spec.Metrics = append(a.Spec.Metrics, metricToV2(metric))
	}
	if target := v.Spec.TargetCPUUtilizationPercentage; target != nil {
		a.Spec.Metrics = append(a.Spec.Metrics, cpuMetric(*target))
	}
	a.Status.CurrentMetrics = currentMetrics(v)
	return a
}

// currentMetrics prefers the annotation, unless it only repeats the status's own field.
func currentMetrics(v view) (metrics []autoscalingv2.MetricStatus) {
	annotated := carried[[]autoscalingv1.MetricStatus](v, currentMetricsKey)
	if current := v.Status.CurrentCPUUtilizationPercentage; current != nil {
		cpu := autoscalingv2.MetricStatus{
			Type: autoscalingv2.ResourceMetricSourceType,
			Resource: &autoscalingv2.ResourceMetricStatus{
				Name: corev1.ResourceCPU, Current: autoscalingv2.MetricValueStatus{AverageUtilization: current},
			},
		}
		if len(annotated) == 0 || equality.Semantic.DeepEqual(annotated, []autoscalingv1.MetricStatus{statusToV1(cpu)}) {
			return []autoscalingv2.MetricStatus{cpu}
		}
	}
	for _, metric := range annotated {
		metrics = append(metrics, statusToV2(metric))
	}
	return metrics
}

// setViewDefaults also settles the annotations and the status as a conversion to v2 and back would, since that is the form in
// which Kubernetes tracks managedFields.
func setViewDefaults(v view) {
	v.Spec.MinReplicas = cmp.Or(v.Spec.MinReplicas, new(int32(1)))
	if len(carried[[]autoscalingv1.MetricSpec](v, metricsKey)) == 0 {
		delete(v.Annotations, metricsKey)
		v.Spec.TargetCPUUtilizationPercentage = cmp.Or(v.Spec.TargetCPUUtilizationPercentage, new(int32(defaultUtilization)))
	}
	converted := toV1(toV2AsSent(v))
	v.Status = converted.Status
	keepCarried(v, converted, currentMetricsKey, conditionsKey, behaviorKey)
}

// keepCarried restores the old values of the annotations that this write may not change.
func keepCarried(v, old view, keys ...string) {
	for _, key := range keys {
		if text, ok := old.Annotations[key]; ok {
			metav1.SetMetaDataAnnotation(&v.ObjectMeta, key, text)
		} else {
			delete(v.Annotations, key)
		}
	}
}

func withoutCarried(meta metav1.ObjectMeta) metav1.ObjectMeta {
	meta.Annotations = maps.Clone(meta.Annotations)
	for _, key := range []string{metricsKey, currentMetricsKey, behaviorKey, conditionsKey, upToleranceKey, downToleranceKey} {
		delete(meta.Annotations, key)
	}
	return meta
}

// carried decodes an annotation. It ignores one that does not parse, as Kubernetes does.
func carried[T any](v view, key string) T {
	var value, none T
	if json.Unmarshal([]byte(v.Annotations[key]), &value) != nil {
		return none
	}
	return value
}

func conditionsToV1(conditions []autoscalingv2.HorizontalPodAutoscalerCondition) []autoscalingv1.HorizontalPodAutoscalerCondition {
	var out []autoscalingv1.HorizontalPodAutoscalerCondition
	for _, c := range conditions {
		out = append(out, autoscalingv1.HorizontalPodAutoscalerCondition{
			Type: autoscalingv1.HorizontalPodAutoscalerConditionType(c.Type), Status: c.Status,
			LastTransitionTime: c.LastTransitionTime, Reason: c.Reason, Message: c.Message, ObservedGeneration: c.ObservedGeneration,
		})
	}
	return out
}

// carriedScaling has no JSON tags, since Kubernetes writes the annotation with Go's field names.
type carriedScaling struct {
	StabilizationWindowSeconds *int32
	SelectPolicy               *autoscalingv2.ScalingPolicySelect
	Policies                   []carriedPolicy
	Tolerance                  *resource.Quantity
}

type carriedPolicy struct {
	Type                 autoscalingv2.HPAScalingPolicyType
	Value, PeriodSeconds int32
}

func carryScaling(scaling *autoscalingv2.HPAScalingRules) *carriedScaling {
	if scaling == nil {
		return nil
	}
	out := &carriedScaling{scaling.StabilizationWindowSeconds, scaling.SelectPolicy, nil, scaling.Tolerance}
	for _, policy := range scaling.Policies {
		out.Policies = append(out.Policies, carriedPolicy(policy))
	}
	return out
}
