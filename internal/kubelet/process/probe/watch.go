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

// During a container's first moments, a closed port is retried quickly. The container cannot notice that.
const (
	warmUp       = time.Second
	warmUpPeriod = 25 * time.Millisecond
)

// Results runs a probe every period until ctx ends. It yields true for each success and false for each failure that meets the probe's
// threshold. It calls report with every failure and every [UnknownError]. started is when the container started.
func (t Target) Results(ctx context.Context, p *corev1.Probe, started time.Time, report func(error)) iter.Seq[bool] {
	return func(yield func(bool) bool) {
		due := started.Add(pods.Seconds(p.InitialDelaySeconds))
		if sleep(ctx, time.Until(due)) != nil {
			return
		}
		// A kubelet's first try comes at some point of the first period. Ours comes sooner than most programs can be up,
		// so its failure is ignored.
		early := time.Since(started) < warmUp
		period := time.NewTicker(pods.Seconds(p.PeriodSeconds))
		defer period.Stop()
		var results streak
		for ; ; early = false {
			err := t.check(ctx, p)
			for errors.Is(err, syscall.ECONNREFUSED) && time.Since(started) < warmUp && sleep(ctx, warmUpPeriod) == nil {
				err = t.check(ctx, p)
			}
			if ctx.Err() != nil {
				return
			}
			if err != nil && !early {
				report(err)
			}
			counts := err == nil || !early && !errors.As(err, &UnknownError{})
			if counts && results.add(err == nil, p) && !yield(err == nil) {
				return
			}
			select {
			case <-period.C:
			case <-ctx.Done():
				return
			}
		}
	}
}

// streak counts equal results in a row.
type streak struct {
	passed bool
	count  int32
}

// add reports whether the result meets its threshold.
func (s *streak) add(passed bool, p *corev1.Probe) bool {
	if passed != s.passed {
		*s = streak{passed: passed}
	}
	s.count++
	if passed {
		return s.count >= p.SuccessThreshold
	}
	return s.count >= p.FailureThreshold
}
