package explore

import (
	"context"
	"slices"
	"time"

	"kinship.dev/kinship/internal/analysis/outcome"
	"kinship.dev/kinship/internal/analysis/render"
	"kinship.dev/kinship/internal/apiserver/faults"
)

// restless is the key and the place of an operator that keeps repeating requests.
const restless = "repeated requests"

// checkpoint waits for quiet before a step or at the end. It then records the state for the baseline, or compares it with that.
func (r *run) checkpoint(ctx context.Context, step int) error {
	r.checkpoints = append(r.checkpoints, step)
	quiet, err := r.awaitQuiet(ctx, step, r.QuietFor)
	if err == nil && r.trial != nil && r.trial.Kind == faults.Rewind && r.trial.At == step {
		if err = r.rewind(ctx); err == nil {
			quiet, err = r.awaitQuiet(ctx, step, r.QuietFor)
		}
	}
	if err == nil && quiet && r.lingerAt != nil && *r.lingerAt == step {
		quiet, err = r.awaitQuiet(ctx, step, r.Patience)
	}
	switch {
	case err != nil || !quiet || r.stage.Debug || r.trial != nil && !r.fired:
		return err
	case r.known == nil:
		r.states[step], r.restless = r.state(), r.restless || r.isRestless()
		return nil
	}
	harms := r.judge(step)
	if r.patient && slices.ContainsFunc(harms, func(d outcome.Difference) bool { return !d.Final }) {
		if quiet, err = r.awaitQuiet(ctx, step, r.Patience); err != nil || !quiet {
			return err
		}
		harms = r.judge(step)
		r.healed = len(harms) == 0
	}
	if len(harms) == 0 {
		return nil
	}
	r.harms, r.harmedAt = harms, step
	return errHarmed
}

// awaitQuiet waits until the cluster has settled and the operator is idle. Failing that is a harm, unless it is before a step
// at which the runs with no fault were not quiet either.
func (r *run) awaitQuiet(ctx context.Context, step int, quietFor time.Duration) (quiet bool, err error) {
	limit, isExpected := r.Patience, step == atEnd || r.known != nil && r.known.checkpoints[step] != nil
	if isExpected {
		limit *= 3
	}
	// Settling ends the controllers' pauses, which may begin at any write. So it is quiet once a settle changes nothing.
	for deadline := time.Now().Add(limit + quietFor); err == nil; {
		if err = r.cluster.Settle(ctx); err == nil {
			err = r.tend(ctx)
		}
		if err == nil && quiet && r.traffic.pulse().still >= quietFor {
			return true, nil
		}
		if err == nil {
			if quiet, err = r.awaitIdle(ctx, quietFor, time.Until(deadline)); !quiet {
				break
			}
		}
	}
	if err != nil || !isExpected {
		return false, err
	}
	cause := "it keeps making new requests"
	if changing := r.history.lastChanged; changing != nil {
		cause = "the last change was to " + render.Spoken(changing.String())
	}
	return false, r.harm(neverQuiet, "the operator was still at work after %v, three times the --patience: %s", limit, cause)
}

func (r *run) state() outcome.State {
	return outcome.State{Objects: slices.Clone(r.history.objects), Outran: r.outran, Rewound: r.trial != nil && r.trial.Kind == faults.Rewind}
}

// isRestless reports whether the operator goes on repeating requests, as it does when it polls or retries.
func (r *run) isRestless() bool {
	now := r.traffic.pulse()
	return now.silent < now.still*2/3
}

// judge returns the differences from the baseline that have not been seen in a run with no fault.
func (r *run) judge(step int) (harms []outcome.Difference) {
	unstable := r.known.knownUnstable()
	if expected := r.known.checkpoints[step]; expected != nil {
		harms = expected.Compare(r.state(), unstable)
	}
	repeating := outcome.Difference{Harm: neverQuiet, Key: restless, Place: restless}
	repeating.Detail = "the operator keeps repeating requests; with no fault, it makes none once it is done"
	if len(harms) == 0 && !r.known.restless && !unstable.Has(repeating) && r.isRestless() {
		return []outcome.Difference{repeating}
	}
	return harms
}
