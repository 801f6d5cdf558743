package autoscaler

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

// evaluation is one pass over one autoscaler. It changes the status of its own copy.
type evaluation struct {
	*controller
	autoscaler autoscaler
	history    *history
	now        time.Time
	scale      *autoscalingv1.Scale
	// timeMatters is set if the next evaluation may differ even though no metric or object has changed.
	timeMatters bool
}

func (e *evaluation) run(ctx context.Context) {
	status := &e.autoscaler.Status
	if e.rt.Release().Enabled("HPAGeneration") {
		status.ObservedGeneration = new(e.autoscaler.Generation)
	}
	target, err := e.readScale(ctx)
	if err != nil {
		e.events.Warning(ctx, e.autoscaler, "FailedGetScale", "%v", err)
		e.set(autoscalingv2.AbleToScale, false, "FailedGetScale", "the HPA controller was unable to get the target's current scale: %v", err)
		return
	}
	e.set(autoscalingv2.AbleToScale, true, "SucceededGetScale", "the HPA controller was able to get the target's current scale")
	current := e.scale.Spec.Replicas
	e.history.start(current, e.now)
	status.CurrentReplicas, status.CurrentMetrics = current, nil
	desired, reason, err := e.decide(ctx)
	switch {
	case err != nil:
		e.events.Warning(ctx, e.autoscaler, "FailedComputeMetricsReplicas", "%v", err)
	case desired == current || e.rescale(ctx, target, desired, reason):
		status.DesiredReplicas = desired
	}
}

// kindOf returns the kind that a reference names. As in Kubernetes, the version plays no part.
func kindOf(kinds *catalog.Catalog, ref autoscalingv2.CrossVersionObjectReference) (*catalog.Kind, error) {
	gv, err := schema.ParseGroupVersion(ref.APIVersion)
	if err != nil {
		return nil, err
	}
	for _, kind := range kinds.Resources() {
		if kind.Group == gv.Group && kind.Name == ref.Kind && !kind.Unserved {
			return kind, nil
		}
	}
	return nil, &meta.NoKindMatchError{GroupKind: gv.WithKind(ref.Kind).GroupKind()}
}

func (e *evaluation) readScale(ctx context.Context) (client.Ref, error) {
	ref := e.autoscaler.Spec.ScaleTargetRef
	kind, err := kindOf(e.client.Kinds(), ref)
	if err != nil {
		return client.Ref{}, err
	}
	target := client.Ref{Kind: kind, Namespace: e.autoscaler.Namespace, Name: ref.Name}
	if _, scalable := kind.Subresource("scale"); !scalable || !kind.Namespaced {
		return target, apierrors.NewGenericServerResponse(http.StatusNotFound, "", schema.GroupResource{}, "", "", 0, false)
	}
	// An edit that changes nothing is how a client reads a subresource.
	scale, err := e.client.Edit(ctx, target, "scale", func(catalog.Object) (bool, error) { return false, nil })
	e.scale, _ = scale.(*autoscalingv1.Scale)
	return target, err
}

// decide returns the replicas that the target should have and, if that is a change, why.
func (e *evaluation) decide(ctx context.Context) (desired int32, reason string, err error) {
	spec, current := &e.autoscaler.Spec, e.scale.Spec.Replicas
	switch minimum := ptr.Deref(spec.MinReplicas, 1); {
	case current == 0 && !e.mayWake():
		e.set(autoscalingv2.ScalingActive, false, "ScalingDisabled", "scaling is disabled since the replica count of the target is zero")
		return 0, "", nil
	case current > spec.MaxReplicas:
		return spec.MaxReplicas, "Current number of replicas above Spec.MaxReplicas", nil
	case current < minimum:
		return minimum, "Current number of replicas below Spec.MinReplicas", nil
	}
	highest, err := e.propose(ctx)
	if err != nil {
		return 0, "", err
	}
	reason = "All metrics below target"
	if highest.replicas > current {
		reason = highest.metric + " above target"
	}
	stable := e.history.stabilize(spec.Behavior, current, highest.replicas, e.now)
	limited := e.history.limit(spec, current, stable.replicas, e.now)
	e.set(autoscalingv2.AbleToScale, true, stable.reason, "%s", stable.message)
	e.set(autoscalingv2.ScalingLimited, limited.replicas != stable.replicas, limited.reason, "%s", limited.message)
	e.timeMatters = e.timeMatters || stable.replicas != highest.replicas || e.history.changedWithin(spec.Behavior, e.now)
	return limited.replicas, reason, nil
}

