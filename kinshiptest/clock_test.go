package kinshiptest_test

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"

	"kinship.dev/kinship"
	"kinship.dev/kinship/kinshiptest"
)

func TestTimestampsFollowTheWallClockAndEachAdvance(t *testing.T) {
	f := start(t)
	for ahead := time.Duration(0); ahead < 3*time.Hour; ahead += time.Hour {
		before := time.Now().Add(ahead).Truncate(time.Second)
		name := f.configMap(withFinalizer(named(ahead.String()))).Name
		_ = f.CoreV1().ConfigMaps("default").Delete(ctx, name, metav1.DeleteOptions{})
		got := must(f.CoreV1().ConfigMaps("default").Get(ctx, name, metav1.GetOptions{}))
		for _, stamp := range []time.Time{got.CreationTimestamp.Time, got.DeletionTimestamp.Time, f.Clock().Now()} {
			if stamp.Before(before) || stamp.After(time.Now().Add(ahead)) {
				t.Errorf("%v ahead of %v, a timestamp is %v", ahead, time.Now(), stamp)
			}
		}
		f.Advance(t, time.Hour)
	}
}

func TestAdvanceFiresTimersThatAreSetOnTheWay(t *testing.T) {
	frozen := clocktesting.NewFakeClock(time.Date(2030, time.January, 1, 0, 1, 0, 0, time.UTC))
	for name, options := range map[string][]kinship.Option{"running": nil, "frozen": {kinship.WithClock(frozen)}} {
		f := start(t, kinshiptest.WithOptions(options...))
		// Start far from any run, so that the wall clock cannot add one.
		f.Advance(t, f.Clock().Now().Truncate(time.Hour).Add(61*time.Minute).Sub(f.Clock().Now()))
		must(f.BatchV1().CronJobs("default").Create(ctx, &batchv1.CronJob{ObjectMeta: named("tick"), Spec: batchv1.CronJobSpec{
			Schedule: "*/5 * * * *", SuccessfulJobsHistoryLimit: new(int32(100)),
			JobTemplate: batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Template: template("tick", corev1.RestartPolicyNever)}},
		}}, metav1.CreateOptions{}))
		f.Advance(t, time.Hour)
		if pods := f.pods("tick"); len(pods) != 12 {
			t.Errorf("on the %s clock, an hour gave %d runs", name, len(pods))
		}
	}
}

func TestAdvanceRefusesAClockThatItCannotMove(t *testing.T) {
	wantFailure(t, func(t testing.TB) {
		start(t, kinshiptest.WithOptions(kinship.WithClock(clock.RealClock{}))).Advance(t, time.Second)
	}, "has no method Step")
}

func TestClockTimers(t *testing.T) {
	f := start(t)
	c := f.Clock()
	c.Sleep(time.Millisecond)
	due, later, stopped, reset := c.After(time.Hour), c.NewTimer(3*time.Hour), c.NewTimer(time.Hour), c.NewTimer(5*time.Hour)
	if !stopped.Stop() || !reset.Reset(time.Hour) {
		t.Error("a waiting timer was not active")
	}
	began := c.Now()
	f.Advance(t, 2*time.Hour)
	if fired := <-due; fired.Sub(began) < 59*time.Minute || c.Since(began) < 2*time.Hour {
		t.Errorf("from %v, it fired at %v", began, fired)
	}
	<-reset.C()
	if len(stopped.C()) > 0 || len(later.C()) > 0 || reset.Stop() || !later.Stop() {
		t.Error("the wrong timers fired")
	}
}
