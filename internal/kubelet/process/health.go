//go:build linux

package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kubelet"
	"kinship.dev/kinship/internal/kubelet/process/containerlog"
	"kinship.dev/kinship/internal/kubelet/process/probe"
	"kinship.dev/kinship/internal/kubelet/sandbox"
)

// tend runs the postStart hook and then the probes. Only readiness is still probed once the run is being stopped.
func (r *run) tend(alive context.Context) {
	wanted, cancel := until(alive, r.unwanted)
	defer cancel()
	if !r.postStart(wanted) || !r.startUp(wanted) {
		return
	}
	var readiness sync.WaitGroup
	defer readiness.Wait()
	readiness.Go(func() {
		for ready := range r.verdicts(alive, "Readiness", r.Spec.ReadinessProbe) {
			r.report(func(seen *kubelet.Observation) { seen.Ready = ready })
		}
	})
	for lives := range r.verdicts(wanted, "Liveness", r.Spec.LivenessProbe) {
		if !lives {
			r.kill("Container "+r.Spec.Name+" failed liveness probe, will be restarted", r.Spec.LivenessProbe.TerminationGracePeriodSeconds)
			return
		}
	}
}

// awaitProbes describes a container that runs, and has yet to be probed.
func (r *run) awaitProbes(seen *kubelet.Observation) {
	seen.Waiting, seen.InHook = nil, false
	seen.Starting = r.Spec.StartupProbe != nil
	seen.Ready = !seen.Starting && r.Spec.ReadinessProbe == nil
}

func (r *run) postStart(wanted context.Context) bool {
	hook := r.hooks().PostStart
	if hook == nil {
		return true
	}
	switch err := r.target().Hook(wanted, hook); {
	case wanted.Err() != nil:
	case err != nil:
		r.record(corev1.EventTypeWarning, "FailedPostStartHook", "PostStartHook failed: "+err.Error())
		r.kill("FailedPostStartHook", nil)
	default:
		r.report(r.awaitProbes)
		return true
	}
	return false
}

func (r *run) startUp(wanted context.Context) bool {
	for started := range r.verdicts(wanted, "Startup", r.Spec.StartupProbe) {
		if started {
			r.report(func(seen *kubelet.Observation) { seen.Starting, seen.Ready = false, r.Spec.ReadinessProbe == nil })
		} else {
			r.kill("Container "+r.Spec.Name+" failed startup probe, will be restarted", r.Spec.StartupProbe.TerminationGracePeriodSeconds)
		}
		return started
	}
	return r.Spec.StartupProbe == nil
}

// verdicts has none for a probe that is nil.
func (r *run) verdicts(ctx context.Context, kind string, p *corev1.Probe) iter.Seq[bool] {
	if p == nil {
		return func(func(bool) bool) {}
	}
	return r.target().Verdicts(ctx, p, r.observe().Began, func(err error) {
		r.record(corev1.EventTypeWarning, "Unhealthy", kind+" probe failed: "+err.Error())
	})
}

// kill stops an unhealthy run, with the Pod's grace period unless it is given another.
func (r *run) kill(why string, graceSeconds *int64) {
	r.record(corev1.EventTypeNormal, "Killing", why)
	r.report(func(seen *kubelet.Observation) { seen.Unhealthy = true })
	grace := ptr.Deref(cmp.Or(graceSeconds, r.Pod.Spec.TerminationGracePeriodSeconds), 0)
	r.stop(time.Now().Add(pods.Seconds(grace)))
}

func (r *run) target() probe.Target {
	return probe.Target{
		Spec: r.Spec, Address: r.Pod.Status.PodIP, Exec: r.execQuietly,
		Dial: r.pod.dialFromNode,
	}
}

// execQuietly returns the end of a failed command's output as the error.
func (r *run) execQuietly(ctx context.Context, args []string) error {
	const maxLines, maxBytes = 10, 1024
	var output containerlog.Log
	command := sandbox.Command{Args: args, Stdout: &output, Stderr: &output}
	if deadline, has := ctx.Deadline(); has {
		command.Timeout = max(time.Until(deadline), time.Millisecond)
	}
	code, err := r.exec(ctx, command)
	output.Close()
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("command timed out after %s", command.Timeout.Round(time.Second))
	case err != nil || code == 0:
		return err
	}
	text := strings.ToValidUTF8(strings.TrimSpace(output.Last(maxLines, maxBytes)), "\uFFFD")
	return errors.New(cmp.Or(text, fmt.Sprintf("exit code %d", code)))
}

func (r *run) exec(ctx context.Context, command sandbox.Command) (int, error) {
	if len(command.Args) == 0 {
		return 0, errors.New("the command is empty")
	}
	command.Args = r.pod.runtime.config.Images.locate(r.Spec.Image, command.Args)
	return r.process.Exec(ctx, command)
}