// mayWake reports whether a target with no replicas is still autoscaled. One that a user has scaled to zero is paused.
func (e *evaluation) mayWake() bool {
	if !e.rt.Release().Enabled("HPAScaleToZero") {
		return ptr.Deref(e.autoscaler.Spec.MinReplicas, 1) == 0
	}
	needsNoPods := func(metric autoscalingv2.MetricSpec) bool { return metric.Object != nil || metric.External != nil }
	condition := e.condition(autoscalingv2.ScaledToZero)
	return condition != nil && condition.Status == corev1.ConditionTrue && slices.ContainsFunc(e.autoscaler.Spec.Metrics, needsNoPods)
}

func (e *evaluation) rescale(ctx context.Context, target client.Ref, desired int32, reason string) (done bool) {
	_, err := e.client.Edit(ctx, target, "scale", func(live catalog.Object) (bool, error) {
		live.(*autoscalingv1.Scale).Spec.Replicas = desired
		return true, nil
	})
	if err != nil {
		e.events.Warning(ctx, e.autoscaler, "FailedRescale", "New size: %d; reason: %s; error: %v", desired, reason, err)
		e.set(autoscalingv2.AbleToScale, false, "FailedUpdateScale", "the HPA controller was unable to update the target scale: %v", err)
		return false
	}
	e.set(autoscalingv2.AbleToScale, true, "SucceededRescale", "the HPA controller was able to update the target scale to %d", desired)
	e.events.Normal(ctx, e.autoscaler, "SuccessfulRescale", "New size: %d; reason: %s", desired, reason)
	switch {
	case !e.rt.Release().Enabled("HPAScaleToZero"):
	case desired == 0:
		e.set(autoscalingv2.ScaledToZero, true, "ScaledToZero", "the HPA controller scaled the workload to zero")
	default:
		e.set(autoscalingv2.ScaledToZero, false, "NotScaledToZero", "the HPA controller did not scale the workload to zero")
	}
	if e.autoscaler.Spec.Behavior != nil {
		e.history.recordChange(desired-e.scale.Spec.Replicas, e.now)
	}
	e.autoscaler.Status.LastScaleTime, e.timeMatters = new(metav1.NewTime(e.now)), true
	return true
}

func (e *evaluation) condition(name autoscalingv2.HorizontalPodAutoscalerConditionType) *autoscalingv2.HorizontalPodAutoscalerCondition {
	conditions := e.autoscaler.Status.Conditions
	for i := range conditions {
		if conditions[i].Type == name {
			return &conditions[i]
		}
	}
	return nil
}

func (e *evaluation) set(name autoscalingv2.HorizontalPodAutoscalerConditionType, holds bool, reason, format string, args ...any) {
	status := &e.autoscaler.Status
	if e.condition(name) == nil {
		status.Conditions = append(status.Conditions, autoscalingv2.HorizontalPodAutoscalerCondition{Type: name})
	}
	condition, value := e.condition(name), corev1.ConditionFalse
	if holds {
		value = corev1.ConditionTrue
	}
	if condition.Status != value {
		condition.Status, condition.LastTransitionTime = value, metav1.NewTime(e.now)
	}
	condition.Reason, condition.Message, condition.ObservedGeneration = reason, fmt.Sprintf(format, args...), status.ObservedGeneration
}
