// Package jobs holds the Job rules that the controllers and the analysis commands share: whether a Job
// has finished, and when its Pods lose their tracking finalizer. It does no I/O.
package jobs

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// Condition returns the Job's first condition that is true and has one of the types, or nil.
func Condition(job *batchv1.Job, types ...batchv1.JobConditionType) *batchv1.JobCondition {
	for i := range job.Status.Conditions {
		for _, name := range types {
			if condition := &job.Status.Conditions[i]; condition.Type == name && condition.Status == corev1.ConditionTrue {
				return condition
			}
		}
	}
	return nil
}

// Ending returns the Complete or Failed condition of a Job that has finished, else nil.
func Ending(job *batchv1.Job) *batchv1.JobCondition {
	return Condition(job, batchv1.JobComplete, batchv1.JobFailed)
}

// Verdict returns the SuccessCriteriaMet or FailureTarget condition, or nil. It says how the Job will end once its Pods have stopped.
func Verdict(job *batchv1.Job) *batchv1.JobCondition {
	return Condition(job, batchv1.JobSuccessCriteriaMet, batchv1.JobFailureTarget)
}

// IsManagedElsewhere reports whether spec.managedBy names a controller other than the built-in one.
func IsManagedElsewhere(job *batchv1.Job) bool {
	return ptr.Deref(job.Spec.ManagedBy, batchv1.JobControllerName) != batchv1.JobControllerName
}

// AwaitsTermination reports whether the Job waits for a deleted Pod to stop before replacing it.
func AwaitsTermination(job *batchv1.Job) bool {
	return job.Spec.PodFailurePolicy != nil || ptr.Deref(job.Spec.PodReplacementPolicy, "") == batchv1.Failed
}

// PodFailed reports whether the Job counts one of its Pods as failed.
func PodFailed(job *batchv1.Job, pod *corev1.Pod) bool {
	deletedEarly := pod.DeletionTimestamp != nil && pod.Status.Phase != corev1.PodSucceeded
	return pod.Status.Phase == corev1.PodFailed || deletedEarly && !AwaitsTermination(job)
}

// DefaultBackoffLimit is the default of spec.backoffLimit.
const DefaultBackoffLimit = 6
