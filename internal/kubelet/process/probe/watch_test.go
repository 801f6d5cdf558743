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

func TestResultsKeepToThresholds(t *testing.T) {
	for _, c := range []struct {
		delay int32
		// results has + for a success, - for a failure, and ? for a command that cannot be run.
		results, want string
	}{
		{delay: 5, results: "+-++--+---", want: "35s:true 1m35s:false "},
		{delay: 5, results: "----", want: "25s:false 35s:false "},
		{delay: 5, results: "-???--", want: "55s:false "},
		// The try at the very start is not held against the container.
		{results: "----", want: "30s:false "},
		{results: "++", want: "10s:true "},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			left, started := c.results, time.Now()
			exec := func(context.Context, []string, time.Duration) (code int, _ string, err error) {
				switch {
				case left == "":
					stop()
					return 0, "", nil
				case left[0] == '-':
					code = 1
				case left[0] == '?':
					err = errors.New("no such program")
				}
				left = left[1:]
				return code, "", err
			}
			target := Target{Spec: &corev1.Container{}, Exec: exec}
			p := &corev1.Probe{
				ProbeHandler:        corev1.ProbeHandler{Exec: &corev1.ExecAction{}},
				InitialDelaySeconds: c.delay, PeriodSeconds: 10, TimeoutSeconds: 1, SuccessThreshold: 2, FailureThreshold: 3,
			}
			var got strings.Builder
			for passed := range target.Results(ctx, p, started, func(error) {}) {
				fmt.Fprintf(&got, "%s:%t ", time.Since(started), passed)
			}
			if got.String() != c.want {
				t.Errorf("%s after %d s: got %s, want %s", c.results, c.delay, &got, c.want)
			}
		})
	}
}
