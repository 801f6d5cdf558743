package autoscaler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// proposal is the size that one metric asks for.
type proposal struct {
	replicas int32
	// metric describes the metric in conditions and Events.
	metric string
	status autoscalingv2.MetricStatus
}

// workload is what the metrics are about.
type workload struct {
	selector labels.Selector
	pods     []*corev1.Pod
	// wanted and actual are the replicas in the Scale's spec and status.
	wanted, actual int32
	tolerance      tolerance
}

// propose returns the highest of the metrics' proposals. While any metric fails, the others may scale up, but not down.
func (e *evaluation) propose(ctx context.Context) (highest proposal, err error) {
	w, err := e.workload(ctx)
	if err != nil {
		return highest, err
	}
	specs := e.autoscaler.Spec.Metrics
	statuses := make([]autoscalingv2.MetricStatus, len(specs))
	e.autoscaler.Status.CurrentMetrics = statuses
	var failures []failure
	for i, spec := range specs {
		p, failed := e.proposeFor(ctx, w, spec)
		if failed != nil {
			e.events.Warning(ctx, e.autoscaler, failed.reason, "%v", failed.cause)
			failures = append(failures, *failed)
			continue
		}
		statuses[i] = p.status
		if highest.replicas == 0 || p.replicas > highest.replicas {
			highest = p
		}
	}
	if len(failures) > 0 && (len(failures) == len(specs) || highest.replicas < w.wanted) {
		first := failures[0]
		e.set(autoscalingv2.ScalingActive, false, first.reason, "the HPA was unable to compute the replica count: %v", first.cause)
		return highest, fmt.Errorf("invalid metrics (%d invalid out of %d), first error is: %s: %w",
			len(failures), len(specs), first.context, first.cause)
	}
	e.set(autoscalingv2.ScalingActive, true, "ValidMetricFound",
		"the HPA was able to successfully calculate a replica count from %s", highest.metric)
	return highest, nil
}

