// Package explore looks for the bugs that an operator shows only after a fault. It runs the operator and its test on a fresh
// cluster again and again, with one fault each time, and compares the result with that of runs with none.
package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/analysis/outcome"
	"kinship.dev/kinship/internal/apiserver/faults"
	"kinship.dev/kinship/internal/base/term"
	"kinship.dev/kinship/internal/controlplane"
	"kinship.dev/kinship/internal/controlplane/manifest"
)

// Options say what to explore. docs/explore.md describes them as flags.
type Options struct {
	// StartCluster returns a new cluster with the user's manifests, a copy of each of which it has passed to prepare.
	StartCluster func(ctx context.Context, prepare func(*manifest.Object) error) (*controlplane.Cluster, error)
	// Operator is a shell command, and Test a program with its arguments.
	Operator string
	Test     []string
	// ServiceAccount is the operator's, as namespace/name, or empty for one that may do anything.
	ServiceAccount string
	// WebhookPort is zero for a free one in each run.
	WebhookPort int

	Faults                              []faults.Kind
	Ignore                              outcome.Ignore
	Jobs                                int
	Budget, QuietFor, Patience, Timeout time.Duration

	// Progress is called by one goroutine at a time. ReplayCommand returns the command line that replays a trial.
	Progress      func(done, total int, label string)
	ReplayCommand func(Trial) string
}

// A Stage lets the user watch a replay.
type Stage struct {
	// Output, if set, gets all that the operator and the test print.
	Output *os.File
	// Debug makes only the one run, with no comparison and no time limit.
	Debug bool
	// Started, if set, gets the cluster before the operator starts. Note, if set, is told of each thing that is done to the
	// operator, and of the cluster's revision then.
	Started func(*rest.Config) error
	Note    func(revision uint64, text string)
	// Finished gets the report while the cluster is still there.
	Finished func(*Report) error
}

type search struct {
	*Options
	began time.Time
	jobs  int
	known *baseline
	runs  atomic.Int64
	// alone is held for writing by a run that must have the machine to itself, and for reading by the others.
	alone sync.RWMutex

	mu       sync.Mutex
	report   Report
	findings []*finding
}

func newSearch(options Options) *search {
	return &search{Options: &options, began: time.Now(), jobs: options.Jobs}
}

// Search tries the faults that the operator's requests allow, until the budget is spent or ctx ends. It returns a report if it
// got as far as trying, even with an error.
func Search(ctx context.Context, options Options) (*Report, error) {
	s := newSearch(options)
	if err := s.learn(ctx); err != nil {
		return nil, interrupted(ctx, err)
	}
	trials := s.known.plan(s.Faults)
	s.report.Planned = len(trials)
	for _, kind := range s.Faults {
		if !slices.ContainsFunc(trials, func(t Trial) bool { return t.Kind == kind }) {
			s.leaveOut("No %s was tried: the operator makes no request that it applies to.", kind)
		}
	}
	workers, working := errgroup.WithContext(ctx)
	workers.SetLimit(s.jobs)
	for _, t := range trials {
		workers.Go(func() error {
			if working.Err() != nil || time.Since(s.began) > s.Budget {
				return nil
			}
			s.showTrials()
			return s.try(working, t)
		})
	}
	err := interrupted(ctx, workers.Wait())
	report := s.finish()
	switch {
	case err != nil || report.Tried > 0:
	case report.Skipped > 0:
		err = fmt.Errorf("no fault was tried: the runs with none took all of the --budget of %v", s.Budget)
	case report.Planned == 0:
		err = errors.New("no fault was tried: the operator makes no request that the chosen --faults apply to")
	default:
		err = errors.New("no fault was tried: none of those planned has fired")
	}
	if err != nil {
		report.Error = err.Error()
	}
	return report, err
}

// ErrInterrupted is the error of a search whose context has ended.
var ErrInterrupted = errors.New("interrupted before every fault was tried")

func interrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ErrInterrupted
	}
	return err
}

// Replay makes the run of one trial, after those with no fault.
func Replay(ctx context.Context, options Options, trial Trial, stage Stage) (err error) {
	s := newSearch(options)
	if !stage.Debug {
		if err := s.learn(ctx); err != nil {
			return interrupted(ctx, err)
		}
	}
	r, err := newRun(ctx, s.Options, script{trial: &trial, known: s.known, patient: true, stage: stage}, int(s.runs.Add(1)))
	defer func() { err = cmp.Or(err, r.close()) }()
	if err == nil && stage.Started != nil {
		err = stage.Started(r.cluster.Config())
	}
	if err != nil {
		return interrupted(ctx, err)
	}
	ran, err := r.execute(ctx)
	switch {
	case err != nil:
		return interrupted(ctx, err)
	case !ran.fired && len(ran.harms) > 0:
		return failureOf(ran)
	case !ran.fired:
		return errors.New("the fault never fired: this run had no such request or event")
	case len(ran.harms) > 0:
		s.findings = append(s.findings, &finding{result: ran})
	}
	s.report.Planned, s.report.Tried = 1, 1
	return stage.Finished(s.finish())
}

func (s *search) run(ctx context.Context, script script) (ran *result, err error) {
	script.known = s.known
	r, err := newRun(ctx, s.Options, script, int(s.runs.Add(1)))
	if err == nil {
		ran, err = r.execute(ctx)
	}
	return ran, cmp.Or(err, r.close())
}

// runBeside runs beside the other runs, or else once they have ended.
func (s *search) runBeside(ctx context.Context, script script, others bool) (*result, error) {
	lock := s.alone.RLocker()
	if !others {
		lock = &s.alone
	}
	lock.Lock()
	defer lock.Unlock()
	return s.run(ctx, script)
}

func (s *search) progress(done, total int, label string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Progress(done, total, label)
}

func (s *search) showTrials() {
	s.mu.Lock()
	defer s.mu.Unlock()
	done, total := s.report.Tried+len(s.report.NeverFired), s.report.Planned
	s.Progress(done, total, fmt.Sprintf("%d of %s, %s", done, term.Count(total, "fault"), term.Count(len(s.findings), "finding")))
}

func (s *search) leaveOut(format string, args ...any) {
	s.report.LeftOut = append(s.report.LeftOut, fmt.Sprintf(format, args...))
}
