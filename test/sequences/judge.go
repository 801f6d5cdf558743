package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// finding is a trace up to the step at which the reference did otherwise.
type finding struct {
	trace trace
	difference
}

func newFinding(t trace, d *difference) *finding { return &finding{t[:d.at+1], *d} }

func (f *finding) last() moment { return f.trace[f.at] }

func (f *finding) differing() state {
	return append(f.state.without(f.last().after), f.last().after.without(f.state)...)
}

// kinds returns the kinds of the objects that differ.
func (f *finding) kinds() []*kind {
	differing := f.differing()
	return slices.DeleteFunc(slices.Clone(kinds), func(k *kind) bool {
		objectDiffers := slices.ContainsFunc(differing, func(o object) bool { return o.kind == k })
		verdictDiffers := f.verdict != f.last().verdict && k == f.last().target.kind
		return !objectDiffers && !verdictDiffers
	})
}

// comment says what differs, as the comment that starts a scenario.
func (f *finding) comment() string {
	var out strings.Builder
	m := f.last()
	fmt.Fprintf(&out, "# After step %d, %s %s:\n", f.at, m.verb, m.target)
	if f.verdict != m.verdict {
		fmt.Fprintf(&out, "#   Kubernetes: %s\n#   Kinship:    %s\n", f.verdict, m.verdict)
	}
	for _, o := range f.state.without(m.after) {
		fmt.Fprintf(&out, "#   Kubernetes: %s%s\n", o, o.aside())
	}
	for _, o := range m.after.without(f.state) {
		fmt.Fprintf(&out, "#   Kinship:    %s%s\n", o, o.aside())
	}
	return out.String()
}

// outcome is the judgement of one sequence.
type outcome struct {
	seed  uint64
	trace trace
	// finding is nil if the reference agreed at once.
	finding *finding
	// explanation is onReplay, the name of a race, or empty.
	explanation string
}

const onReplay = "replay"

func (o outcome) unexplained() bool { return o.finding != nil && o.explanation == "" }

type tester struct {
	reference   *kubernetes
	controllers []string
	replays     int
}

// judge has the reference follow a trace, and follow it again if it differs. The best explanation is a replay in
// which the reference does exactly what Kinship did, at every step.
func (t tester) judge(ctx context.Context, seed uint64, played trace) (outcome, error) {
	result := outcome{seed: seed, trace: played}
	for done, batch := 0, 1; done <= t.replays; done, batch = done+batch, 2*batch {
		differences, err := inParallel(slices.Repeat([]trace{played}, min(batch, t.replays+1-done)), func(played trace) (*difference, error) {
			return t.reference.follow(ctx, played)
		})
		if err != nil {
			return result, err
		}
		if slices.Contains(differences, nil) {
			if done > 0 {
				result.explanation = onReplay
			}
			return result, nil
		}
		for _, d := range differences {
			if f := newFinding(played, d); result.finding == nil || d.at > result.finding.at {
				result.finding, result.explanation = f, f.race()
			}
		}
		if done > 0 && result.explanation != "" {
			break
		}
	}
	return result, nil
}

func inParallel[In, Out any](inputs []In, do func(In) (Out, error)) ([]Out, error) {
	outputs := make([]Out, len(inputs))
	var all errgroup.Group
	for i, input := range inputs {
		all.Go(func() (err error) {
			outputs[i], err = do(input)
			return err
		})
	}
	return outputs, all.Wait()
}

// shrink drops steps until no single one can go. A play is mostly waiting, so each round tries every step at
// once, and then ever more of those that could each go alone.
func (t tester) shrink(ctx context.Context, f *finding) (*finding, error) {
	for {
		var singles, unions [][]int
		for i := 1; i < f.at; i++ {
			singles = append(singles, []int{i})
		}
		retry := func(dropped []int) (*finding, error) { return t.retryWithout(ctx, f, dropped) }
		found, err := inParallel(singles, retry)
		if err != nil {
			return f, err
		}
		var needless []int
		for i, shorter := range slices.Backward(found) {
			if shorter != nil {
				needless = append(needless, singles[i]...)
				unions = append(unions, needless)
			}
		}
		if len(needless) == 0 {
			return f, nil
		}
		more, err := inParallel(unions[1:], retry)
		if err != nil {
			return f, err
		}
		for _, shorter := range append(found, more...) {
			if shorter != nil && shorter.at < f.at {
				f = shorter
			}
		}
	}
}

// retryWithout returns the difference that remains without some steps, if it is in one of the same kinds.
func (t tester) retryWithout(ctx context.Context, f *finding, dropped []int) (*finding, error) {
	var kept trace
	for i, m := range f.trace {
		if !slices.Contains(dropped, i) {
			kept = append(kept, m)
		}
	}
	played, err := record(ctx, t.controllers, kept.steps)
	if err != nil {
		return nil, err
	}
	d, err := t.reference.follow(ctx, played)
	if d == nil {
		return nil, err
	}
	shorter := newFinding(played, d)
	if shorter.race() == "" && slices.ContainsFunc(shorter.kinds(), func(k *kind) bool { return k.is(f.kinds()...) }) {
		return shorter, nil
	}
	return nil, nil
}
