package explore

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kinship.dev/kinship/internal/apiserver/faults"
	"kinship.dev/kinship/internal/client"
)

// beginStep arms the trial's fault, if this is its step. A rewind is armed at its checkpoint instead.
func (r *run) beginStep(step int) {
	r.traffic.step.Store(int64(step))
	if r.trial != nil && r.trial.Kind != faults.Rewind && r.armed == nil && step >= r.trial.Step {
		r.armed = r.cluster.Parts().Faults.Arm(r.traffic.operator, r.trial.Fault)
	}
}

func (r *run) launch() (err error) {
	r.traffic.expectWatches(r.known.startUpWatches(), true)
	r.unconnected = 0
	if r.operator, err = startProcess([]string{"sh", "-c", r.Operator}, r.operatorEnv, r.operatorOutput); err != nil {
		return fmt.Errorf("start the operator: %w", err)
	}
	return nil
}

func (r *run) killOperator() {
	if r.operator != nil {
		r.operator.kill()
		r.operator = nil
	}
}

// restart first frees the Leases that the operator held, as their expiry would.
func (r *run) restart(ctx context.Context) error {
	r.killOperator()
	for _, held := range r.traffic.heldLeases() {
		lease, err := client.Get[*coordinationv1.Lease](ctx, r.storage(), held.Namespace, held.Name)
		if err == nil {
			_, err = client.Edit(ctx, r.storage(), lease, func(live *coordinationv1.Lease) bool {
				live.Spec.HolderIdentity = nil
				return true
			})
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("free the Lease %s: %w", held, err)
		}
	}
	r.restarted = true
	return r.launch()
}

// note puts what is done to the operator in the run's log, and on its stage.
func (r *run) note(text string) {
	r.traffic.note(text)
	if r.stage.Note != nil {
		r.stage.Note(r.cluster.Parts().Store.Revision(), text)
	}
}

// driveFault begins the disruption once the fault has fired, and ends it when it has lasted long enough.
func (r *run) driveFault(ctx context.Context) error {
	if !r.fired && r.armed != nil && r.armed.HasFired() {
		r.fired, r.disruptedSince = true, time.Now()
		switch r.trial.Kind {
		case faults.Crash:
			r.killOperator()
			r.disrupted = true
			r.note("the operator is killed")
		case faults.Lag, faults.Skip:
			r.disrupted = true
			r.note("its watch of " + r.trial.Resource + " is held")
		case faults.LostReply:
			r.note("the reply is lost")
		case faults.Error:
			r.note("the request fails")
		case faults.Rewind: // It has been disrupted since the restart.
		}
	}
	if r.disrupted && r.hasLasted() {
		return r.recover(ctx)
	}
	return nil
}

// hasLasted reports whether the test is waiting or done, and the operator has had time to act on what it lacks.
func (r *run) hasLasted() bool {
	hold := r.QuietFor
	switch r.trial.Kind {
	case faults.Crash:
		hold /= 2
	case faults.Lag:
		hold *= 2 // The operator may act only at its next poll, and again at the one after.
	default:
	}
	if r.operator != nil && !r.traffic.pulse().connected {
		r.disruptedSince = time.Now()
	}
	// An operator may never be idle while it lacks an event, and a test that polls is never idle either.
	if time.Since(r.disruptedSince) > 3*r.QuietFor && (!r.stage.Debug || !r.operator.isBusy()) {
		return true
	}
	return r.isIdle(hold) && !r.test.isBusy()
}

func (r *run) recover(ctx context.Context) error {
	r.disrupted = false
	if r.trial.Kind == faults.Skip {
		r.traffic.expectWatches(r.known.watchesOf(r.trial.Fault), false)
	}
	r.armed.Clear()
	switch r.trial.Kind {
	case faults.Crash:
		r.note("the operator starts again")
		return r.restart(ctx)
	case faults.Skip:
		r.note("the watch ends with 410")
	default:
		r.note("the operator catches up")
	}
	return nil
}

// rewind restarts the operator on the state just before the trial's event, unless this run has had no such event.
func (r *run) rewind(ctx context.Context) error {
	_, deliveries := r.traffic.logs()
	matches := 0
	for _, d := range deliveries {
		if d.step < r.trial.Step || !r.trial.MatchesEvent(d.Event) {
			continue
		}
		if matches++; matches == max(r.trial.Nth, 1) {
			r.killOperator()
			r.armed = r.cluster.Parts().Faults.Arm(r.traffic.operator, r.trial.rewindTo(d.Revision-1))
			r.disrupted, r.disruptedSince = true, time.Now()
			r.note("the operator restarts on an earlier state")
			return r.restart(ctx)
		}
	}
	return nil
}
