package batch

import (
	"cmp"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/jobs"
)

func hasCondition(job *batchv1.Job, kind batchv1.JobConditionType) bool {
	return jobs.Condition(job, kind) != nil
}

func validateJobStatus(at check.At, job, old *batchv1.Job) {
	at = at.Child("status")
	validateCounts(at, job, old)
	validateConditions(at.Child("conditions"), job, old)
	validateTimes(at, job, old)
	if job.Status.CompletedIndexes != old.Status.CompletedIndexes || !ptr.Equal(job.Status.FailedIndexes, old.Status.FailedIndexes) {
		validateFinishedIndexes(at, job)
	}
	uncounted := ptr.Deref(job.Status.UncountedTerminatedPods, batchv1.UncountedTerminatedPods{})
	var seen check.Seen[types.UID]
	validateUIDs := func(list check.At, uids []types.UID) {
		for i, uid := range uids {
			if uid == "" {
				list.Index(i).Invalid(uid, "must not be empty")
			} else {
				seen.Unique(list.Index(i), uid)
			}
		}
	}
	validateUIDs(at.Child("uncountedTerminatedPods", "succeeded"), uncounted.Succeeded)
	validateUIDs(at.Child("uncountedTerminatedPods", "failed"), uncounted.Failed)
	if hasCondition(job, batchv1.JobComplete) || hasCondition(job, batchv1.JobFailed) {
		validateFinished(at, job, len(uncounted.Succeeded)+len(uncounted.Failed))
	}
}

func validateCounts(at check.At, job, old *batchv1.Job) {
	status := &job.Status
	check.NonNegative(at.Child("active"), status.Active)
	check.NonNegative(at.Child("succeeded"), status.Succeeded)
	check.NonNegative(at.Child("failed"), status.Failed)
	check.NonNegativeIfSet(at.Child("ready"), status.Ready)
	check.NonNegativeIfSet(at.Child("terminating"), status.Terminating)
	if status.Ready != nil && *status.Ready > status.Active {
		at.Child("ready").Invalid(*status.Ready, "cannot set more ready pods than active")
	}
	if status.Failed < old.Status.Failed {
		at.Child("failed").Invalid(status.Failed, "cannot decrease the failed counter")
	}
	// Scaling an indexed Job down discards the indexes beyond the new count, so succeeded may decrease.
	elastic := isIndexed(&job.Spec) && ptr.Equal(job.Spec.Completions, job.Spec.Parallelism)
	if status.Succeeded < old.Status.Succeeded && !elastic {
		at.Child("succeeded").Invalid(status.Succeeded, "cannot decrease the succeeded counter")
	}
}

func validateConditions(at check.At, job, old *batchv1.Job) {
	refuseIf := func(broken bool, detail string) {
		if broken {
			at.Invalid(field.OmitValueType{}, detail)
		}
	}
	complete, failed := hasCondition(job, batchv1.JobComplete), hasCondition(job, batchv1.JobFailed)
	succeeding, failing := hasCondition(job, batchv1.JobSuccessCriteriaMet), hasCondition(job, batchv1.JobFailureTarget)
	refuseIf(complete && failed, "cannot set Complete=True and Failed=true conditions")
	refuseIf(complete && failing, "cannot set Complete=True and FailureTarget=true conditions")
	refuseIf(failed && !failing, "cannot set Failed=True condition without the FailureTarget=true condition")
	refuseIf(complete && !succeeding, "cannot set Complete=True condition without the SuccessCriteriaMet=true condition")
	refuseIf(succeeding && failed, "cannot set SuccessCriteriaMet=True and Failed=true conditions")
	refuseIf(succeeding && failing, "cannot set SuccessCriteriaMet=True and FailureTarget=true conditions")
	refuseIf(complete && !succeeding && job.Spec.SuccessPolicy != nil,
		"cannot set Complete=True for Job with SuccessPolicy unless the Job has SuccessCriteriaMet=True")
	refuseIf(!succeeding && hasCondition(old, batchv1.JobSuccessCriteriaMet), "cannot disable the SuccessCriteriaMet=True condition")
	for _, kind := range [...]batchv1.JobConditionType{batchv1.JobFailed, batchv1.JobComplete, batchv1.JobFailureTarget} {
		if hasCondition(old, kind) && !hasCondition(job, kind) {
			refuseIf(true, fmt.Sprintf("cannot disable the terminal %s=True condition", kind))
		}
	}
}

