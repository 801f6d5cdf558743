package batch

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // Time zones must not depend on the host's files.

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/cell"
	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

const (
	// maxCronJobName leaves room for the suffix of a Job's name, which must fit in a 63-character label.
	maxCronJobName    = 52
	maxZonePartLength = 14
)

func cronJobRules(rel release.Release) *rules.Bound {
	template := func(cj *batchv1.CronJob) *corev1.PodTemplateSpec { return &cj.Spec.JobTemplate.Spec.Template }
	return rules.For[*batchv1.CronJob]{
		AnyFinalizersOnStatus: true,
		AnyPrefixOnUpdate:     true,
		Default:               func(cj *batchv1.CronJob) { defaultCronJob(rel, cj) },
		Gated: rules.Gated(rel, func(gates *rules.Gates, cj *batchv1.CronJob) {
			dropGated(gates, &cj.Spec.JobTemplate.Spec)
		}),
		Validate: check.ObjectIn(rel, validateCronJob),
		ValidateCreate: check.ObjectIn(rel, func(at check.At, cj *batchv1.CronJob) {
			if len(cj.Name) > maxCronJobName {
				at.Child("metadata", "name").Invalid(cj.Name, fmt.Sprintf("must be no more than %d characters", maxCronJobName))
			}
		}),
		Warn:    podspec.WarnController("spec.jobTemplate.spec.template", template),
		Changed: rules.SpecChanged[*batchv1.CronJob],
		Columns: podspec.WideColumns(template, func(cj *batchv1.CronJob) *metav1.LabelSelector { return cj.Spec.JobTemplate.Spec.Selector },
			rules.NameColumn[*batchv1.CronJob](),
			rules.Text("Schedule", "When Jobs start.", func(cj *batchv1.CronJob) string { return cj.Spec.Schedule }),
			rules.Text("Timezone", "The schedule's time zone.", func(cj *batchv1.CronJob) string {
				return cell.Optional(cj.Spec.TimeZone, cell.None)
			}),
			rules.Text("Suspend", "Whether new Jobs are held back.", func(cj *batchv1.CronJob) string {
				if *cj.Spec.Suspend {
					return "True"
				}
				return "False"
			}).Typed("boolean"),
			rules.Number("Active", "How many Jobs are running.", func(cj *batchv1.CronJob) int64 { return int64(len(cj.Status.Active)) }),
			rules.Timed("Last Schedule", "The time since a Job was last due.", func(cj *batchv1.CronJob, now time.Time) string {
				if cj.Status.LastScheduleTime == nil {
					return cell.None
				}
				return rules.Since(cj.Status.LastScheduleTime.Time, now)
			}),
			rules.AgeColumn[*batchv1.CronJob](),
		),
	}.Bind()
}

func defaultCronJob(rel release.Release, cj *batchv1.CronJob) {
	defaultJobSpec(rel, &cj.Spec.JobTemplate.Spec)
	podspec.Fill(&cj.Spec.ConcurrencyPolicy, batchv1.AllowConcurrent)
	podspec.FillPointer(&cj.Spec.Suspend, false)
	podspec.FillPointer(&cj.Spec.SuccessfulJobsHistoryLimit, 3)
	podspec.FillPointer(&cj.Spec.FailedJobsHistoryLimit, 1)
}

func validateCronJob(at check.At, cj *batchv1.CronJob) {
	at, spec := at.Child("spec"), &cj.Spec
	if at.Child("schedule").Present(spec.Schedule) {
		validateSchedule(at.Child("schedule"), spec.Schedule)
	}
	if spec.TimeZone != nil {
		validateTimeZone(at.Child("timeZone"), *spec.TimeZone)
	}
	check.NonNegativeIfSet(at.Child("startingDeadlineSeconds"), spec.StartingDeadlineSeconds)
	check.NonNegativeIfSet(at.Child("successfulJobsHistoryLimit"), spec.SuccessfulJobsHistoryLimit)
	check.NonNegativeIfSet(at.Child("failedJobsHistoryLimit"), spec.FailedJobsHistoryLimit)
	policyAt := at.Child("concurrencyPolicy")
	check.OneOf(policyAt, spec.ConcurrencyPolicy, batchv1.AllowConcurrent, batchv1.ForbidConcurrent, batchv1.ReplaceConcurrent)

	at, job := at.Child("jobTemplate", "spec"), &spec.JobTemplate.Spec
	validateJobSpec(at, job)
	if job.Selector != nil {
		at.Child("selector").Invalid(job.Selector, "`selector` will be auto-generated")
	}
	if ptr.Deref(job.ManualSelector, false) {
		check.Unsupported(at.Child("manualSelector"), true, "nil", "false")
	}
}

func validateSchedule(at check.At, schedule string) {
	namesZone := strings.Contains(schedule, "TZ")
	// The cron parser panics if the time zone is not followed by a space.
	if !namesZone || strings.Contains(schedule, " ") {
		if _, err := cron.ParseStandard(schedule); err != nil {
			at.Invalid(schedule, err.Error())
		}
	}
	if namesZone {
		at.Invalid(schedule, "cannot use TZ or CRON_TZ in schedule, use timeZone field instead")
	}
}

func validateTimeZone(at check.At, zone string) {
	if zone == "" {
		at.Invalid(zone, "timeZone must be nil or non-empty string")
		return
	}
	for part := range strings.SplitSeq(zone, "/") {
		if strings.Trim(part, ".") == "" || part[0] == '-' || len(part) > maxZonePartLength {
			at.Invalid(zone, "unknown time zone "+zone)
			return
		}
	}
	if strings.EqualFold(zone, "Local") {
		at.Invalid(zone, "timeZone must be an explicit time zone as defined in https://www.iana.org/time-zones")
	}
	if _, err := time.LoadLocation(zone); err != nil {
		at.Invalid(zone, err.Error())
	}
}
