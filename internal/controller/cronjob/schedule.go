package cronjob

import (
	"context"
	"strings"
	"time"
	_ "time/tzdata" // A CronJob's time zone must not depend on what the host has installed.

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// manyMissed is the number of missed runs past which Kubernetes warns.
const manyMissed = 100

// dueRun returns the latest scheduled time that has not been started, if any, and requeues the CronJob for the next.
// Earlier missed runs are skipped.
func (r *reconciliation) dueRun(ctx context.Context) (time.Time, bool) {
	spec, now := &r.cronJob.Spec, r.rt.Clock().Now()
	schedule, since, err := scheduleOf(r.cronJob)
	if err != nil {
		r.events.Warning(ctx, r.cronJob, "UnparseableSchedule", "unparseable schedule: %q : %s", spec.Schedule, err)
		return time.Time{}, false
	}
	run := latest(schedule, since, now)
	if next := schedule.Next(run); next.IsZero() {
		// This is Kubernetes' message for a date that never occurs.
		r.events.Warning(ctx, r.cronJob, "InvalidSchedule",
			"invalid schedule: %s : time difference between two schedules is less than 1 second", spec.Schedule)
	} else {
		r.queue.AddAt(r.key, next)
	}
	if deadline := spec.StartingDeadlineSeconds; deadline != nil {
		if oldest := now.Add(-pods.Seconds(*deadline)); oldest.After(since) {
			since = oldest.In(since.Location())
		}
	}
	if !run.After(since) {
		return time.Time{}, false
	}
	if missedMany(schedule, since, now) {
		r.events.Warning(ctx, r.cronJob, "TooManyMissedTimes",
			"too many missed start times. Set or decrease .spec.startingDeadlineSeconds or check clock skew")
	}
	return run, true
}

// scheduleOf returns a CronJob's schedule and the time of its last run, or else of its creation. That
// time is in the CronJob's zone, since a schedule follows the zone of the times that it is given.
func scheduleOf(cronJob *batchv1.CronJob) (cron.Schedule, time.Time, error) {
	zone, err := time.LoadLocation(ptr.Deref(cronJob.Spec.TimeZone, "UTC"))
	if err != nil {
		return nil, time.Time{}, err
	}
	// The parser panics on a TZ= that no space follows.
	text := cronJob.Spec.Schedule
	if strings.Contains(text, "TZ=") {
		text += " "
	}
	schedule, err := cron.ParseStandard(text)
	return schedule, ptr.Deref(cronJob.Status.LastScheduleTime, cronJob.CreationTimestamp).In(zone), err
}

// cronJobChanged enqueues a CronJob. As in Kubernetes, a changed schedule is not reconciled until its next time, so
// that the edit does not start a run that the new schedule would have had in the past.
func (c *controller) cronJobChanged(old, cronJob *batchv1.CronJob) {
	key := reconcile.KeyOf(reconcile.Latest(old, cronJob))
	var when time.Time
	if old != nil && cronJob != nil && (old.Spec.Schedule != cronJob.Spec.Schedule || !ptr.Equal(old.Spec.TimeZone, cronJob.Spec.TimeZone)) {
		if schedule, since, err := scheduleOf(cronJob); err == nil {
			when = schedule.Next(latest(schedule, since, c.rt.Clock().Now()))
		}
	}
	c.queue.AddAt(key, when)
}

// latest returns the last scheduled time after since and up to now, or since if there is none. Its
// cost hardly grows with the time between them.
func latest(schedule cron.Schedule, since, now time.Time) time.Time {
	if !now.After(since) {
		return since
	}
	if every, ok := schedule.(cron.ConstantDelaySchedule); ok {
		return since.Add(now.Sub(since).Truncate(every.Delay))
	}
	found := since
	// Bisect: nothing is scheduled after high and up to now, and found is the last time up to low.
	for low, high := since, now; high.After(low); {
		middle := low.Add(high.Sub(low) / 2).Truncate(time.Second)
		if middle.Before(low) {
			middle = low
		}
		if next := schedule.Next(middle); next.IsZero() || next.After(now) {
			high = middle
		} else {
			low, found = next, next
		}
	}
	return found
}

func missedMany(schedule cron.Schedule, since, now time.Time) bool {
	for range manyMissed + 1 {
		if since = schedule.Next(since); since.IsZero() || since.After(now) {
			return false
		}
	}
	return true
}