func validateTimes(at check.At, job, old *batchv1.Job) {
	start, end, completion := job.Status.StartTime, job.Status.CompletionTime, at.Child("completionTime")
	switch complete := hasCondition(job, batchv1.JobComplete); {
	case complete && end == nil:
		completion.Required("completionTime is required for Complete jobs")
	case !complete && end != nil:
		completion.Invalid(end, "cannot set completionTime when there is no Complete=True condition")
	}
	if end.Before(start) {
		completion.Invalid(end, "must be equal to or after `startTime`")
	}
	if was := old.Status.CompletionTime; was != nil && end != nil && end.Unix() != was.Unix() {
		completion.Invalid(end, "field is immutable")
	}
	resuming := hasCondition(old, batchv1.JobSuspended) && !hasCondition(job, batchv1.JobSuspended)
	if was := old.Status.StartTime; was != nil && (start == nil || start.Unix() != was.Unix()) && !*job.Spec.Suspend && !resuming {
		if at.Release().AtLeast(36) {
			at.Child("startTime").Invalid(start, "field is immutable for unsuspended job once set")
		} else {
			at.Child("startTime").Required("startTime cannot be removed for unsuspended job")
		}
	}
}

func validateFinished(at check.At, job *batchv1.Job, uncounted int) {
	status := &job.Status
	if status.Active > 0 {
		at.Child("active").Invalid(status.Active, "active>0 is invalid for finished job")
	}
	if ptr.Deref(status.Terminating, 0) > 0 {
		at.Child("terminating").Invalid(*status.Terminating, "terminating>0 is invalid for finished job")
	}
	neverStarts := *job.Spec.Suspend && ptr.Deref(job.Spec.Completions, 1) == 0
	if status.StartTime == nil && !neverStarts {
		at.Child("startTime").Required("startTime is required for finished job")
	}
	if uncounted > 0 {
		at.Child("uncountedTerminatedPods").Invalid(status.UncountedTerminatedPods, "must be empty for finished job")
	}
}

func validateFinishedIndexes(at check.At, job *batchv1.Job) {
	completed, failed := job.Status.CompletedIndexes, job.Status.FailedIndexes
	if completed != "" && !isIndexed(&job.Spec) {
		at.Child("completedIndexes").Invalid(completed, "cannot set non-empty completedIndexes when non-indexed completion mode")
	}
	if failed != nil && job.Spec.BackoffLimitPerIndex == nil {
		at.Child("failedIndexes").Invalid(*failed, "cannot set non-null failedIndexes when backoffLimitPerIndex is null")
	}
	if job.Spec.Completions == nil {
		return
	}
	completedSpans := validateIndexes(at, "completedIndexes", completed, *job.Spec.Completions)
	if failed == nil || job.Spec.BackoffLimitPerIndex == nil {
		return
	}
	if index, shared := firstShared(completedSpans, validateIndexes(at, "failedIndexes", *failed, *job.Spec.Completions)); shared {
		at.Child("failedIndexes").Invalid(*failed, fmt.Sprintf("failedIndexes and completedIndexes overlap at index: %d", index))
	}
}

func jobColumns() []rules.Column[*batchv1.Job] {
	return podspec.WideColumns(jobTemplate, func(job *batchv1.Job) *metav1.LabelSelector { return job.Spec.Selector },
		rules.NameColumn[*batchv1.Job](),
		rules.Text("Status", "How far the Job has come.", describeJob),
		rules.Text("Completions", "How many of the Pods that must succeed have done so.", func(job *batchv1.Job) string {
			if job.Spec.Completions == nil && *job.Spec.Parallelism > 1 {
				return fmt.Sprintf("%d/1 of %d", job.Status.Succeeded, *job.Spec.Parallelism)
			}
			return fmt.Sprintf("%d/%d", job.Status.Succeeded, ptr.Deref(job.Spec.Completions, 1))
		}),
		rules.Timed("Duration", "How long the Job has run.", func(job *batchv1.Job, now time.Time) string {
			if job.Status.StartTime == nil {
				return ""
			}
			return duration.HumanDuration(ptr.Deref(job.Status.CompletionTime, metav1.NewTime(now)).Sub(job.Status.StartTime.Time))
		}),
		rules.AgeColumn[*batchv1.Job](),
	)
}

func describeJob(job *batchv1.Job) string {
	first := func(kinds ...batchv1.JobConditionType) string {
		for _, kind := range kinds {
			if hasCondition(job, kind) {
				return string(kind)
			}
		}
		return ""
	}
	if end := first(batchv1.JobComplete, batchv1.JobFailed); end != "" {
		return end
	}
	if job.DeletionTimestamp != nil {
		return "Terminating"
	}
	return cmp.Or(first(batchv1.JobSuspended, batchv1.JobFailureTarget, batchv1.JobSuccessCriteriaMet), "Running")
}
