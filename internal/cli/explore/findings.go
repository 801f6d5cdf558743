package explore

import (
	"context"
	"slices"

	"kinship.dev/kinship/internal/analysis/outcome"
	"kinship.dev/kinship/internal/apiserver/faults"
)

// confirmations is how often a trial is run again for its harm to show twice.
const confirmations = 2

// A finding is one cause: a run whose harm has shown twice, and the other trials that did the same harm.
type finding struct {
	*result
	also []Trial
}

// plainness orders the kinds of fault by how little must go wrong. A finding is shown with the plainest that causes it.
func plainness(kind faults.Kind) int {
	return slices.Index([]faults.Kind{faults.Lag, faults.Skip, faults.Crash, faults.LostReply, faults.Error, faults.Rewind}, kind)
}

func (r *result) sharesHarmWith(other *result) bool {
	return slices.ContainsFunc(r.harms, func(a outcome.Difference) bool {
		return slices.ContainsFunc(other.harms, func(b outcome.Difference) bool { return a.Key == b.Key })
	})
}

// mayBeCrowding is true of the harms that other runs can cause, by taking a port, a file or the processors.
func (r *result) mayBeCrowding() bool {
	return r.harms[0].Harm == testFailed || r.harms[0].Harm == operatorDied
}

// try runs one trial, and follows up any harm.
func (s *search) try(ctx context.Context, t Trial) error {
	first, err := s.runBeside(ctx, script{trial: &t}, true)
	if err == nil && !first.fired && len(first.harms) > 0 {
		if first, err = s.runBeside(ctx, script{trial: &t}, false); err == nil && !first.fired && len(first.harms) > 0 {
			return failureOf(first)
		}
	}
	if err != nil {
		return err
	}
	s.count(first)
	if len(first.harms) == 0 || s.joins(first) {
		return nil
	}
	confirmed, passing, err := s.confirm(ctx, first)
	if confirmed != nil {
		s.add(confirmed)
	} else if !passing && first.harms[0].Key != restless { // One late request is not worth a mention.
		s.mu.Lock()
		defer s.mu.Unlock()
		s.report.Unconfirmed = append(s.report.Unconfirmed, s.describe(&finding{result: first}))
	}
	return err
}

func (s *search) count(r *result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.fired {
		s.report.Tried++
	} else {
		s.report.NeverFired = append(s.report.NeverFired, r.trial.String())
	}
}

// joins adds a run to a finding of the same harm, unless its fault is plainer than that finding's.
func (s *search) joins(r *result) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.findings {
		if f.sharesHarmWith(r) && plainness(f.trial.Kind) <= plainness(r.trial.Kind) {
			f.also = append(f.also, *r.trial)
			return true
		}
	}
	return false
}

// add makes a confirmed run a finding, or part of the finding that has its harm.
func (s *search) add(r *result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.findings, func(f *finding) bool { return f.sharesHarmWith(r) })
	if i < 0 {
		s.findings = append(s.findings, &finding{result: r})
		return
	}
	f := s.findings[i]
	if plainness(r.trial.Kind) < plainness(f.trial.Kind) {
		f.result, r = r, f.result
	}
	f.also = append(f.also, *r.trial)
}

// confirm runs a trial again, with patience, until a harm has shown twice. passing means that the harm proved to be none: it went
// away with time, or comes with no fault too.
func (s *search) confirm(ctx context.Context, first *result) (confirmed *result, passing bool, err error) {
	seen := []*result{first}
	for range confirmations {
		again, err := s.runBeside(ctx, script{trial: first.trial, patient: true}, !first.mayBeCrowding())
		switch {
		case err != nil:
			return nil, false, err
		case again.fired && len(again.harms) == 0 && again.healed:
			return nil, true, nil
		case again.fired && slices.ContainsFunc(seen, again.sharesHarmWith):
			isUsual, err := s.control(ctx, again)
			if err != nil || isUsual {
				return nil, isUsual, err
			}
			return again, false, nil
		}
		seen = append(seen, again)
	}
	return nil, false, nil
}

// control reports whether a run with no fault, which waits as long, differs from the baseline in the same way. That happens
// when the operator has a slow timer, or a field changes with the time of day.
func (s *search) control(ctx context.Context, suspect *result) (isUsual bool, err error) {
	if suspect.harms[0].Place == "" {
		control, err := s.runBeside(ctx, script{}, !suspect.mayBeCrowding())
		if err == nil && control.sharesHarmWith(suspect) {
			err = failureOf(control)
		}
		return false, err
	}
	// A control ends at its first difference, which may be before the suspect's. The next one then goes further.
	for alone := false; ; {
		suspect.harms = slices.DeleteFunc(suspect.harms, s.known.knownUnstable().Has)
		if len(suspect.harms) == 0 {
			return true, nil
		}
		control, err := s.runBeside(ctx, script{lingerAt: &suspect.harmedAt}, !alone)
		switch {
		case err != nil || len(control.harms) == 0:
			return false, err
		case control.harms[0].Place != "":
			s.known.markUnstable(control.harms)
		case alone:
			return false, failureOf(control)
		default:
			alone = true
		}
	}
}
