package job

import (
	"context"
	"errors"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/jobs"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// reconciliation holds the state of one reconcile of one Job.
type reconciliation struct {
	*controller
	jobState *jobState
	now      time.Time
	// stored is the Job as the cluster has it. job is a copy whose status is being computed.
	stored, job *batchv1.Job

	// tracked holds the Pods that have the finalizer.
	tracked, active, terminating []*corev1.Pod
	// listed holds the Pods that the status lists as ended, but has yet to count.
	listed sets.Set[types.UID]
	// succeeded and failed are what the counts will be, once all Pods that have ended are in them.
	succeeded, failed int
	indexed
}

func (c *controller) newReconciliation(stored *batchv1.Job, open []*corev1.Pod, jobState *jobState) *reconciliation {
	job := *stored
	job.Status = *stored.Status.DeepCopy()
	if job.Status.UncountedTerminatedPods == nil {
		job.Status.UncountedTerminatedPods = &batchv1.UncountedTerminatedPods{}
	}
	uncounted := job.Status.UncountedTerminatedPods
	r := &reconciliation{
		controller: c, jobState: jobState, now: c.rt.Clock().Now(), stored: stored, job: &job,
		listed:    sets.New(uncounted.Succeeded...).Insert(uncounted.Failed...),
		succeeded: int(job.Status.Succeeded) + len(uncounted.Succeeded),
		failed:    int(job.Status.Failed) + len(uncounted.Failed),
	}
	for _, pod := range open {
		r.classify(pod)
	}
	if r.isIndexed() {
		r.tallyIndexes()
	}
	return r
}

func (r *reconciliation) classify(pod *corev1.Pod) {
	if pods.IsActive(pod) {
		r.active = append(r.active, pod)
	} else if !pods.IsFinished(pod) {
		r.terminating = append(r.terminating, pod)
	}
	if !jobs.IsTracked(pod) {
		return
	}
	r.tracked = append(r.tracked, pod)
	switch {
	case r.listed.Has(pod.UID) || !r.belongs(pod):
	case pod.Status.Phase == corev1.PodSucceeded:
		r.succeeded++
	case jobs.PodFailed(r.job, pod) && !r.isIgnored(pod):
		r.failed++
	}
}

func (r *reconciliation) run(ctx context.Context) error {
	if r.job.Status.StartTime == nil && !r.isSuspended() {
		r.job.Status.StartTime = r.stamp()
	}
	// A Pod that cannot be created or deleted must not keep the others from being counted.
	podErr := r.managePods(ctx)
	return errors.Join(r.record(ctx), podErr)
}

// managePods creates and deletes Pods, and sets the conditions that are not final.
func (r *reconciliation) managePods(ctx context.Context) error {
	if jobs.Verdict(r.job) == nil {
		r.checkTermination()
	}
	if jobs.Verdict(r.job) != nil {
		return r.stop(ctx, r.active)
	}
	var err error
	live := r.job.DeletionTimestamp == nil
	if live {
		err = r.scale(ctx)
	}
	if len(r.active) == 0 && r.succeeded >= int(ptr.Deref(r.job.Spec.Completions, 1)) {
		r.conclude(batchv1.JobSuccessCriteriaMet, batchv1.JobReasonCompletionsReached, "Reached expected number of succeeded pods")
		return err
	}
	if live {
		r.noteSuspension()
	}
	if deadline, ok := r.deadline(); ok {
		r.requeueAt(deadline)
	}
	return err
}

func (r *reconciliation) noteSuspension() {
	was := jobs.Condition(r.job, batchv1.JobSuspended) != nil
	switch {
	case r.isSuspended() && !was:
		r.setCondition(batchv1.JobSuspended, corev1.ConditionTrue, "JobSuspended", "Job suspended")
		if r.rt.Release().Enabled("MutableSchedulingDirectivesForSuspendedJobs") {
			r.job.Status.StartTime = nil
		}
	case !r.isSuspended() && was:
		r.setCondition(batchv1.JobSuspended, corev1.ConditionFalse, "JobResumed", "Job resumed")
		r.job.Status.StartTime = r.stamp()
	}
}

func (r *reconciliation) conclude(name batchv1.JobConditionType, reason, message string) {
	r.setCondition(name, corev1.ConditionTrue, reason, message)
}

func (r *reconciliation) setCondition(name batchv1.JobConditionType, status corev1.ConditionStatus, reason, message string) {
	condition := batchv1.JobCondition{
		Type: name, Status: status, Reason: reason, Message: message, LastProbeTime: *r.stamp(), LastTransitionTime: *r.stamp(),
	}
	conditions := &r.job.Status.Conditions
	if i := slices.IndexFunc(*conditions, func(c batchv1.JobCondition) bool { return c.Type == name }); i >= 0 {
		(*conditions)[i] = condition
	} else {
		*conditions = append(*conditions, condition)
	}
}

func (r *reconciliation) isSuspended() bool { return ptr.Deref(r.job.Spec.Suspend, false) }

// stamp returns the time as it will be stored.
func (r *reconciliation) stamp() *metav1.Time {
	return new(metav1.NewTime(r.now.Truncate(time.Second)))
}

func (r *reconciliation) requeueAt(when time.Time) { r.queue.AddAt(reconcile.KeyOf(r.job), when) }
