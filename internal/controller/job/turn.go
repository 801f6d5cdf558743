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

// turn is one reconciliation of one Job.
type turn struct {
	*controller
	memory *memory
	now    time.Time
	// stored is the Job as the cluster has it, and job a copy with the status that it is to get.
	stored, job *batchv1.Job

	// tracked holds the Pods that have the finalizer.
	tracked, active, terminating []*corev1.Pod
	// listed holds the Pods that the status lists as ended, but has yet to count.
	listed sets.Set[types.UID]
	// succeeded and failed are what the counts will be, once all Pods that have ended are in them.
	succeeded, failed int
	indexed
}

func (c *controller) newTurn(stored *batchv1.Job, open []*corev1.Pod, memory *memory) *turn {
	job := *stored
	job.Status = *stored.Status.DeepCopy()
	if job.Status.UncountedTerminatedPods == nil {
		job.Status.UncountedTerminatedPods = &batchv1.UncountedTerminatedPods{}
	}
	uncounted := job.Status.UncountedTerminatedPods
	t := &turn{
		controller: c, memory: memory, now: c.rt.Clock().Now(), stored: stored, job: &job,
		listed:    sets.New(uncounted.Succeeded...).Insert(uncounted.Failed...),
		succeeded: int(job.Status.Succeeded) + len(uncounted.Succeeded),
		failed:    int(job.Status.Failed) + len(uncounted.Failed),
	}
	for _, pod := range open {
		t.file(pod)
	}
	if t.isIndexed() {
		t.tallyIndexes()
	}
	return t
}

func (t *turn) file(pod *corev1.Pod) {
	if pods.IsActive(pod) {
		t.active = append(t.active, pod)
	} else if !pods.IsFinished(pod) {
		t.terminating = append(t.terminating, pod)
	}
	if !jobs.IsTracked(pod) {
		return
	}
	t.tracked = append(t.tracked, pod)
	switch {
	case t.listed.Has(pod.UID) || !t.belongs(pod):
	case pod.Status.Phase == corev1.PodSucceeded:
		t.succeeded++
	case jobs.PodFailed(t.job, pod) && !t.isExcused(pod):
		t.failed++
	}
}

func (t *turn) run(ctx context.Context) error {
	if t.job.Status.StartTime == nil && !t.isSuspended() {
		t.job.Status.StartTime = t.stamp()
	}
	// A Pod that cannot be created or deleted must not keep the others from being counted.
	podErr := t.steer(ctx)
	return errors.Join(t.record(ctx), podErr)
}

// steer creates and deletes Pods, and sets the conditions that are not final.
func (t *turn) steer(ctx context.Context) error {
	if jobs.Verdict(t.job) == nil {
		t.judge()
	}
	if jobs.Verdict(t.job) != nil {
		return t.stop(ctx, t.active)
	}
	var err error
	live := t.job.DeletionTimestamp == nil
	if live {
		err = t.scale(ctx)
	}
	if len(t.active) == 0 && t.succeeded >= int(ptr.Deref(t.job.Spec.Completions, 1)) {
		t.conclude(batchv1.JobSuccessCriteriaMet, batchv1.JobReasonCompletionsReached, "Reached expected number of succeeded pods")
		return err
	}
	if live {
		t.noteSuspension()
	}
	if deadline, ok := t.deadline(); ok {
		t.wakeAt(deadline)
	}
	return err
}

func (t *turn) noteSuspension() {
	was := jobs.Condition(t.job, batchv1.JobSuspended) != nil
	switch {
	case t.isSuspended() && !was:
		t.setCondition(batchv1.JobSuspended, corev1.ConditionTrue, "JobSuspended", "Job suspended")
	case !t.isSuspended() && was:
		t.setCondition(batchv1.JobSuspended, corev1.ConditionFalse, "JobResumed", "Job resumed")
		t.job.Status.StartTime = t.stamp()
	}
}

func (t *turn) conclude(name batchv1.JobConditionType, reason, message string) {
	t.setCondition(name, corev1.ConditionTrue, reason, message)
}

func (t *turn) setCondition(name batchv1.JobConditionType, status corev1.ConditionStatus, reason, message string) {
	condition := batchv1.JobCondition{
		Type: name, Status: status, Reason: reason, Message: message, LastProbeTime: *t.stamp(), LastTransitionTime: *t.stamp(),
	}
	conditions := &t.job.Status.Conditions
	if i := slices.IndexFunc(*conditions, func(c batchv1.JobCondition) bool { return c.Type == name }); i >= 0 {
		(*conditions)[i] = condition
	} else {
		*conditions = append(*conditions, condition)
	}
}

func (t *turn) isSuspended() bool { return ptr.Deref(t.job.Spec.Suspend, false) }

// stamp returns the time as it will be stored.
func (t *turn) stamp() *metav1.Time { return new(metav1.NewTime(t.now.Truncate(time.Second))) }

func (t *turn) wakeAt(when time.Time) { t.queue.AddAt(reconcile.KeyOf(t.job), when) }
