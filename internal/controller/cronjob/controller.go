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
	"kinship.dev/kinship/internal/controller/shared/youngjobs"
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
	young    *youngjobs.Keeper
}

// Register adds the CronJob controller to a runtime.
func Register(rt *reconcile.Runtime) {
	cluster := rt.Client(client.Controller("cronjob-controller"))
	c := &controller{
		rt: rt, client: cluster, events: rt.Recorder(cluster, "cronjob-controller"),
		cronJobs: reconcile.CacheOf[*batchv1.CronJob](rt), jobs: reconcile.CacheOf[*batchv1.Job](rt),
	}
	c.queue, c.young = reconcile.NewQueue(rt, "cronjob", c.reconcile), youngjobs.New(rt)
	c.cronJobs.OnChange(c.cronJobChanged)
	adopt.Watch(c.cronJobs, c.jobs, c.queue, nil)
}

// reconciliation holds the state of one reconcile of one CronJob.
type reconciliation struct {
	*controller
	key     reconcile.Key
	cronJob *batchv1.CronJob
	// status is being computed, and stored is the last that was read or written.
	status, stored *batchv1.CronJobStatus
}

func (c *controller) reconcile(ctx context.Context, key reconcile.Key) error {
	cronJob := c.cronJobs.Get(key)
	if cronJob == nil {
		c.queue.CancelTimer(key)
		return nil
	}
	r := &reconciliation{c, key, cronJob, cronJob.Status.DeepCopy(), &cronJob.Status}
	owned := c.jobs.ControlledBy(key.Namespace, cronJob.UID)
	slices.SortFunc(owned, byStart)
	ended := r.observe(ctx, owned)
	excess := slices.Concat(
		beyondLimit(owned, batchv1.JobComplete, cronJob.Spec.SuccessfulJobsHistoryLimit),
		beyondLimit(owned, batchv1.JobFailed, cronJob.Spec.FailedJobsHistoryLimit))
	// A Job's success must be on record before the Job is pruned.
	if err := r.writeStatus(ctx); err != nil {
		return client.IgnoreNotFound(err)
	}
	err := r.prune(ctx, excess)
	for _, job := range ended {
		// Kubernetes prunes first, and says nothing more of a Job that it has pruned.
		if err != nil || !slices.Contains(excess, job) {
			r.events.Normal(ctx, cronJob, "SawCompletedJob", "Saw completed job: %s, condition: %s", job.Name, jobs.Ending(job).Type)
		}
	}
	if cronJob.DeletionTimestamp == nil && !ptr.Deref(cronJob.Spec.Suspend, false) {
		if run, ok := r.dueRun(ctx); ok {
			err = errors.Join(err, r.start(ctx, run))
		}
	}
	return errors.Join(err, client.IgnoreNotFound(r.writeStatus(ctx)))
}

// byStart orders Jobs by start time. Several can run within one second here, so resourceVersion breaks ties.
func byStart(a, b *batchv1.Job) int {
	start := func(job *batchv1.Job) time.Time { return ptr.Deref(job.Status.StartTime, job.CreationTimestamp).Time }
	written := func(job *batchv1.Job) uint64 {
		if job.DeletionTimestamp != nil {
			return 0 // The write that prunes a Job must not make it the newest.
		}
		version, _ := strconv.ParseUint(job.ResourceVersion, 10, 64)
		return version
	}
	return cmp.Or(start(a).Compare(start(b)), cmp.Compare(written(a), written(b)), cmp.Compare(a.Name, b.Name))
}

// observe brings the status in line with the Jobs that exist, and returns the active ones that have ended.
func (r *reconciliation) observe(ctx context.Context, owned []*batchv1.Job) (ended []*batchv1.Job) {
	for _, job := range owned {
		if jobs.Ending(job) == nil && job.DeletionTimestamp == nil && !r.isActive(job.Name) {
			r.events.Warning(ctx, r.cronJob, "UnexpectedJob", "Saw a job that the controller did not create or forgot: %s", job.Name)
		}
		end, last := job.Status.CompletionTime, r.status.LastSuccessfulTime
		if end != nil && jobs.Condition(job, batchv1.JobComplete) != nil && (last == nil || last.Before(end)) {
			r.status.LastSuccessfulTime = end
		}
	}
	r.status.Active = slices.DeleteFunc(r.status.Active, func(ref corev1.ObjectReference) bool {
		job := r.jobAt(ref)
		if job == nil {
			r.events.Normal(ctx, r.cronJob, "MissingJob", "Active job went missing: %s", ref.Name)
			return true
		}
		ending := jobs.Ending(job)
		if ending != nil {
			ended = append(ended, job)
		}
		return ending != nil
	})
	return ended
}

