package jobs

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Tracking is what the Job controller does about a Pod's tracking finalizer.
type Tracking int

const (
	// Foreign Pods keep the finalizer: their controller is not a Job, or is a Job that is managed elsewhere.
	Foreign Tracking = iota
	// Running Pods keep it until they or their Job finish.
	Running
	// AwaitsReplacement is for a failed Pod of a Job that sets backoffLimitPerIndex. The Pod carries the failure
	// count of its index, so it keeps the finalizer until the index has a newer Pod or has finished.
	AwaitsReplacement
	// Due Pods lose it once their Job's status has recorded them.
	Due
	// Abandoned Pods lose it at once: they have no controller, or their Job has finished or gone.
	Abandoned
)

// IsTracked reports whether the Pod has the tracking finalizer.
func IsTracked(pod *corev1.Pod) bool {
	return slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer)
}

// ControllerOf returns the Pod's controller reference if that names a Job, else nil.
func ControllerOf(pod *corev1.Pod) *metav1.OwnerReference {
	if ref := metav1.GetControllerOfNoCopy(pod); ref != nil && ref.Kind == "Job" && ref.APIVersion == "batch/v1" {
		return ref
	}
	return nil
}

// Track decides what happens to a Pod's tracking finalizer. job is the Job that ControllerOf names,
// or nil if that Job is known not to exist.
func Track(pod *corev1.Pod, job *batchv1.Job) Tracking {
	ref := ControllerOf(pod)
	switch {
	case ref == nil && metav1.GetControllerOfNoCopy(pod) != nil:
		return Foreign
	case ref == nil || job == nil || job.UID != ref.UID:
		return Abandoned
	case IsManagedElsewhere(job):
		return Foreign
	case Ending(job) != nil:
		return Abandoned
	case job.DeletionTimestamp != nil || Verdict(job) != nil || pod.Status.Phase == corev1.PodSucceeded:
		return Due
	case !PodFailed(job, pod):
		return Running
	case job.Spec.BackoffLimitPerIndex != nil:
		return AwaitsReplacement
	}
	return Due
}
