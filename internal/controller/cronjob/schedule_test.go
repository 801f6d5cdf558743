package cronjob

import (
	"testing"
	"time"

	"github.com/robfig/cron/v3"
)

func TestLatestAgreesWithSteppingThroughEveryRun(t *testing.T) {
	zone, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	since := time.Date(2030, time.March, 29, 16, 59, 30, 0, zone) // Two days before the clocks change.
	for _, text := range []string{"*/7 * * * *", "30 2 * * *", "0,1 9-17 * * 1-5", "0 0 29 2 *", "0 0 31 2 *", "@every 90m", "@monthly"} {
		schedule, err := cron.ParseStandard(text)
		if err != nil {
			t.Fatal(err)
		}
		for gap := 250 * time.Millisecond; gap < 3*365*24*time.Hour; gap *= 3 {
			want, now := since, since.Add(gap)
			for next := schedule.Next(want); !next.IsZero() && !next.After(now); next = schedule.Next(next) {
				want = next
			}
			if got := latest(schedule, since, now); !got.Equal(want) {
				t.Errorf("%q up to %v: got %v, want %v", text, now, got, want)
			}
		}
	}
}
