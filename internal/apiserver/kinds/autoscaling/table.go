package autoscaling

import (
	"fmt"
	"strings"

	v2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/cell"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
)

func columns() []rules.Column[autoscaler] {
	return []rules.Column[autoscaler]{
		rules.NameColumn[autoscaler](),
		rules.Text("Reference", "What it scales.", func(a autoscaler) string {
			return a.Spec.ScaleTargetRef.Kind + "/" + a.Spec.ScaleTargetRef.Name
		}),
		rules.Text("Targets", "Each metric's value and target.", targets),
		rules.Text("MinPods", "The fewest replicas.", func(a autoscaler) string { return cell.Optional(a.Spec.MinReplicas, cell.Unset) }),
		rules.Number("MaxPods", "The most replicas.", func(a autoscaler) int64 { return int64(a.Spec.MaxReplicas) }).Typed("string"),
		rules.Number("Replicas", "The replicas last seen.", func(a autoscaler) int64 { return int64(a.Status.CurrentReplicas) }).Typed("string"),
		rules.AgeColumn[autoscaler](),
	}
}

func targets(a autoscaler) string {
	const shown = 2
	var texts []string
	for i, metric := range a.Spec.Metrics {
		if i == shown {
			return fmt.Sprintf("%s + %d more...", strings.Join(texts, ", "), len(a.Spec.Metrics)-shown)
		}
		var status v2.MetricStatus
		if i < len(a.Status.CurrentMetrics) {
			status = a.Status.CurrentMetrics[i]
		}
		texts = append(texts, metricText(metric, status))
	}
	return strings.Join(texts, ", ")
}

func metricText(m v2.MetricSpec, status v2.MetricStatus) string {
	switch {
	case m.Object != nil:
		return valueText(ptr.Deref(status.Object, v2.ObjectMetricStatus{}).Current, m.Object.Target)
	case m.External != nil:
		return valueText(ptr.Deref(status.External, v2.ExternalMetricStatus{}).Current, m.External.Target)
	case m.Pods != nil:
		return ratio(ptr.Deref(status.Pods, v2.PodsMetricStatus{}).Current.AverageValue, m.Pods.Target.AverageValue)
	case m.Resource != nil:
		return resourceText(m.Resource.Name, ptr.Deref(status.Resource, v2.ResourceMetricStatus{}).Current, m.Resource.Target)
	case m.ContainerResource != nil:
		current := ptr.Deref(status.ContainerResource, v2.ContainerResourceMetricStatus{}).Current
		return resourceText(m.ContainerResource.Name, current, m.ContainerResource.Target)
	}
	return "<unknown type>"
}

func valueText(current v2.MetricValueStatus, target v2.MetricTarget) string {
	if target.AverageValue != nil {
		return ratio(current.AverageValue, target.AverageValue) + " (avg)"
	}
	return ratio(current.Value, target.Value)
}

func resourceText(name corev1.ResourceName, current v2.MetricValueStatus, target v2.MetricTarget) string {
	if target.AverageValue != nil {
		return string(name) + ": " + ratio(current.AverageValue, target.AverageValue)
	}
	used := cell.Unknown
	if current.AverageUtilization != nil {
		used = fmt.Sprint(*current.AverageUtilization, "%")
	}
	return fmt.Sprintf("%s: %s/%d%%", name, used, ptr.Deref(target.AverageUtilization, 0))
}

func ratio(current, target *resource.Quantity) string {
	if current == nil {
		return cell.Unknown + "/" + target.String()
	}
	return current.String() + "/" + target.String()
}
