package autoscaler

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"kinship.dev/kinship/internal/kube/pods"
)

const (
	// cpuWarmUp is how long after a Pod's start its CPU usage counts only if it was measured while the Pod was ready.
	cpuWarmUp = 5 * time.Minute
	// readinessDelay is how long after its start a Pod may turn unready and still be taken never to have been ready.
	readinessDelay = 30 * time.Second
)

// reading is one Pod's value of a metric, in thousandths, as measured over a window that ends at a time.
type reading struct {
	value  int64
	at     time.Time
	window time.Duration
}

// census sorts a workload's Pods by whether their readings count.
type census struct {
	// values has the readings that count, by the Pod's name. It may have Pods that the workload does not.
	values           map[string]int64
	ready            int
	unready, missing []string
}

func (e *evaluation) takeCensus(w workload, readings map[string]reading, name corev1.ResourceName) (census, error) {
	c := census{values: make(map[string]int64, len(readings))}
	if len(w.pods) == 0 {
		return c, errNoPods
	}
	for pod, r := range readings {
		c.values[pod] = r.value
	}
	for _, pod := range w.pods {
		switch r, measured := readings[pod.Name]; {
		case pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodFailed:
			delete(c.values, pod.Name)
		case pod.Status.Phase == corev1.PodPending || measured && name == corev1.ResourceCPU && e.isWarmingUp(pod, r):
			c.unready = append(c.unready, pod.Name)
			delete(c.values, pod.Name)
		case !measured:
			c.missing = append(c.missing, pod.Name)
		default:
			c.ready++
		}
	}
	if len(c.values) == 0 {
		return c, errors.New("did not receive metrics for targeted pods (pods might be unready)")
	}
	return c, nil
}

func (e *evaluation) isWarmingUp(pod *corev1.Pod, r reading) bool {
	ready, started := pods.Condition(pod, corev1.PodReady), pod.Status.StartTime
	if ready == nil || started == nil {
		return true
	}
	unready := ready.Status == corev1.ConditionFalse
	if e.now.Before(started.Add(cpuWarmUp)) {
		e.timeMatters = true
		return unready || r.at.Before(ready.LastTransitionTime.Add(r.window))
	}
	return unready && ready.LastTransitionTime.Time.Before(started.Add(readinessDelay))
}

// size returns the replicas that bring the ratio of usage to target to 1. Where Pods have no usable reading, it assumes the
// values that make the change smallest: nothing when scaling up, and what full gives when scaling down.
func (c census) size(w workload, ratioOf func(values map[string]int64) float64, full func(pod string) int64) int32 {
	ratio := ratioOf(c.values)
	if len(c.missing) == 0 && (ratio <= 1 || len(c.unready) == 0) {
		if w.tolerance.allows(ratio) {
			return w.wanted
		}
		return roundUp(ratio * float64(c.ready))
	}
	if ratio > 1 {
		for _, pod := range slices.Concat(c.missing, c.unready) {
			c.values[pod] = 0
		}
	} else if ratio < 1 {
		for _, pod := range c.missing {
			c.values[pod] = full(pod)
		}
	}
	cautious := ratioOf(c.values)
	replicas := roundUp(cautious * float64(len(c.values)))
	switch {
	case w.tolerance.allows(cautious) || (ratio < 1) != (cautious < 1):
		return w.wanted
	case cautious < 1:
		return min(replicas, w.wanted)
	}
	return max(replicas, w.wanted)
}

func average(values map[string]int64) int64 {
	var total int64
	for _, value := range values {
		total += value
	}
	return total / int64(len(values))
}

// fromAverage completes the proposal of a metric whose target is a value for each Pod.
func (e *evaluation) fromAverage(p proposal, w workload, readings map[string]reading, name corev1.ResourceName, target int64,
) (proposal, valueStatus, error) {
	c, err := e.takeCensus(w, readings, name)
	if err != nil {
		return p, valueStatus{}, err
	}
	status := valueStatus{AverageValue: milli(average(c.values))}
	p.replicas = c.size(w,
		func(values map[string]int64) float64 { return float64(average(values)) / float64(target) }, func(string) int64 { return target })
	return p, status, nil
}

