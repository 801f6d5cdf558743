// Package cronjob starts Jobs on a schedule, and prunes those that have finished.
package cronjob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/adopt"
	"kinship.dev/kinship/internal/kube/jobs"
	"kinship.dev/kinship/internal/reconcile"
)

type controller struct {
	rt       *reconcile.Runtime
	client   client.Client
	events   *reconcile.Recorder
	cronJobs *reconcile.Cache[*batchv1.CronJob]
	jobs     *reconcile.Cache[*batchv1.Job]
	queue    *reconcile.Queue[reconcile.Key]
}

// Register adds the CronJob controller to a runtime.
func Register(rt *reconcile.Runtime) {
	cluster := rt.Client(client.Controller("cronjob-controller"))
	c := &controller{
		rt: rt, client: cluster, events: rt.Recorder(cluster, "cronjob-controller"),
		cronJobs: reconcile.CacheOf[*batchv1.CronJob](rt), jobs: reconcile.CacheOf[*batchv1.Job](rt),
	}
	c.queue = reconcile.NewQueue(rt, "cronjob", c.reconcile)
	c.cronJobs.OnChange(c.cronJobChanged)
	adopt.Watch(c.cronJobs, c.jobs, c.queue, nil)
}

// turn is one reconciliation of one CronJob.
type turn struct {
	*controller
	key     reconcile.Key
	cronJob *batchv1.CronJob
	status  *batchv1.CronJobStatus
}

func (c *controller) reconcile(ctx context.Context, key reconcile.Key) error {
	cronJob := c.cronJobs.Get(key)
	if cronJob == nil {
		c.queue.CancelTimer(key)
		return nil
	}
	t := &turn{c, key, cronJob, cronJob.Status.DeepCopy()}
	owned := c.jobs.ControlledBy(key.Namespace, cronJob.UID)
	slices.SortFunc(owned, byStart)
	t.observe(ctx, owned)
	var startErr error
	if cronJob.DeletionTimestamp == nil && !ptr.Deref(cronJob.Spec.Suspend, false) {
		if run, ok := t.dueRun(ctx); ok {
			startErr = t.start(ctx, run)
		}
	}
	// A Job's success must be on record before the Job is pruned.
	if err := t.writeStatus(ctx); err != nil {
		return client.IgnoreNotFound(err)
	}
	return errors.Join(startErr,
		t.prune(ctx, owned, batchv1.JobComplete, cronJob.Spec.SuccessfulJobsHistoryLimit),
		t.prune(ctx, owned, batchv1.JobFailed, cronJob.Spec.FailedJobsHistoryLimit))
}

// byStart orders the Jobs of one second by their last writes, since here several can run in that time.
func byStart(a, b *batchv1.Job) int {
	start := func(job *batchv1.Job) time.Time { return ptr.Deref(job.Status.StartTime, job.CreationTimestamp).Time }
	written := func(job *batchv1.Job) uint64 {
		if job.DeletionTimestamp != nil {
			return 0 // To be pruned must not make it the newest.
		}
		version, _ := strconv.ParseUint(job.ResourceVersion, 10, 64)
		return version
	}
	return cmp.Or(start(a).Compare(start(b)), cmp.Compare(written(a), written(b)), cmp.Compare(a.Name, b.Name))
}

// observe brings the status in line with the Jobs that exist.
func (t *turn) observe(ctx context.Context, owned []*batchv1.Job) {
	for _, job := range owned {
		if jobs.Ending(job) == nil && job.DeletionTimestamp == nil && !t.isActive(job.Name) {
			t.events.Warning(ctx, t.cronJob, "UnexpectedJob", "Saw a job that the controller did not create or forgot: %s", job.Name)
		}
		end, last := job.Status.CompletionTime, t.status.LastSuccessfulTime
		if end != nil && jobs.Condition(job, batchv1.JobComplete) != nil && (last == nil || last.Before(end)) {
			t.status.LastSuccessfulTime = end
		}
	}
	t.status.Active = slices.DeleteFunc(t.status.Active, func(ref corev1.ObjectReference) bool {
		job := t.jobAt(ref)
		if job == nil {
			t.events.Normal(ctx, t.cronJob, "MissingJob", "Active job went missing: %s", ref.Name)
			return true
		}
		ending := jobs.Ending(job)
		if ending != nil {
			t.events.Normal(ctx, t.cronJob, "SawCompletedJob", "Saw completed job: %s, condition: %s", job.Name, ending.Type)
		}
		return ending != nil
	})
}

func (t *turn) isActive(name string) bool {
	return slices.ContainsFunc(t.status.Active, func(ref corev1.ObjectReference) bool { return ref.Name == name })
}

