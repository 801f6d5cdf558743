package job_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kube/jobs"
)

const (
	fails    = "kinship.dev/exit-code: '1'"
	runsLong = "kinship.dev/run-time: 1000h"
	lingers  = runsLong + ", kinship.dev/shutdown-delay: 20s, " + fails
	complete = " SuccessCriteriaMet Complete"
	failed   = " FailureTarget Failed"
)

func TestBackOffDoublesUpToTenMinutes(t *testing.T) {
	for name, spec := range map[string]string{
		"for the Job":    "backoffLimit: 8",
		"for each index": "completionMode: Indexed, completions: 1, backoffLimitPerIndex: 8",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t).create(spec, fails)
			for i, seconds := range []time.Duration{10, 20, 40, 80, 160, 320, 600, 600} {
				f.Advance((seconds - 1) * time.Second)
				if got := len(f.pods()); got != i+1 {
					t.Fatalf("%d Pods just before retry %d", got, i+1)
				}
				f.Advance(time.Second)
			}
			f.want("failed=9" + failed)
		})
	}
}

func TestSuccessResetsTheBackOff(t *testing.T) {
	// A Pod that stops slowly is seen to be deleted before it can be seen to end well.
	f := newFixture(t).create("completions: 2", "kinship.dev/run-time: 1h, kinship.dev/shutdown-delay: 1s")
	failOne := func() {
		list := f.pods()
		f.deletePod(list[slices.IndexFunc(list, func(pod corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })].Name)
	}
	failOne()
	f.Advance(10 * time.Second)
	f.Advance(time.Hour)
	f.want("active=1 succeeded=1 failed=1")
	failOne()
	f.Advance(10 * time.Second)
	f.want("active=1 succeeded=1 failed=2")
}

func TestRestartsInPlaceReachTheLimit(t *testing.T) {
	f := newFixture(t).create("backoffLimit: 2, template: {spec: {restartPolicy: OnFailure}}", fails)
	f.want("active=1")
	for range 6 {
		f.Advance(10 * time.Second)
	}
	f.want("failed=1" + failed)
}

func TestDeadlineRestartsOnResumingAndFailureAwaitsThePods(t *testing.T) {
	f := newFixture(t).create("activeDeadlineSeconds: 60, parallelism: 2", lingers)
	f.Advance(10 * time.Second)
	f.patchSpec(`{"suspend":true}`)
	f.want("terminating=2 Suspended")
	f.Advance(40 * time.Second)
	f.want("Suspended")
	f.patchSpec(`{"suspend":false}`)
	f.Advance(59 * time.Second)
	f.want("active=2")
	f.Advance(time.Second)
	f.want("terminating=2 failed=2 FailureTarget")
	f.Advance(20 * time.Second)
	f.want("failed=2" + failed)
}

func TestJobResumedPastItsFirstDeadlineFailsOnlyBefore136(t *testing.T) {
	for version, want := range map[string]string{"1.35": "Suspended" + failed, "1.36": "active=1"} {
		f := newFixture(t, kinship.WithKubernetesVersion(version)).create("activeDeadlineSeconds: 60", runsLong)
		f.patchSpec(`{"suspend":true}`)
		f.Advance(time.Hour)
		f.want("Suspended")
		f.patchSpec(`{"suspend":false}`)
		f.want(want)
	}
}

func TestHugeNumbersCostNothing(t *testing.T) {
	const spec = "completionMode: Indexed, completions: 2000000000, parallelism: 2, activeDeadlineSeconds: 9000000000000000000"
	f := newFixture(t).create(spec, "kinship.dev/run-time: 1s")
	f.Advance(time.Second)
	f.want("active=2 succeeded=2")
}

func TestReplacementPolicy(t *testing.T) {
	for policy, meanwhile := range map[string]string{"TerminatingOrFailed": "active=1 terminating=1 failed=1", "Failed": "terminating=1"} {
		t.Run(policy, func(t *testing.T) {
			f := newFixture(t).create("podReplacementPolicy: "+policy, lingers)
			f.deletePod(f.pods()[0].Name)
			f.Advance(10 * time.Second)
			f.want(meanwhile)
			f.Advance(10 * time.Second)
			f.Advance(10 * time.Second)
			f.want("active=1 failed=1")
		})
	}
}

func TestSecondPodOfAnIndexIsDismissed(t *testing.T) {
	f := newFixture(t).create("completionMode: Indexed, completions: 2, parallelism: 2", runsLong)
	f.Advance(time.Second)
	first := f.pods()[0]
	twin := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "twin", Labels: first.Labels, Annotations: first.Annotations}, Spec: first.Spec}
	clustertest.Must(f.CoreV1().Pods("default").Create(t.Context(), twin, metav1.CreateOptions{}))
	f.Settle()
	f.want("active=2")
	if list := f.pods(); len(list) != 2 || list[0].Name != first.Name {
		t.Errorf("%d Pods are left, the first being %s", len(list), list[0].Name)
	}
}

func TestDeletingAJobFreesItsRunningPods(t *testing.T) {
	for policy, survivors := range map[metav1.DeletionPropagation]int{"Background": 0, "Foreground": 0, "Orphan": 3} {
		f := newFixture(t).create("parallelism: 3", runsLong)
		f.deleteJob(policy)
		if list := f.pods(); len(list) != survivors || slices.ContainsFunc(list, func(pod corev1.Pod) bool { return jobs.IsTracked(&pod) }) {
			t.Errorf("%s leaves %d Pods, or a finalizer", policy, len(list))
		}
	}
}

func TestEachPodIsListedBeforeItIsCountedAndCountsOnce(t *testing.T) {
	f := newFixture(t)
	changes := clustertest.Must(f.BatchV1().Jobs("default").Watch(t.Context(), metav1.ListOptions{}))
	defer changes.Stop()
	f.create("completions: 700, parallelism: 600", "")
	f.want("succeeded=700" + complete)
	listed := map[types.UID]bool{}
	for change := range changes.ResultChan() {
		job := change.Object.(*batchv1.Job)
		if int(job.Status.Succeeded) > len(listed) {
			t.Fatalf("%d Pods are counted, and only %d were listed before", job.Status.Succeeded, len(listed))
		}
		if jobs.Ending(job) != nil {
			break
		}
		if uncounted := job.Status.UncountedTerminatedPods; uncounted != nil {
			for _, uid := range uncounted.Succeeded {
				listed[uid] = true
			}
		}
	}
	if created := len(f.pods()); len(listed) != 700 || created != 700 {
		t.Errorf("%d Pods were listed, of %d", len(listed), created)
	}
}

// BenchmarkRun runs a Job to its end, with every controller on.
func BenchmarkRun(b *testing.B) {
	for _, size := range [][2]int{{1000, 1}, {10000, 1}, {1000, 1000}, {10000, 10000}} {
		b.Run(fmt.Sprintf("%d-by-%d", size[0], size[1]), func(b *testing.B) {
			f := newFixture(b)
			for b.Loop() {
				f.create(fmt.Sprintf("completions: %d, parallelism: %d", size[0], size[1]), "")
				f.want(fmt.Sprint("succeeded=", size[0], complete))
				b.StopTimer()
				f.deleteJob(metav1.DeletePropagationBackground)
				b.StartTimer()
			}
		})
	}
}
