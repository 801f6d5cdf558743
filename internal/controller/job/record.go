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

// record writes the status. A Pod that has ended is listed in it, then loses its finalizer, and only
// then is counted, so that it counts once wherever this is interrupted.
func (t *turn) record(ctx context.Context) error {
	status, ready := &t.job.Status, int32(0)
	for _, pod := range t.active {
		if pods.IsReady(pod) {
			ready++
		}
	}
	status.Active, status.Ready, status.Terminating = int32(len(t.active)), &ready, new(int32(len(t.terminating)))

	held := make(sets.Set[types.UID], len(t.tracked))
	var due []*corev1.Pod
	for _, pod := range t.tracked {
		held.Insert(pod.UID)
		if t.isDue(pod) {
			due = append(due, pod)
		}
	}
	t.count(held)
	var refusals error
	for batch := range slices.Chunk(due, maxUncounted) {
		for _, pod := range batch {
			t.list(pod)
		}
		if err := t.write(ctx); err != nil {
			return err
		}
		if refusals = t.release(ctx, batch, held); refusals != nil {
			break
		}
	}
	// The verdict is stored before the final condition, so that those who watch see both steps. So are the
	// counts of a Job that has never started, whose final condition the API server refuses.
	if verdict := jobs.Verdict(t.job); verdict != nil && len(held)+len(t.active)+len(t.terminating) == 0 {
		if jobs.Verdict(t.stored) == nil || status.StartTime == nil {
			if err := t.write(ctx); err != nil {
				return err
			}
		}
		t.finish(*verdict)
	}
	return errors.Join(t.write(ctx), refusals)
}

func (t *turn) isDue(pod *corev1.Pod) bool {
	tracking := jobs.Track(pod, t.job)
	if tracking == jobs.AwaitsReplacement {
		index, ok := t.indexOf(pod)
		return !ok || t.lastFailures[index] != pod
	}
	return tracking == jobs.Due
}

// list notes the outcome of a Pod that is about to lose its finalizer.
func (t *turn) list(pod *corev1.Pod) {
	uncounted := t.job.Status.UncountedTerminatedPods
	switch {
	case t.listed.Has(pod.UID) || !t.belongs(pod):
	case pod.Status.Phase == corev1.PodSucceeded:
		if !t.isIndexed() {
			uncounted.Succeeded = append(uncounted.Succeeded, pod.UID)
		}
	case t.isExcused(pod):
	// Pods that are cut short fail with their Job, but not when it succeeds without them.
	case jobs.PodFailed(t.job, pod) || jobs.Condition(t.job, batchv1.JobFailureTarget) != nil:
		uncounted.Failed = append(uncounted.Failed, pod.UID)
	}
}

// release takes the finalizer off Pods that the status has recorded, and counts them.
func (t *turn) release(ctx context.Context, batch []*corev1.Pod, held sets.Set[types.UID]) (refusal error) {
	var released []*corev1.Pod
	for _, pod := range batch {
		if err := t.untrack(ctx, pod); err != nil {
			refusal = err
			continue
		}
		held.Delete(pod.UID)
		released = append(released, pod)
	}
	t.memory.backOff = t.memory.backOff.after(t.job, released)
	t.count(held)
	return refusal
}

// count moves the listed Pods that the finalizer no longer holds into the counters.
func (t *turn) count(held sets.Set[types.UID]) {
	move := func(list *[]types.UID, counter *int32) {
		before := len(*list)
		*list = slices.DeleteFunc(*list, func(uid types.UID) bool { return !held.Has(uid) })
		*counter += int32(before - len(*list))
	}
	status := &t.job.Status
	move(&status.UncountedTerminatedPods.Succeeded, &status.Succeeded)
	move(&status.UncountedTerminatedPods.Failed, &status.Failed)
}

func (t *turn) finish(verdict batchv1.JobCondition) {
	if verdict.Type == batchv1.JobFailureTarget {
		t.conclude(batchv1.JobFailed, verdict.Reason, verdict.Message)
		return
	}
	t.conclude(batchv1.JobComplete, verdict.Reason, verdict.Message)
	t.job.Status.CompletionTime = t.stamp()
}

// write stores the status if it has changed, and records the Events that tell of the change.
func (t *turn) write(ctx context.Context) error {
	if equality.Semantic.DeepEqual(&t.job.Status, &t.stored.Status) {
		return nil
	}
	updated, err := client.UpdateStatus(ctx, t.Client, t.job)
	if err != nil {
		return fmt.Errorf("update status: %w", err)
	}
	wasSuspended := jobs.Condition(t.stored, batchv1.JobSuspended) != nil
	t.stored, t.job.ResourceVersion = updated, updated.ResourceVersion
	switch suspended := jobs.Condition(updated, batchv1.JobSuspended) != nil; {
	case suspended && !wasSuspended:
		t.Events.Normal(ctx, updated, "Suspended", "Job suspended")
	case !suspended && wasSuspended:
		t.Events.Normal(ctx, updated, "Resumed", "Job resumed")
	}
	switch ending := jobs.Ending(updated); {
	case ending == nil:
	case ending.Type == batchv1.JobFailed:
		t.Events.Warning(ctx, updated, ending.Reason, "%s", ending.Message)
	default:
		if wanted := updated.Spec.Completions; wanted != nil && updated.Status.Succeeded > *wanted {
			t.Events.Warning(ctx, updated, "TooManySucceededPods", "Too many succeeded pods running after completion count reached")
		}
		t.Events.Normal(ctx, updated, "Completed", "Job completed")
	}
	return nil
}
