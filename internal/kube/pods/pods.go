// Package pods answers the questions about a Pod that several controllers ask. It does no I/O.
package pods

import (
	"maps"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Seconds converts a Pod's or a Job's number of seconds to a duration. It caps the value, so that it cannot overflow.
func Seconds[N int32 | int64](count N) time.Duration {
	return time.Duration(min(count, math.MaxInt32)) * time.Second
}

// IsFinished reports whether the Pod has succeeded or failed.
func IsFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// IsActive reports whether the Pod is neither finished nor terminating.
func IsActive(pod *corev1.Pod) bool { return !IsFinished(pod) && pod.DeletionTimestamp == nil }

// Condition returns a pointer to the Pod's condition of that type, or nil.
func Condition(pod *corev1.Pod, name corev1.PodConditionType) *corev1.PodCondition {
	for i := range pod.Status.Conditions {
		if pod.Status.Conditions[i].Type == name {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}

// SetCondition sets a condition, and reports whether that changed it. The condition's
// LastTransitionTime is used only if its status is new.
func SetCondition(pod *corev1.Pod, condition corev1.PodCondition) bool {
	existing := Condition(pod, condition.Type)
	if existing == nil {
		pod.Status.Conditions = append(pod.Status.Conditions, condition)
		return true
	}
	if existing.Status == condition.Status {
		condition.LastTransitionTime = existing.LastTransitionTime
	}
	changed := *existing != condition
	*existing = condition
	return changed
}

// IsReady reports whether the Pod's Ready condition is true.
func IsReady(pod *corev1.Pod) bool {
	ready := Condition(pod, corev1.PodReady)
	return ready != nil && ready.Status == corev1.ConditionTrue
}

// Availability reports whether the Pod has been ready for minReadySeconds. If it is ready, but not
// for long enough, at is when it will have been; otherwise at is zero.
func Availability(pod *corev1.Pod, minReadySeconds int32, now time.Time) (available bool, at time.Time) {
	if !IsReady(pod) {
		return false, time.Time{}
	}
	at = Condition(pod, corev1.PodReady).LastTransitionTime.Add(time.Duration(minReadySeconds) * time.Second)
	if minReadySeconds == 0 || !at.After(now) {
		return true, time.Time{}
	}
	return false, at
}

// FromTemplate returns the Pod that a controller creates from a template. Its name is generated from the controller's.
func FromTemplate(template *corev1.PodTemplateSpec, namespace string, controller metav1.OwnerReference) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, GenerateName: controller.Name + "-",
			Labels: maps.Clone(template.Labels), Annotations: maps.Clone(template.Annotations),
			Finalizers: slices.Clone(template.Finalizers), OwnerReferences: []metav1.OwnerReference{controller},
		},
		Spec: *template.Spec.DeepCopy(),
	}
}

// IsHalfRemoved reports whether a deleted Pod is still stored although nothing holds it. A delete with no grace period
// takes two writes, and a crash can come between them. Another delete removes the Pod.
func IsHalfRemoved(pod *corev1.Pod) bool {
	grace := pod.DeletionGracePeriodSeconds
	return grace != nil && *grace == 0 && len(pod.Finalizers) == 0
}

// RestartPolicy returns a container's own restart policy, or else its Pod's.
func RestartPolicy(pod *corev1.Pod, c *corev1.Container) corev1.RestartPolicy {
	if c.RestartPolicy != nil {
		return corev1.RestartPolicy(*c.RestartPolicy)
	}
	return pod.Spec.RestartPolicy
}

// IsSidecar reports whether an init container keeps running beside the regular ones.
func IsSidecar(c *corev1.Container) bool {
	return c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
}
