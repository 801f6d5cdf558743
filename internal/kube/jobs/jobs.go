// Package jobs answers the questions about a Job that both controllers and the analysis of a cluster
// ask: whether it has finished, and when its Pods lose their tracking finalizer. It does no I/O.
package jobs

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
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

// Verdict returns the condition that says how a Job will end once its Pods have stopped, or nil.
func Verdict(job *batchv1.Job) *batchv1.JobCondition {
	return Condition(job, batchv1.JobSuccessCriteriaMet, batchv1.JobFailureTarget)
}

// IsManagedElsewhere reports whether the Job names another controller than the built-in one.
func IsManagedElsewhere(job *batchv1.Job) bool {
	return ptr.Deref(job.Spec.ManagedBy, batchv1.JobControllerName) != batchv1.JobControllerName
}

// AwaitsTermination reports whether the Job replaces a deleted Pod only once that has stopped.
func AwaitsTermination(job *batchv1.Job) bool {
	return job.Spec.PodFailurePolicy != nil || ptr.Deref(job.Spec.PodReplacementPolicy, "") == batchv1.Failed
}

// PodFailed reports whether the Job takes one of its Pods for failed.
func PodFailed(job *batchv1.Job, pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed ||
		pod.DeletionTimestamp != nil && pod.Status.Phase != corev1.PodSucceeded && !AwaitsTermination(job)
}

// DefaultBackoffLimit is how often a Job retries, unless it says.
const DefaultBackoffLimit = 6

// shortestLife counts from a stored time, which has lost up to a second.
const shortestLife = 2 * time.Second

// KeptUntil returns the time before which a finished Job is not cleaned up. Helm and `kubectl wait` start
// to watch a Job after they have created it, and fail if it has gone by then, as a real one never has. A
// test's clock might never reach that time, so it gets none.
func KeptUntil(job *batchv1.Job, c clock.PassiveClock) time.Time {
	switch c.(type) {
	case clock.RealClock, interface{ KeepsRealPace() }:
		return job.CreationTimestamp.Add(shortestLife)
	}
	return time.Time{}
}
