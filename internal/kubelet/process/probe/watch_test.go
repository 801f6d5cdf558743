package probe

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestVerdictsKeepToThresholds(t *testing.T) {
	for _, c := range []struct {
		delay int32
		// results has + for a pass and - for a failure.
		results, want string
	}{
		{delay: 5, results: "+-++--+---", want: "35s:true 1m35s:false "},
		{delay: 5, results: "----", want: "25s:false 35s:false "},
		// The try at the very start is not held against the container.
		{results: "----", want: "30s:false "},
		{results: "++", want: "10s:true "},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			left, started := c.results, time.Now()
			target := Target{Spec: &corev1.Container{}, Exec: func(context.Context, []string) (err error) {
				if left == "" {
					stop()
					return nil
				}
				if left[0] == '-' {
					err = errors.New("failed")
				}
				left = left[1:]
				return err
			}}
			p := &corev1.Probe{
				ProbeHandler:        corev1.ProbeHandler{Exec: &corev1.ExecAction{}},
				InitialDelaySeconds: c.delay, PeriodSeconds: 10, TimeoutSeconds: 1, SuccessThreshold: 2, FailureThreshold: 3,
			}
			var got strings.Builder
			for passed := range target.Verdicts(ctx, p, started, func(error) {}) {
				fmt.Fprintf(&got, "%s:%t ", time.Since(started), passed)
			}
			if got.String() != c.want {
				t.Errorf("%s after %d s: got %s, want %s", c.results, c.delay, &got, c.want)
			}
		})
	}
}