func (e *evaluation) fromPods(ctx context.Context, w workload, source *autoscalingv2.PodsMetricSource) (proposal, valueStatus, error) {
	p := proposal{metric: "pods metric " + source.Metric.Name}
	readings, err := e.metrics.ofPods(ctx, e.autoscaler.Namespace, w.selector, source.Metric)
	if err != nil {
		return p, valueStatus{}, fmt.Errorf("unable to get metric %s: %w", source.Metric.Name, err)
	}
	return e.fromAverage(p, w, readings, "", source.Target.AverageValue.MilliValue())
}

// fromResource proposes from the usage of a resource by one container of each Pod or, if container is empty, by all.
func (e *evaluation) fromResource(ctx context.Context, w workload, name corev1.ResourceName, container string,
	target autoscalingv2.MetricTarget,
) (p proposal, status valueStatus, err error) {
	p.metric = string(name) + " resource"
	measure := "usage"
	if target.AverageValue == nil {
		p.metric, measure = p.metric+" utilization (percentage of request)", "utilization"
		if container != "" {
			p.metric = string(name) + " container resource utilization (percentage of request)"
		}
	}
	readings, err := e.metrics.ofResource(ctx, e.autoscaler.Namespace, w.selector, name, container)
	switch {
	case err != nil:
		err = fmt.Errorf("unable to get metrics for resource %s: %w", name, err)
	case target.AverageValue != nil:
		p, status, err = e.fromAverage(p, w, readings, name, target.AverageValue.MilliValue())
	default:
		p.replicas, status, err = e.fromUtilization(w, readings, name, container, int64(*target.AverageUtilization))
	}
	if err != nil {
		err = fmt.Errorf("failed to get %s %s: %w", name, measure, err)
	}
	return p, status, err
}

func (e *evaluation) fromUtilization(w workload, readings map[string]reading, name corev1.ResourceName, container string, target int64,
) (replicas int32, status valueStatus, err error) {
	c, err := e.takeCensus(w, readings, name)
	if err != nil {
		return 0, status, err
	}
	requests := make(map[string]int64, len(w.pods))
	for _, pod := range w.pods {
		if requests[pod.Name], err = requestOf(pod, name, container); err != nil {
			return 0, status, err
		}
	}
	// Only Pods with requests, which are the workload's, count here.
	totals := func(values map[string]int64) (used, requested, count int64) {
		for pod, value := range values {
			if request, known := requests[pod]; known {
				used, requested, count = used+value, requested+request, count+1
			}
		}
		return used, requested, count
	}
	used, requested, count := totals(c.values)
	if requested == 0 {
		return 0, status, errors.New("no metrics returned matched known pods")
	}
	status = valueStatus{AverageUtilization: new(int32(used * 100 / requested)), AverageValue: milli(used / count)}
	ratioOf := func(values map[string]int64) float64 {
		used, requested, _ := totals(values)
		percent := used * 100 / requested
		return float64(percent) / float64(target)
	}
	return c.size(w, ratioOf, func(pod string) int64 { return requests[pod] * max(target, 100) / 100 }), status, nil
}

// requestOf returns what a Pod, or one of its containers, requests of a resource, in thousandths.
func requestOf(pod *corev1.Pod, name corev1.ResourceName, container string) (total int64, err error) {
	if container == "" && resourcehelper.IsPodLevelRequestsSet(pod) {
		request, set := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})[name]
		if !set {
			return 0, fmt.Errorf("missing pod-level request for %s in Pod %s", name, pod.Name)
		}
		return request.MilliValue(), nil
	}
	for i, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		runs := i < len(pod.Spec.Containers) || pods.IsSidecar(&c)
		if !runs || container != "" && c.Name != container {
			continue
		}
		request, set := c.Resources.Requests[name]
		if !set {
			return 0, fmt.Errorf("missing request for %s in container %s of Pod %s", name, c.Name, pod.Name)
		}
		total += request.MilliValue()
	}
	return total, nil
}
