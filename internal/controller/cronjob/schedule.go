package cronjob

import (
	"context"
	"strings"
	"time"
	_ "time/tzdata" // A CronJob's time zone must not depend on what the host has installed.

	"github.com/robfig/cron/v3"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/jobs"
)

// manyMissed is the number of missed runs past which Kubernetes warns.
const manyMissed = 100

// dueRun returns the latest run that is yet to start, if there is one, and asks for a turn at the next.
// Earlier runs that were missed are never made up for.
func (t *turn) dueRun(ctx context.Context) (time.Time, bool) {
	schedule, zone := t.parseSchedule(ctx)
	if schedule == nil {
		return time.Time{}, false
	}
	now := t.rt.Clock().Now().In(zone)
	since := ptr.Deref(t.status.LastScheduleTime, t.cronJob.CreationTimestamp).In(zone)
	run := latest(schedule, since, now)
	next := schedule.Next(run)
	if next.IsZero() {
		t.events.Warning(ctx, t.cronJob, "InvalidSchedule", "invalid schedule: %s : it names no time in the next five years", t.cronJob.Spec.Schedule)
	} else {
		t.queue.AddAt(t.key, next)
	}
	if deadline := t.cronJob.Spec.StartingDeadlineSeconds; deadline != nil {
		if oldest := now.Add(-jobs.Seconds(*deadline)); oldest.After(since) {
			since = oldest
		}
	}
	if !run.After(since) {
		return time.Time{}, false
	}
	if missedMany(schedule, since, now) {
		t.events.Warning(ctx, t.cronJob, "TooManyMissedTimes",
			"too many missed start times. Set or decrease .spec.startingDeadlineSeconds or check clock skew")
	}
	return run, true
}

// parseSchedule returns nil, after a warning, for what only an object that skipped validation can have.
func (t *turn) parseSchedule(ctx context.Context) (cron.Schedule, *time.Location) {
	spec := &t.cronJob.Spec
	zone, err := time.LoadLocation(ptr.Deref(spec.TimeZone, "UTC"))
	if err != nil {
		t.events.Warning(ctx, t.cronJob, "UnknownTimeZone", "invalid timeZone: %q: %s", *spec.TimeZone, err)
		return nil, nil
	}
	if strings.Contains(spec.Schedule, "TZ") {
		t.events.Warning(ctx, t.cronJob, "UnsupportedSchedule", "CRON_TZ or TZ used in schedule %q is not officially supported", spec.Schedule)
	}
	// A schedule that names no zone follows that of the times that it is given. The space keeps the
	// parser from panicking on a zone with nothing after it.
	text := spec.Schedule
	if !strings.Contains(text, " ") && strings.Contains(text, "TZ") {
		text += " "
	}
	schedule, err := cron.ParseStandard(text)
	if err != nil {
		t.events.Warning(ctx, t.cronJob, "UnparseableSchedule", "unparseable schedule: %q : %s", spec.Schedule, err)
		return nil, nil
	}
	return schedule, zone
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
