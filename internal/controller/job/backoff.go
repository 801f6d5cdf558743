package job

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/jobs"
	"kinship.dev/kinship/internal/kube/pods"
)

// The wait before a failed Pod is replaced doubles with each failure in a row.
const (
	firstDelay = 10 * time.Second
	maxDelay   = 10 * time.Minute
)

// backOff counts the consecutive failures since the last success.
type backOff struct {
	failures int
	last     time.Time
}

// until returns when the next Pod may be created.
func (b backOff) until() time.Time {
	if b.failures == 0 {
		return time.Time{}
	}
	return b.last.Add(min(firstDelay<<min(b.failures-1, 10), maxDelay))
}

// after returns the back-off that results from also counting the listed Pods that have ended.
func (b backOff) after(job *batchv1.Job, list []*corev1.Pod) backOff {
	var success time.Time
	for _, pod := range list {
		if pod.Status.Phase == corev1.PodSucceeded {
			b, success = backOff{}, later(success, endOf(pod))
		}
	}
	for _, pod := range list {
		if jobs.PodFailed(job, pod) && endOf(pod).After(success) {
			b = backOff{b.failures + 1, later(b.last, endOf(pod))}
		}
	}
	return b
}

// recoverBackOff rebuilds the back-off after a restart, from the counted Pods that still exist.
func recoverBackOff(job *batchv1.Job, counted []*corev1.Pod) backOff {
	b := backOff{}.after(job, counted)
	if b.failures > 0 && job.Status.Succeeded == 0 {
		b.failures = max(b.failures, int(job.Status.Failed))
	}
	return b
}

// endOf returns the best evidence of when a Pod ended.
func endOf(pod *corev1.Pod) time.Time {
	if end := endOfContainers(pod); !end.IsZero() {
		return end
	}
	ready := pods.Condition(pod, corev1.PodReady)
	if ready != nil && ready.Status == corev1.ConditionFalse && !ready.LastTransitionTime.IsZero() {
		return ready.LastTransitionTime.Time
	}
	if pod.DeletionTimestamp != nil {
		return pod.DeletionTimestamp.Add(-pods.Seconds(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)))
	}
	return pod.CreationTimestamp.Time
}

// endOfContainers returns when the last container ended, or the zero time if one has not.
func endOfContainers(pod *corev1.Pod) time.Time {
	var last time.Time
	for _, container := range containersOf(pod) {
		end := container.State.Terminated
		if end == nil || end.FinishedAt.IsZero() {
			return time.Time{}
		}
		last = later(last, end.FinishedAt.Time)
	}
	return last
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