func (t *turn) jobAt(ref corev1.ObjectReference) *batchv1.Job {
	if job := t.jobs.Get(reconcile.Key{Namespace: t.key.Namespace, Name: ref.Name}); job != nil && job.UID == ref.UID {
		return job
	}
	return nil
}

// start creates the Job of one run, as far as the concurrency policy allows.
func (t *turn) start(ctx context.Context, run time.Time) error {
	job, policy := t.jobFor(run), t.cronJob.Spec.ConcurrencyPolicy
	if t.isActive(job.Name) {
		return nil
	}
	if policy == batchv1.ForbidConcurrent && len(t.status.Active) > 0 {
		t.events.Normal(ctx, t.cronJob, "JobAlreadyActive", "Not starting job because prior execution is running and concurrency policy is Forbid")
		return nil
	}
	for policy == batchv1.ReplaceConcurrent && len(t.status.Active) > 0 {
		if running := t.jobAt(t.status.Active[0]); running != nil {
			if err := t.delete(ctx, running); err != nil {
				return err
			}
		}
		t.status.Active = t.status.Active[1:]
	}
	created, err := client.Create(ctx, t.client, job)
	switch {
	case err == nil:
		t.events.Normal(ctx, t.cronJob, "SuccessfulCreate", "Created job %s", created.Name)
	case client.IsNamespaceClosed(err):
		return nil
	case apierrors.IsAlreadyExists(err):
		// An earlier turn may have created the Job and failed to say so. Another's Job is left alone.
		if created = t.jobs.Get(reconcile.KeyOf(job)); created == nil || !metav1.IsControlledBy(created, t.cronJob) {
			return nil
		}
	default:
		t.events.Warning(ctx, t.cronJob, "FailedCreate", "Error creating job: %v", err)
		return fmt.Errorf("create Job %s: %w", job.Name, err)
	}
	t.status.Active = append(t.status.Active, reconcile.Involved(created))
	t.status.LastScheduleTime = &metav1.Time{Time: run}
	return nil
}

// jobFor names the Job after its minute, so that no run can start twice.
func (t *turn) jobFor(run time.Time) *batchv1.Job {
	template := t.cronJob.Spec.JobTemplate.DeepCopy()
	job := &batchv1.Job{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: t.key.Namespace, Name: fmt.Sprintf("%s-%d", t.key.Name, run.Unix()/60),
		Labels: template.Labels, Annotations: template.Annotations,
		OwnerReferences: []metav1.OwnerReference{adopt.ControllerRef(t.cronJob)},
	}}
	metav1.SetMetaDataAnnotation(&job.ObjectMeta, batchv1.CronJobScheduledTimestampAnnotation, run.Format(time.RFC3339))
	return job
}

// prune deletes all but the newest of the Jobs that ended in one way.
func (t *turn) prune(ctx context.Context, oldestFirst []*batchv1.Job, ending batchv1.JobConditionType, limit *int32) error {
	if limit == nil {
		return nil
	}
	ended := slices.DeleteFunc(slices.Clone(oldestFirst), func(job *batchv1.Job) bool { return jobs.Condition(job, ending) == nil })
	var errs []error
	for _, job := range ended[:max(0, len(ended)-int(*limit))] {
		if kept := jobs.KeptUntil(job, t.rt.Clock()); kept.After(t.rt.Clock().Now()) {
			t.queue.AddAt(t.key, kept)
		} else if job.DeletionTimestamp == nil {
			errs = append(errs, t.delete(ctx, job))
		}
	}
	return errors.Join(errs...)
}

func (t *turn) delete(ctx context.Context, job *batchv1.Job) error {
	if err := client.Delete(ctx, t.client, job, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}); err != nil {
		t.events.Warning(ctx, t.cronJob, "FailedDelete", "Deleted job: %v", err)
		return fmt.Errorf("delete Job %s: %w", job.Name, err)
	}
	t.events.Normal(ctx, t.cronJob, "SuccessfulDelete", "Deleted job %s", job.Name)
	return nil
}

// writeStatus does not mind a change to the spec meanwhile, lest a Job that has started go unrecorded.
func (t *turn) writeStatus(ctx context.Context) error {
	if equality.Semantic.DeepEqual(t.status, &t.cronJob.Status) {
		return nil
	}
	_, err := client.EditStatus(ctx, t.client, t.cronJob, func(live *batchv1.CronJob) bool {
		t.status.DeepCopyInto(&live.Status)
		return true
	})
	if err != nil {
		return fmt.Errorf("update status: %w", err)
	}
	return nil
}
