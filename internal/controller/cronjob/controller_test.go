package cronjob_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship/internal/controller/shared/adopt"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

// fixture is a cluster with one CronJob, made at midnight, UTC, on the first of January.
type fixture struct {
	*clustertest.Cluster
	t *testing.T
}

// start takes the CronJob's spec and its Pods' annotations in YAML.
func start(t *testing.T, spec, script string) fixture {
	f := fixture{clustertest.Start(t), t}
	f.apply(spec, script)
	return f
}

func (f fixture) apply(spec, script string) {
	manifest := clustertest.Must(yaml.YAMLToJSON(fmt.Appendf(nil, `{apiVersion: batch/v1, kind: CronJob, metadata: {name: tick},
		spec: {%s, jobTemplate: {spec: {backoffLimit: 0,
		template: {metadata: {annotations: {%s}}, spec: {restartPolicy: Never, containers: [{name: task, image: task}]}}}}}}`, spec, script)))
	options := metav1.PatchOptions{FieldManager: "test"}
	clustertest.Must(f.BatchV1().CronJobs("default").Patch(f.t.Context(), "tick", types.ApplyPatchType, manifest, options))
	f.Settle()
}

// wantRuns checks the times of day for which the Jobs were scheduled.
func (f fixture) wantRuns(want string) {
	f.t.Helper()
	var runs []string
	for _, job := range clustertest.Must(f.BatchV1().Jobs("default").List(f.t.Context(), metav1.ListOptions{})).Items {
		run := clustertest.Must(time.Parse(time.RFC3339, job.Annotations[batchv1.CronJobScheduledTimestampAnnotation]))
		if runs = append(runs, run.Format("15:04")); job.Name != fmt.Sprint("tick-", run.Unix()/60) {
			f.t.Errorf("the run of %v is named %s", run, job.Name)
		}
	}
	if got := strings.Join(runs, " "); got != want {
		f.t.Fatalf("at %v: got runs %q, want %q", f.Clock.Now(), got, want)
	}
}

func (f fixture) wantEvent(reason string) {
	f.t.Helper()
	events := clustertest.Must(f.CoreV1().Events("default").List(f.t.Context(), metav1.ListOptions{FieldSelector: "reason=" + reason}))
	if len(events.Items) == 0 {
		f.t.Errorf("no Event has the reason %s", reason)
	}
}

const hourly = "schedule: '@hourly'"

func TestRunsOnTimeAndKeepsItsHistoryLimits(t *testing.T) {
	f := start(t, hourly, "")
	f.Advance(time.Hour - time.Second)
	f.wantRuns("")
	f.Advance(time.Second)
	f.wantRuns("01:00")
	for range 3 {
		f.Advance(time.Hour)
	}
	f.wantRuns("02:00 03:00 04:00")
	f.apply(hourly, "kinship.dev/exit-code: '1'")
	f.Advance(time.Hour)
	f.Advance(time.Hour)
	f.wantRuns("02:00 03:00 04:00 06:00")
	status := clustertest.Must(f.BatchV1().CronJobs("default").Get(t.Context(), "tick", metav1.GetOptions{})).Status
	if len(status.Active) > 0 || status.LastScheduleTime.UTC().Hour() != 6 || status.LastSuccessfulTime.UTC().Hour() != 4 {
		t.Errorf("status is %v", status)
	}
}

func TestConcurrencyPolicies(t *testing.T) {
	for policy, want := range map[string][2]string{
		"Allow": {"01:00 02:00", "01:00 02:00"}, "Forbid": {"01:00", "01:00 02:00"}, "Replace": {"02:00", "02:00"},
		"Forbid, startingDeadlineSeconds: 600": {"01:00", "01:00"},
	} {
		t.Run(policy, func(t *testing.T) {
			f := start(t, hourly+", concurrencyPolicy: "+policy, "kinship.dev/run-time: 90m")
			f.Advance(time.Hour)
			f.Advance(time.Hour)
			f.wantRuns(want[0])
			f.Advance(30 * time.Minute)
			f.wantRuns(want[1])
		})
	}
}

func TestTimeZoneFollowsSummerTime(t *testing.T) {
	f := start(t, "schedule: '30 9 1 1,7 *', timeZone: Europe/Berlin", "")
	winter, summer := time.Date(2030, time.January, 1, 8, 30, 0, 0, time.UTC), time.Date(2030, time.July, 1, 7, 30, 0, 0, time.UTC)
	for i, run := range []time.Time{winter, summer} {
		f.Advance(run.Sub(f.Clock.Now()) - time.Second)
		f.wantRuns(strings.Repeat("09:30", i))
		f.Advance(time.Second)
	}
	f.wantRuns("09:30 09:30")
}

func TestResumingStartsOnlyTheLatestMissedRun(t *testing.T) {
	f := start(t, "schedule: '* * * * *', suspend: true", "")
	f.Advance(100*365*24*time.Hour + 90*time.Second)
	f.wantRuns("")
	f.apply("schedule: '* * * * *'", "")
	f.wantRuns("00:01")
	f.wantEvent("TooManyMissedTimes")
}

func TestRunPastItsStartingDeadlineIsSkipped(t *testing.T) {
	f := start(t, hourly+", startingDeadlineSeconds: 60", "")
	f.Advance(time.Hour + 61*time.Second)
	f.wantRuns("")
	f.Advance(time.Hour - 2*time.Second)
	f.wantRuns("02:00")
}

func TestNewScheduleWaitsForItsNextTime(t *testing.T) {
	f := start(t, "schedule: '@daily'", "")
	f.Advance(90 * time.Minute)
	f.apply(hourly, "")
	f.wantRuns("")
	f.Advance(30 * time.Minute)
	f.wantRuns("02:00")
}

func TestScheduleThatNeverComesIsReported(t *testing.T) {
	start(t, "schedule: '0 0 31 2 *'", "").wantEvent("InvalidSchedule")
}

func TestHistoryKeepsTheLastOfJobsThatRanInOneSecond(t *testing.T) {
	f := start(t, hourly+", successfulJobsHistoryLimit: 1", "")
	cronJob := clustertest.Must(f.BatchV1().CronJobs("default").Get(t.Context(), "tick", metav1.GetOptions{}))
	jobs := f.BatchV1().Jobs("default")
	for _, name := range []string{"old", "new"} {
		clustertest.Must(jobs.Create(t.Context(), &batchv1.Job{Spec: cronJob.Spec.JobTemplate.Spec, ObjectMeta: metav1.ObjectMeta{
			Name: name, Finalizers: []string{"example.com/hold"}, OwnerReferences: []metav1.OwnerReference{adopt.ControllerRef(cronJob)},
		}}, metav1.CreateOptions{}))
		f.Settle()
	}
	for _, job := range clustertest.Must(jobs.List(t.Context(), metav1.ListOptions{})).Items {
		if pruned := job.DeletionTimestamp != nil; pruned != (job.Name == "old") {
			t.Errorf("Job %s: pruned is %v", job.Name, pruned)
		}
	}
}
