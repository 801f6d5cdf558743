package probe

import (
	"context"
	"errors"
	"iter"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/kube/pods"
)

// For a container's first moments, a port that is still closed is tried again and again, which it cannot notice.
const (
	warmUp     = time.Second
	knockPause = 25 * time.Millisecond
)

// Verdicts tries a probe every period until ctx ends. It yields true for each success and false for each failure that
// meets the probe's threshold, and passes the failures that count to failed. started is when the container did.
func (t Target) Verdicts(ctx context.Context, p *corev1.Probe, started time.Time, failed func(error)) iter.Seq[bool] {
	return func(yield func(bool) bool) {
		due := started.Add(pods.Seconds(p.InitialDelaySeconds))
		if sleep(ctx, time.Until(due)) != nil {
			return
		}
		// A kubelet's first try comes at some point of the first period. Ours comes sooner than most programs can be
		// up, so it must not count against them.
		forgiven := time.Since(started) < warmUp
		period := time.NewTicker(pods.Seconds(p.PeriodSeconds))
		defer period.Stop()
		var streak tally
		for ; ; forgiven = false {
			err := t.check(ctx, p)
			for errors.Is(err, syscall.ECONNREFUSED) && time.Since(started) < warmUp && sleep(ctx, knockPause) == nil {
				err = t.check(ctx, p)
			}
			if ctx.Err() != nil {
				return
			}
			if err == nil || !forgiven {
				if err != nil {
					failed(err)
				}
				if streak.add(err == nil, p) && !yield(err == nil) {
					return
				}
			}
			select {
			case <-period.C:
			case <-ctx.Done():
				return
			}
		}
	}
}

// tally counts like results in a row.
type tally struct {
	passed bool
	count  int32
}

// add reports whether the result meets its threshold.
func (t *tally) add(passed bool, p *corev1.Probe) bool {
	if passed != t.passed {
		*t = tally{passed: passed}
	}
	t.count++
	if passed {
		return t.count >= p.SuccessThreshold
	}
	return t.count >= p.FailureThreshold
}
