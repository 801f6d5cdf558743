package explore

import (
	"context"
	"slices"
	"time"

	"kinship.dev/kinship/internal/analysis/outcome"
	"kinship.dev/kinship/internal/analysis/render"
	"kinship.dev/kinship/internal/apiserver/faults"
)

// How long a checkpoint waits for quiet. Before a step the test is waiting too, and the checkpoint is left out after that.
const (
	quietTimeoutAtEnd      = 15 * time.Second
	quietTimeoutBeforeStep = 6 * time.Second
)

// checkpoint waits for quiet before a step or at the end. It then records the state for the baseline, or compares it with that.
func (r *run) checkpoint(ctx context.Context, step int) error {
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

// awaitQuiet waits until the cluster has settled and the operator is idle. At the end of the test, failing that is a harm.
func (r *run) awaitQuiet(ctx context.Context, step int, quietFor time.Duration) (quiet bool, err error) {
	limit := quietTimeoutBeforeStep
	if step == atEnd {
		limit = quietTimeoutAtEnd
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
	if err != nil || step != atEnd {
		return false, err
	}
	cause := "it keeps making new requests"
	if changing := r.history.lastChanged; changing != nil {
		cause = "the last change was to " + render.Spoken(changing.String())
	}
	return false, r.harm(neverQuiet, "the operator was still at work %v after the test had ended: %s", limit, cause)
}

func (r *run) state() outcome.State {
	return outcome.State{Objects: slices.Clone(r.history.objects), Outran: r.outran}
}

// isRestless reports whether the operator goes on repeating requests, as it does when it polls or retries.
func (r *run) isRestless() bool {
	now := r.traffic.pulse()
	return now.silent < now.still*2/3
}

// judge returns the differences from the baseline that have not been seen in a run with no fault.
func (r *run) judge(step int) (harms []outcome.Difference) {
	if expected := r.known.checkpoints[step]; expected != nil {
		harms = r.known.withoutNoise(expected.Compare(r.state()))
	}
	if len(harms) == 0 && !r.known.restless && r.isRestless() {
		detail := "the operator keeps repeating requests; with no fault, it makes none once it is done"
		harms = r.known.withoutNoise([]outcome.Difference{{Harm: neverQuiet, Detail: detail, Key: "restless"}})
	}
	return harms
}
