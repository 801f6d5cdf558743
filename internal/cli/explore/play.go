package explore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"kinship.dev/kinship/internal/analysis/outcome"
)

// The harms that end a run with no comparison.
const (
	testFailed   outcome.Harm = "test-failed"
	operatorDied outcome.Harm = "operator-died"
	neverQuiet   outcome.Harm = "never-quiet"
)

const (
	pollInterval = 15 * time.Millisecond
	// pace is how long the operator must idle before a write of the test. controller-runtime polls for its caches every 100 ms.
	pace = 150 * time.Millisecond
	// longestPace bounds that wait, for an operator that is at work all the time.
	longestPace = 2 * time.Second
	// grace is how long an operator that does nothing new may still count as busy.
	grace = 5 * time.Second
	// connectTimeout counts only the time in which the operator is not busy, as it is while it compiles.
	connectTimeout = 15 * time.Second
)

// errHarmed ends a run whose harms are set.
var errHarmed = errors.New("the run has found harm")

func (r *run) harm(harm outcome.Harm, format string, args ...any) error {
	r.harms, r.harmedAt = []outcome.Difference{{Harm: harm, Detail: fmt.Sprintf(format, args...), Key: string(harm)}}, atEnd
	return errHarmed
}

// play starts the operator and then the test, and lets the test's writes through one at a time.
func (r *run) play(ctx context.Context) (err error) {
	r.beginStep(0)
	if err := r.launch(); err != nil {
		return err
	}
	startUp := r.QuietFor
	if len(r.known.startUpWatches()) > 0 {
		startUp = pace
	}
	if _, err := r.awaitIdle(ctx, startUp, longestPace+startUp); err != nil {
		return err
	}
	if r.test, err = startProcess(r.Test, r.testEnv, r.testOutput); err != nil {
		return fmt.Errorf("start the test: %w", err)
	}
	for !r.test.hasExited() {
		select {
		case waiting := <-r.traffic.turns:
			err = r.admit(ctx, waiting)
			close(waiting.proceed)
		case <-time.After(pollInterval):
			err = r.tend(ctx)
		}
		if err != nil {
			return err
		}
	}
	r.test.kill()
	if err := r.tend(ctx); err != nil {
		return err
	}
	if status := r.test.status(); status != 0 {
		return r.harm(testFailed, "the test exited with status %d", status)
	}
	return r.checkpoint(ctx, atEnd)
}

// admit prepares for a write of the test. While the operator is disrupted, the test goes ahead without it.
func (r *run) admit(ctx context.Context, waiting turn) error {
	if err := r.tend(ctx); err != nil {
		return err
	}
	if r.operator == nil && r.hooks.InUse.Load() {
		// The write may need the operator's webhooks, as it would on Kubernetes. The test is not expected to retry.
		if err := r.recover(ctx); err != nil {
			return err
		}
	}
	step, afterDelete := r.traffic.nextStep()
	// A test that cleans up leaves nothing to compare at its end.
	if waiting.isDelete && !afterDelete && step > 1 && !slices.Contains(r.checkpoints, step) && r.operator != nil {
		// A held watch is released first, so that its harm is seen. Other runs hold it from the deletes on.
		if err := r.checkpoint(ctx, step); err != nil {
			return err
		}
	}
	began := time.Now()
	err := r.await(ctx, func() bool {
		if r.disrupted {
			return r.operator == nil && !r.hooks.InUse.Load() || r.operator != nil && (r.isIdle(pace) || time.Since(began) > longestPace/4)
		}
		return r.isIdle(pace) || time.Since(began) > longestPace && r.traffic.pulse().connected
	})
	if r.disrupted {
		r.outran, r.disruptedSince = true, time.Now()
	}
	step, _ = r.traffic.nextStep() // The write before may have ended only now.
	r.beginStep(step)
	r.traffic.stir()
	return err
}

// await tends the run until the condition holds.
func (r *run) await(ctx context.Context, condition func() bool) error {
	for {
		if err := r.tend(ctx); err != nil || condition() {
			return err
		}
		time.Sleep(pollInterval)
	}
}

// awaitIdle waits until the operator is served as usual and has been idle for a while. It gives up a time limit after that
// could first have begun.
func (r *run) awaitIdle(ctx context.Context, idleFor, limit time.Duration) (idle bool, err error) {
	since := time.Now()
	err = r.await(ctx, func() bool {
		if r.disrupted || !r.traffic.pulse().connected || r.stage.Debug {
			since = time.Now()
		}
		idle = !r.disrupted && r.isIdle(idleFor)
		return idle || time.Since(since) > limit
	})
	return idle, err
}

// isIdle reports whether nothing new has happened for a while, and the operator shows no sign of work. Its timers cannot be seen.
func (r *run) isIdle(idleFor time.Duration) bool {
	now := r.traffic.pulse()
	switch {
	case now.still < idleFor:
		return false
	case r.operator == nil:
		return true
	case !now.connected:
		return false
	}
	return now.still > idleFor+grace && !r.stage.Debug || !now.pending && !r.operator.isBusy()
}

// tend does what is due: it follows the cluster's writes, drives the fault, and watches over the operator.
func (r *run) tend(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	changed, err := r.history.catchUp()
	if changed {
		r.traffic.stir()
	}
	// This is read first, since a crash that fires later cannot have caused it.
	exited := r.operator != nil && r.operator.hasExited()
	if err == nil {
		err = r.driveFault(ctx)
	}
	switch {
	case err != nil:
		return err
	case r.operator == nil:
	case exited && r.fired && r.test == nil && !r.restarted:
		// It is usual to give up on an error at start-up, and leave the retry to the kubelet.
		return r.restart(ctx)
	case exited:
		return r.harm(operatorDied, "the operator exited with status %d", r.operator.status())
	case !r.traffic.pulse().connected && !r.stage.Debug && !r.operator.isBusy():
		if r.unconnected += pollInterval; r.unconnected > connectTimeout {
			return r.harm(operatorDied, "the operator made no request for objects within %v of its start", connectTimeout)
		}
	}
	if limit := r.known.timeLimit(r.Options); time.Since(r.traffic.began) > limit && !r.stage.Debug {
		return r.harm(testFailed, "the run had not ended after %v", limit.Round(time.Second))
	}
	return nil
}