func (r *reconciliation) isActive(name string) bool {
	return slices.ContainsFunc(r.status.Active, func(ref corev1.ObjectReference) bool { return ref.Name == name })
}

func (r *reconciliation) jobAt(ref corev1.ObjectReference) *batchv1.Job {
	if job := r.jobs.Get(reconcile.Key{Namespace: r.key.Namespace, Name: ref.Name}); job != nil && job.UID == ref.UID {
		return job
	}
	return nil
}

// start creates the Job of one run, as far as the concurrency policy allows.
func (r *reconciliation) start(ctx context.Context, run time.Time) error {
	job, policy := r.jobFor(run), r.cronJob.Spec.ConcurrencyPolicy
	if r.isActive(job.Name) {
		return nil
	}
	if policy == batchv1.ForbidConcurrent && len(r.status.Active) > 0 {
		r.events.Normal(ctx, r.cronJob, "JobAlreadyActive",
			"Not starting job because prior execution is running and concurrency policy is Forbid")
		return nil
	}
	for policy == batchv1.ReplaceConcurrent && len(r.status.Active) > 0 {
		if running := r.jobAt(r.status.Active[0]); running != nil {
			if err := r.delete(ctx, running); err != nil {
				return err
			}
		}
		r.status.Active = r.status.Active[1:]
	}
	created, err := client.Create(ctx, r.client, job)
	switch {
	case err == nil:
		r.events.Normal(ctx, r.cronJob, "SuccessfulCreate", "Created job %s", created.Name)
	case client.IsNamespaceClosed(err):
		return nil
	case apierrors.IsAlreadyExists(err):
		// An earlier reconcile may have created the Job and failed to update the status. Another owner's Job is left alone.
		created = r.jobs.Get(reconcile.KeyOf(job))
		if created == nil || !metav1.IsControlledBy(created, r.cronJob) {
			return nil
		}
	default:
		r.events.Warning(ctx, r.cronJob, "FailedCreate", "Error creating job: %v", err)
		return fmt.Errorf("create Job %s: %w", job.Name, err)
	}
	r.status.Active = append(r.status.Active, reconcile.Involved(created))
	r.status.LastScheduleTime = &metav1.Time{Time: run}
	return nil
}

// jobFor names the Job after its minute, so that no run can start twice.
func (r *reconciliation) jobFor(run time.Time) *batchv1.Job {
	template := r.cronJob.Spec.JobTemplate.DeepCopy()
	job := &batchv1.Job{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: r.key.Namespace, Name: fmt.Sprintf("%s-%d", r.key.Name, run.Unix()/60),
		Labels: template.Labels, Annotations: template.Annotations,
		OwnerReferences: []metav1.OwnerReference{adopt.ControllerRef(r.cronJob)},
	}}
	metav1.SetMetaDataAnnotation(&job.ObjectMeta, batchv1.CronJobScheduledTimestampAnnotation, run.Format(time.RFC3339))
	return job
}

// beyondLimit returns the oldest of the Jobs that ended with the given condition, as many as exceed a history limit.
func beyondLimit(oldestFirst []*batchv1.Job, ending batchv1.JobConditionType, limit *int32) []*batchv1.Job {
	if limit == nil {
		return nil
	}
	ended := slices.DeleteFunc(slices.Clone(oldestFirst), func(job *batchv1.Job) bool { return jobs.Condition(job, ending) == nil })
	return ended[:max(0, len(ended)-int(*limit))]
}

func (r *reconciliation) prune(ctx context.Context, excess []*batchv1.Job) error {
	var errs []error
	for _, job := range excess {
		if job.DeletionTimestamp == nil && !r.young.Keeps(job, r.queue, r.key) {
			errs = append(errs, r.delete(ctx, job))
		}
	}
	return errors.Join(errs...)
}

func (r *reconciliation) delete(ctx context.Context, job *batchv1.Job) error {
	if err := client.Delete(ctx, r.client, job, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}); err != nil {
		r.events.Warning(ctx, r.cronJob, "FailedDelete", "Deleted job: %v", err)
		return fmt.Errorf("delete Job %s: %w", job.Name, err)
	}
	r.events.Normal(ctx, r.cronJob, "SuccessfulDelete", "Deleted job %s", job.Name)
	return nil
}

// writeStatus ignores concurrent changes to the spec, so that a Job that has started is always recorded.
func (r *reconciliation) writeStatus(ctx context.Context) error {
	if equality.Semantic.DeepEqual(r.status, r.stored) {
		return nil
	}
	_, err := client.EditStatus(ctx, r.client, r.cronJob, func(live *batchv1.CronJob) bool {
		r.status.DeepCopyInto(&live.Status)
		return true
	})
	if err != nil {
		return fmt.Errorf("update status: %w", err)
	}
	r.stored = r.status.DeepCopy()
	return nil
}
