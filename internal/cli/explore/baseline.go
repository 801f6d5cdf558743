package explore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"kinship.dev/kinship/internal/analysis/outcome"
	"kinship.dev/kinship/internal/apiserver/faults"
)

// baselineRuns is how many runs with no fault teach what is usual.
const baselineRuns = 3

// A Failure says why nothing could be explored.
type Failure struct {
	Cause string
	// Output is the end of what the operator and the test printed.
	Output string
}

func (f *Failure) Error() string { return f.Cause }

func failureOf(r *result) *Failure {
	return &Failure{Cause: "with no fault, " + r.harms[0].Detail, Output: r.output}
}

// A baseline is what the runs with no fault did. It is safe for concurrent use. The methods that a run needs before there is
// one allow for nil.
type baseline struct {
	runs []*result
	// checkpoints has those, by step, on which the runs agree. It always has atEnd.
	checkpoints map[int]*outcome.Baseline
	// restless means that the operator polls.
	restless bool

	mu       sync.Mutex
	unstable outcome.Unstable
}

// learn runs the test with no fault. The later runs go at once, and if that fails the search makes one run at a time.
func (s *search) learn(ctx context.Context) error {
	runs := make([]*result, baselineRuns)
	for i := range runs {
		if i == 1 && s.jobs > 1 {
			if err := s.learnTogether(ctx, runs[i:]); err != nil {
				return err
			}
		}
		if runs[i] != nil {
			continue
		}
		var err error
		s.progress(i, baselineRuns, "running the test with no fault")
		if runs[i], err = s.run(ctx, script{}); err != nil {
			return err
		}
		if len(runs[i].harms) > 0 {
			return failureOf(runs[i])
		}
		if !slices.ContainsFunc(runs[i].log, func(e entry) bool { return e.Stored && !e.byTest }) {
			return &Failure{Cause: "with no fault, the operator stores no write: the test gives it nothing to do"}
		}
	}
	return s.reconcile(runs)
}

func (s *search) learnTogether(ctx context.Context, runs []*result) error {
	s.progress(1, baselineRuns, "running the test with no fault")
	together, ctx := errgroup.WithContext(ctx)
	for i := range runs {
		together.Go(func() (err error) {
			if runs[i], err = s.run(ctx, script{}); err == nil && len(runs[i].harms) > 0 {
				return failureOf(runs[i])
			}
			return err
		})
	}
	err := together.Wait()
	var clash *Failure
	if !errors.As(err, &clash) {
		return err
	}
	clear(runs)
	s.jobs, s.report.Serial = 1, clash.Cause
	return nil
}

func (s *search) reconcile(runs []*result) error {
	s.known = &baseline{runs: runs, checkpoints: map[int]*outcome.Baseline{}}
	s.known.restless = slices.ContainsFunc(runs, func(r *result) bool { return r.restless })
	for _, step := range runs[0].checkpoints {
		var states []outcome.State
		for _, r := range runs {
			if state, reached := r.states[step]; reached {
				states = append(states, state)
			}
		}
		expected, err := (*outcome.Baseline)(nil), errors.New("not all of them were quiet there")
		if len(states) == len(runs) {
			expected, err = outcome.Learn(states, s.Ignore)
		}
		switch {
		case err == nil:
			s.known.checkpoints[step] = expected
		case step == atEnd:
			const advice = "If the operator has a timer, set --quiet-for above it; if this is as it should be, name it with --ignore"
			return &Failure{Cause: fmt.Sprintf("runs with no fault end differently: %v. %s", err, advice)}
		default:
			s.leaveOut("The state %s was not compared, since the runs with no fault differ: %v.", runs[0].before(step), err)
		}
	}
	return nil
}

// startUpWatches returns the resources that the operator watches before the test begins.
func (b *baseline) startUpWatches() []string {
	return b.watches(func(e entry) bool { return e.step == 0 })
}

// watchesOf returns the watched resources that a fault is about.
func (b *baseline) watchesOf(fault faults.Fault) []string {
	return b.watches(func(e entry) bool { return fault.Resource != "" && fault.MatchesResource(e.Resource) })
}

func (b *baseline) watches(wanted func(entry) bool) (resources []string) {
	if b == nil {
		return nil
	}
	for _, e := range b.runs[0].log {
		if e.Verb == "watch" && wanted(e) {
			resources = append(resources, e.Resource)
		}
	}
	return resources
}

// timeLimit leaves room for a test's own time-outs, and for a busy machine.
func (b *baseline) timeLimit(options *Options) time.Duration {
	if b == nil {
		return options.Timeout
	}
	return min(options.Timeout, 3*b.runs[0].took+time.Minute+time.Duration(len(b.checkpoints))*options.Patience)
}

func (b *baseline) knownUnstable() outcome.Unstable {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.unstable
}

func (b *baseline) markUnstable(harms []outcome.Difference) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unstable = b.unstable.With(harms)
}
