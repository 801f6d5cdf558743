package autoscaling

import (
	"fmt"
	"slices"

	v2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

const (
	maxWindowSeconds = 3600
	maxPeriodSeconds = 1800
)

func validate(at check.At, a autoscaler) {
	at, spec := at.Child("spec"), &a.Spec
	fewest := int32(1)
	if at.Release().Enabled("HPAScaleToZero") {
		fewest = 0
	}
	if *spec.MinReplicas < fewest {
		at.Child("minReplicas").Ratcheted().Invalid(*spec.MinReplicas, fmt.Sprint("must be greater than or equal to ", fewest))
	}
	if spec.MaxReplicas < 1 {
		at.Child("maxReplicas").Invalid(spec.MaxReplicas, "must be greater than 0")
	}
	if spec.MaxReplicas < *spec.MinReplicas {
		at.Child("maxReplicas").Invalid(spec.MaxReplicas, "must be greater than or equal to `minReplicas`")
	}
	validateReference(at.Child("scaleTargetRef"), spec.ScaleTargetRef, spec.ScaleTargetRef.Kind != "ReplicationController")
	for i, metric := range spec.Metrics {
		validateMetric(at.Child("metrics").Index(i), metric)
	}
	outlivesPods := func(m v2.MetricSpec) bool {
		return m.Type == v2.ObjectMetricSourceType || m.Type == v2.ExternalMetricSourceType
	}
	if *spec.MinReplicas == 0 && !slices.ContainsFunc(spec.Metrics, outlivesPods) {
		at.Child("metrics").Forbidden("must specify at least one Object or External metric to support scaling to zero replicas")
	}
	if spec.Behavior != nil {
		validateScaling(at.Child("behavior", "scaleUp"), spec.Behavior.ScaleUp)
		validateScaling(at.Child("behavior", "scaleDown"), spec.Behavior.ScaleDown)
	}
}

func validateStatus(at check.At, a, _ autoscaler) {
	check.NonNegative(at.Child("status", "currentReplicas"), a.Status.CurrentReplicas)
	check.NonNegative(at.Child("status", "desiredReplicas"), a.Status.DesiredReplicas)
}

func validateReference(at check.At, ref v2.CrossVersionObjectReference, needsGroup bool) {
	at.Child("kind").RequiredSegment(ref.Kind)
	at.Child("name").RequiredSegment(ref.Name)
	if version, err := schema.ParseGroupVersion(ref.APIVersion); err != nil {
		at.Child("apiVersion").Invalid(ref.APIVersion, err.Error())
	} else if needsGroup && version.Group == "" {
		at.Child("apiVersion").Invalid(ref.APIVersion, "apiVersion must specify API group")
	}
}

// source is one member of the union in a MetricSpec.
type source struct {
	metricType v2.MetricSourceType
	field      string
	set        bool
	validate   func(at check.At)
}

func sources(m v2.MetricSpec) []source {
	return []source{
		{v2.ObjectMetricSourceType, "object", m.Object != nil, func(at check.At) {
			validateReference(at.Child("describedObject"), m.Object.DescribedObject, false)
			target := m.Object.Target
			validateNamed(at, m.Object.Metric, target, target.Value != nil, "must set either a target value or averageValue")
		}},
		{v2.ExternalMetricSourceType, "external", m.External != nil, func(at check.At) {
			target := m.External.Target
			validateNamed(at, m.External.Metric, target, target.Value != nil, "must set either a target value for metric or a per-pod target")
			if target.Value != nil && target.AverageValue != nil {
				at.Child("target", "value").Forbidden("may not set both a target value for metric and a per-pod target")
			}
		}},
		{v2.PodsMetricSourceType, "pods", m.Pods != nil, func(at check.At) {
			validateNamed(at, m.Pods.Metric, m.Pods.Target, false, "must specify a positive target averageValue")
		}},
		{v2.ResourceMetricSourceType, "resource", m.Resource != nil, func(at check.At) {
			validateResource(at, m.Resource.Name, m.Resource.Target)
		}},
		{v2.ContainerResourceMetricSourceType, "containerResource", m.ContainerResource != nil, func(at check.At) {
			validateContainerResource(at, m.ContainerResource)
		}},
	}
}

func validateMetric(at check.At, m v2.MetricSpec) {
	if m.Type == "" {
		at.Child("type").Required("must specify a metric source type")
	}
	check.OneOf(at.Child("type"), m.Type,
		v2.ContainerResourceMetricSourceType, v2.ExternalMetricSourceType, v2.ObjectMetricSourceType,
		v2.PodsMetricSourceType, v2.ResourceMetricSourceType)
	var set []source
	for _, s := range sources(m) {
		if s.set {
			set = append(set, s)
		} else if s.metricType == m.Type {
			at.Child(s.field).Required("must populate information for the given metric source")
		}
	}
	for i, s := range set {
		if i == 0 {
			s.validate(at.Child(s.field))
		}
		if len(set) > 1 && s.metricType != m.Type {
			at.Child(s.field).Forbidden("must populate the given metric source only")
		}
	}
}

func validateNamed(at check.At, metric v2.MetricIdentifier, target v2.MetricTarget, hasOtherValue bool, missing string) {
	if metric.Name == "" {
		at.Child("metric", "name").Required("must specify a metric name")
	}
	at.Child("metric", "name").Format(metric.Name, content.IsPathSegmentName)
	validateTarget(at.Child("target"), target)
	if target.AverageValue == nil && !hasOtherValue {
		at.Child("target", "averageValue").Required(missing)
	}
}

func validateResource(at check.At, name corev1.ResourceName, target v2.MetricTarget) {
	if name == "" {
		at.Child("name").Required("must specify a resource name")
	}
	at = at.Child("target")
	validateTarget(at, target)
	switch {
	case target.AverageUtilization == nil && target.AverageValue == nil:
		at.Child("averageUtilization").Required("must set either a target raw value or a target utilization")
	case target.AverageUtilization != nil && target.AverageValue != nil:
		at.Child("averageValue").Forbidden("may not set both a target raw value and a target utilization")
	}
}

func validateContainerResource(at check.At, s *v2.ContainerResourceMetricSource) {
	validateResource(at, s.Name, s.Target)
	if s.Name != "" {
		at.Child("name").ContainerResourceName(s.Name)
	}
	if s.Container == "" {
		at.Child("container").Required("must specify a container")
	} else {
		at.Child("container").DNSLabel(s.Container)
	}
}

func validateTarget(at check.At, target v2.MetricTarget) {
	if target.Type == "" {
		at.Child("type").Required("must specify a metric target type")
	}
	if !slices.Contains([]v2.MetricTargetType{v2.UtilizationMetricType, v2.ValueMetricType, v2.AverageValueMetricType}, target.Type) {
		at.Child("type").Invalid(target.Type, "must be either Utilization, Value, or AverageValue")
	}
	if target.Value != nil && target.Value.Sign() <= 0 {
		at.Child("value").Invalid(target.Value, "must be positive")
	}
	if target.AverageValue != nil && target.AverageValue.Sign() <= 0 {
		at.Child("averageValue").Invalid(target.AverageValue, "must be positive")
	}
	if utilization := ptr.Deref(target.AverageUtilization, 1); utilization < 1 {
		at.Child("averageUtilization").Invalid(utilization, "must be greater than 0")
	}
}

func validateScaling(at check.At, scaling *v2.HPAScalingRules) {
	if scaling == nil {
		return
	}
	atMost := func(at check.At, value, limit int32) {
		if value > limit {
			at.Invalid(value, fmt.Sprint("must be less than or equal to ", limit))
		}
	}
	positive := func(at check.At, value int32) {
		if value <= 0 {
			at.Invalid(value, "must be greater than zero")
		}
	}
	window := ptr.Deref(scaling.StabilizationWindowSeconds, 0)
	atMost(at.Child("stabilizationWindowSeconds"), window, maxWindowSeconds)
	if window < 0 {
		at.Child("stabilizationWindowSeconds").Invalid(window, "must be greater than or equal to zero")
	}
	policyAt := at.Child("selectPolicy")
	check.OneOfIfSet(policyAt, scaling.SelectPolicy, v2.DisabledPolicySelect, v2.MaxChangePolicySelect, v2.MinChangePolicySelect)
	if len(scaling.Policies) == 0 {
		at.Child("policies").Required("must specify at least one Policy")
	}
	for i, policy := range scaling.Policies {
		at := at.Child("policies").Index(i)
		check.OneOf(at.Child("type"), policy.Type, v2.PercentScalingPolicy, v2.PodsScalingPolicy)
		positive(at.Child("value"), policy.Value)
		positive(at.Child("periodSeconds"), policy.PeriodSeconds)
		atMost(at.Child("periodSeconds"), policy.PeriodSeconds, maxPeriodSeconds)
	}
	if scaling.Tolerance != nil {
		at.Child("tolerance").NonNegativeQuantity(*scaling.Tolerance)
	}
}
