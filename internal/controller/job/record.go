package job

import (
	"context"
	"errors"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/jobs"
	"kinship.dev/kinship/internal/kube/pods"
)

// maxUncounted keeps the status small.
const maxUncounted = 500

// record writes the status. A finished Pod is first listed in uncountedTerminatedPods, then loses its finalizer, and
// only then is counted. It is therefore counted exactly once, wherever this is interrupted.
func (r *reconciliation) record(ctx context.Context) error {
	status, ready := &r.job.Status, int32(0)
	for _, pod := range r.active {
		if pods.IsReady(pod) {
			ready++
		}
	}
	status.Active, status.Ready, status.Terminating = int32(len(r.active)), &ready, new(int32(len(r.terminating)))

	held := make(sets.Set[types.UID], len(r.tracked))
	var due []*corev1.Pod
	for _, pod := range r.tracked {
		held.Insert(pod.UID)
		if r.isDue(pod) {
			due = append(due, pod)
		}
	}
	r.count(held)
	var releaseErr error
	for batch := range slices.Chunk(due, maxUncounted) {
		for _, pod := range batch {
			r.addUncounted(pod)
		}
		if err := r.write(ctx); err != nil {
			return err
		}
		if releaseErr = r.release(ctx, batch, held); releaseErr != nil {
			break
		}
	}
	// Write the interim condition (FailureTarget or SuccessCriteriaMet) before the final one, so that watchers see both.
	// Also write first if the Job never started: the API server refuses its final condition, and the counts would be
	// lost.
	if verdict := jobs.Verdict(r.job); verdict != nil && len(held)+len(r.active)+len(r.terminating) == 0 {
		if jobs.Verdict(r.stored) == nil || status.StartTime == nil {
			if err := r.write(ctx); err != nil {
				return err
			}
		}
		r.finish(*verdict)
	}
	return errors.Join(r.write(ctx), releaseErr)
}

func (r *reconciliation) isDue(pod *corev1.Pod) bool {
	tracking := jobs.Track(pod, r.job)
	if tracking == jobs.AwaitsReplacement {
		index, ok := r.indexOf(pod)
		return !ok || r.lastFailures[index] != pod
	}
	return tracking == jobs.Due
}

// addUncounted lists a Pod in uncountedTerminatedPods, before it loses its finalizer.
func (r *reconciliation) addUncounted(pod *corev1.Pod) {
	uncounted := r.job.Status.UncountedTerminatedPods
	switch {
	case r.listed.Has(pod.UID) || !r.belongs(pod):
	case pod.Status.Phase == corev1.PodSucceeded:
		if !r.isIndexed() {
			uncounted.Succeeded = append(uncounted.Succeeded, pod.UID)
		}
	case r.isIgnored(pod):
		// Pods that are stopped early count as failed if the Job fails, but not if it succeeds without them.
	case jobs.PodFailed(r.job, pod) || jobs.Condition(r.job, batchv1.JobFailureTarget) != nil:
		uncounted.Failed = append(uncounted.Failed, pod.UID)
	}
}

// release takes the finalizer off Pods that the status has recorded, and counts them.
func (r *reconciliation) release(ctx context.Context, batch []*corev1.Pod, held sets.Set[types.UID]) (lastErr error) {
	var released []*corev1.Pod
	for _, pod := range batch {
		if err := r.untrack(ctx, pod); err != nil {
			lastErr = err
			continue
		}
		held.Delete(pod.UID)
		released = append(released, pod)
	}
	r.jobState.backOff = r.jobState.backOff.after(r.job, released)
	r.count(held)
	return lastErr
}

// count moves the listed Pods that the finalizer no longer holds into the counters.
func (r *reconciliation) count(held sets.Set[types.UID]) {
	move := func(list *[]types.UID, counter *int32) {
		before := len(*list)
		*list = slices.DeleteFunc(*list, func(uid types.UID) bool { return !held.Has(uid) })
		*counter += int32(before - len(*list))
	}
	status := &r.job.Status
	move(&status.UncountedTerminatedPods.Succeeded, &status.Succeeded)
	move(&status.UncountedTerminatedPods.Failed, &status.Failed)
}

func (r *reconciliation) finish(verdict batchv1.JobCondition) {
	if verdict.Type == batchv1.JobFailureTarget {
		r.conclude(batchv1.JobFailed, verdict.Reason, verdict.Message)
		return
	}
	r.conclude(batchv1.JobComplete, verdict.Reason, verdict.Message)
	r.job.Status.CompletionTime = r.stamp()
}

// write stores the status if it has changed, and records the Events that tell of the change.
func (r *reconciliation) write(ctx context.Context) error {
	if equality.Semantic.DeepEqual(&r.job.Status, &r.stored.Status) {
		return nil
	}
	updated, err := client.UpdateStatus(ctx, r.Client, r.job)
	if err != nil {
		return fmt.Errorf("update status: %w", err)
	}
	wasSuspended := jobs.Condition(r.stored, batchv1.JobSuspended) != nil
	r.stored, r.job.ResourceVersion = updated, updated.ResourceVersion
	switch suspended := jobs.Condition(updated, batchv1.JobSuspended) != nil; {
	case suspended && !wasSuspended:
		r.Events.Normal(ctx, updated, "Suspended", "Job suspended")
	case !suspended && wasSuspended:
		r.Events.Normal(ctx, updated, "Resumed", "Job resumed")
	}
	switch ending := jobs.Ending(updated); {
	case ending == nil:
	case ending.Type == batchv1.JobFailed:
		r.Events.Warning(ctx, updated, ending.Reason, "%s", ending.Message)
	default:
		if wanted := updated.Spec.Completions; wanted != nil && updated.Status.Succeeded > *wanted {
			r.Events.Warning(ctx, updated, "TooManySucceededPods", "Too many succeeded pods running after completion count reached")
		}
		r.Events.Normal(ctx, updated, "Completed", "Job completed")
	}
	return nil
}