func (e *evaluation) workload(ctx context.Context) (workload, error) {
	w := workload{wanted: e.scale.Spec.Replicas, actual: e.scale.Status.Replicas, tolerance: e.tolerance()}
	refuse := func(reason string, err error) (workload, error) {
		e.events.Warning(ctx, e.autoscaler, reason, "%v", err)
		e.set(autoscalingv2.ScalingActive, false, reason, "%v", err)
		return w, err
	}
	if e.scale.Status.Selector == "" {
		e.events.Warning(ctx, e.autoscaler, "SelectorRequired", "selector is required")
		e.set(autoscalingv2.ScalingActive, false, "InvalidSelector", "the HPA target's scale is missing a selector")
		return w, errors.New("selector is required")
	}
	var err error
	if w.selector, err = labels.Parse(e.scale.Status.Selector); err != nil {
		return refuse("InvalidSelector", fmt.Errorf("couldn't convert selector into a corresponding internal selector object: %w", err))
	}
	isAnother := func(pod *corev1.Pod) bool { return !w.selector.Matches(labels.Set(pod.Labels)) }
	w.pods = slices.DeleteFunc(e.pods.In(e.autoscaler.Namespace), isAnother)
	// An error may name a Pod and goes into the status, so every evaluation must choose the same Pod.
	slices.SortFunc(w.pods, func(a, b *corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	if claimants := e.claim(reconcile.KeyOf(e.autoscaler), w.selector, w.pods); len(claimants) > 1 {
		err = fmt.Errorf("pods by selector %s are controlled by multiple HPAs: %v", e.scale.Status.Selector, claimants)
		return refuse("AmbiguousSelector", err)
	}
	return w, nil
}

// tolerance is how far below and above 1 the ratio of usage to target may be without causing a change.
type tolerance struct{ down, up float64 }

func (t tolerance) allows(ratio float64) bool { return 1-t.down <= ratio && ratio <= 1+t.up }

func (e *evaluation) tolerance() tolerance {
	t := tolerance{0.1, 0.1}
	if b := e.autoscaler.Spec.Behavior; b != nil && e.rt.Release().Enabled("HPAConfigurableTolerance") {
		if given := b.ScaleDown.Tolerance; given != nil {
			t.down = given.AsApproximateFloat64()
		}
		if given := b.ScaleUp.Tolerance; given != nil {
			t.up = given.AsApproximateFloat64()
		}
	}
	return t
}

// failure is why a metric gives no proposal. context comes before the cause in the Event that sums up all failures.
type failure struct {
	reason, context string
	cause           error
}

// isComplete reports whether a metric has the source and the target that its type needs. One from a dump may not.
func isComplete(spec autoscalingv2.MetricSpec) bool {
	isPerPod := func(t autoscalingv2.MetricTarget) bool { return t.AverageValue != nil || t.AverageUtilization != nil }
	switch spec.Type {
	case autoscalingv2.ResourceMetricSourceType:
		return spec.Resource != nil && isPerPod(spec.Resource.Target)
	case autoscalingv2.ContainerResourceMetricSourceType:
		return spec.ContainerResource != nil && isPerPod(spec.ContainerResource.Target)
	case autoscalingv2.PodsMetricSourceType:
		return spec.Pods != nil && spec.Pods.Target.AverageValue != nil
	case autoscalingv2.ObjectMetricSourceType:
		return spec.Object != nil
	case autoscalingv2.ExternalMetricSourceType:
		return spec.External != nil && (spec.External.Target.AverageValue != nil || spec.External.Target.Value != nil)
	}
	return false
}

func (e *evaluation) proposeFor(ctx context.Context, w workload, spec autoscalingv2.MetricSpec) (p proposal, _ *failure) {
	if !isComplete(spec) {
		return p, &failure{"InvalidMetricSourceType", "invalid metric", fmt.Errorf("the metric of type %q lacks its source or target", spec.Type)}
	}
	var err error
	var where string
	status := autoscalingv2.MetricStatus{Type: spec.Type}
	switch spec.Type {
	case autoscalingv2.ResourceMetricSourceType:
		source := spec.Resource
		status.Resource = &autoscalingv2.ResourceMetricStatus{Name: source.Name}
		p, status.Resource.Current, err = e.fromResource(ctx, w, source.Name, "", source.Target)
		where = fmt.Sprintf("failed to get %s resource metric value", source.Name)
	case autoscalingv2.ContainerResourceMetricSourceType:
		source := spec.ContainerResource
		status.ContainerResource = &autoscalingv2.ContainerResourceMetricStatus{Name: source.Name, Container: source.Container}
		p, status.ContainerResource.Current, err = e.fromResource(ctx, w, source.Name, source.Container, source.Target)
		where = fmt.Sprintf("failed to get %s container metric value", source.Container)
	case autoscalingv2.PodsMetricSourceType:
		status.Pods = &autoscalingv2.PodsMetricStatus{Metric: spec.Pods.Metric}
		p, status.Pods.Current, err = e.fromPods(ctx, w, spec.Pods)
		where = "failed to get pods metric value"
	case autoscalingv2.ObjectMetricSourceType:
		source := spec.Object
		status.Object = &autoscalingv2.ObjectMetricStatus{Metric: source.Metric, DescribedObject: source.DescribedObject}
		p, status.Object.Current, err = e.fromObject(ctx, w, source)
		where = "failed to get object metric value"
		if source.Target.Type == autoscalingv2.AverageValueMetricType {
			where += fmt.Sprintf(": failed to get %s object metric", source.Metric.Name)
		}
	case autoscalingv2.ExternalMetricSourceType:
		source := spec.External
		status.External = &autoscalingv2.ExternalMetricStatus{Metric: source.Metric}
		p, status.External.Current, err = e.fromExternal(ctx, w, source)
		where = fmt.Sprintf("failed to get %[1]s external metric value: failed to get external metric %[1]s", source.Metric.Name)
		if source.Target.AverageValue != nil {
			where = fmt.Sprintf("failed to get %[1]s external metric value: failed to get %[1]s external metric", source.Metric.Name)
		}
	}
	if err != nil {
		return p, &failure{"FailedGet" + string(spec.Type) + "Metric", where, err}
	}
	p.status = status
	return p, nil
}

type valueStatus = autoscalingv2.MetricValueStatus

func milli(value int64) *resource.Quantity {
	return resource.NewMilliQuantity(value, resource.DecimalSI)
}

func (e *evaluation) fromObject(ctx context.Context, w workload, source *autoscalingv2.ObjectMetricSource) (proposal, valueStatus, error) {
	name, about, target := source.Metric.Name, source.DescribedObject, source.Target
	p := proposal{metric: about.Kind + " metric " + name}
	switch {
	case target.Type == autoscalingv2.ValueMetricType && target.Value != nil:
		target.AverageValue = nil
	case target.Type == autoscalingv2.AverageValueMetricType && target.AverageValue != nil:
		p.metric = fmt.Sprintf("external metric %s(%+v)", name, source.Metric.Selector)
	default:
		return p, valueStatus{}, errors.New("invalid object metric source: neither a value target nor an average value target was set")
	}
	usage, err := e.metrics.ofObject(ctx, e.autoscaler.Namespace, about, source.Metric)
	if err != nil {
		return p, valueStatus{}, fmt.Errorf("unable to get metric %s: %s on %s %s/%w", name, about.Kind, e.autoscaler.Namespace, about.Name, err)
	}
	return w.fromTotal(p, usage, target)
}

func (e *evaluation) fromExternal(ctx context.Context, w workload, source *autoscalingv2.ExternalMetricSource,
) (proposal, valueStatus, error) {
	metric, namespace := source.Metric, e.autoscaler.Namespace
	p := proposal{metric: fmt.Sprintf("external metric %s(%+v)", metric.Name, metric.Selector)}
	usage, err := e.metrics.external(ctx, namespace, metric)
	if err != nil {
		return p, valueStatus{}, fmt.Errorf("unable to get external metric %s/%s/%+v: %w", namespace, metric.Name, metric.Selector, err)
	}
	return w.fromTotal(p, usage, source.Target)
}

var errNoPods = errors.New("no pods returned by selector while calculating replica count")

// fromTotal completes the proposal of a metric that has one value for the whole workload.
func (w workload) fromTotal(p proposal, usage int64, target autoscalingv2.MetricTarget) (proposal, valueStatus, error) {
	if target.AverageValue != nil {
		each := float64(target.AverageValue.MilliValue())
		if p.replicas = w.actual; !w.tolerance.allows(float64(usage) / (each * float64(w.actual))) {
			p.replicas = roundUp(float64(usage) / each)
		}
		return p, valueStatus{AverageValue: milli(int64(math.Ceil(float64(usage) / float64(max(w.actual, 1)))))}, nil
	}
	switch ratio := float64(usage) / float64(target.Value.MilliValue()); {
	case w.wanted == 0:
		p.replicas = roundUp(ratio)
	case w.tolerance.allows(ratio):
		p.replicas = w.wanted
	case len(w.pods) == 0:
		return p, valueStatus{}, fmt.Errorf("unable to calculate ready pods: %w", errNoPods)
	default:
		ready := 0.0
		for _, pod := range w.pods {
			if pod.Status.Phase == corev1.PodRunning && pods.IsReady(pod) {
				ready++
			}
		}
		p.replicas = roundUp(ratio * ready)
	}
	return p, valueStatus{Value: milli(usage)}, nil
}

// roundUp returns a number of replicas, whatever a metrics server has sent.
func roundUp(replicas float64) int32 { return int32(min(max(math.Ceil(replicas), 0), math.MaxInt32)) }
