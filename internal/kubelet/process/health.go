//go:build linux

package process

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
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

// checkHealth runs the postStart hook and then the probes. Only the readiness probe goes on once the run is being stopped.
func (r *run) checkHealth(alive context.Context) {
	untilStop, cancel := until(alive, r.stopping)
	defer cancel()
	if !r.postStart(untilStop) || !r.awaitStartup(untilStop) {
		return
	}
	var readiness sync.WaitGroup
	defer readiness.Wait()
	readiness.Go(func() {
		for ready := range r.results(alive, "Readiness", r.Spec.ReadinessProbe) {
			r.report(func(seen *kubelet.Observation) { seen.Ready = ready })
		}
	})
	for live := range r.results(untilStop, "Liveness", r.Spec.LivenessProbe) {
		if !live {
			r.kill(r.probeKillMessage("liveness"), r.Spec.LivenessProbe.TerminationGracePeriodSeconds)
			return
		}
	}
}

// awaitProbes describes a container that runs, and has not been probed yet.
func (r *run) awaitProbes(seen *kubelet.Observation) {
	seen.Waiting, seen.InHook = nil, false
	seen.Starting = r.Spec.StartupProbe != nil
	seen.Ready = !seen.Starting && r.Spec.ReadinessProbe == nil
}

// postStart reports whether the container has no postStart hook, or one that succeeded.
func (r *run) postStart(ctx context.Context) bool {
	hook := r.hooks().PostStart
	if hook == nil {
		return true
	}
	err := r.target().Hook(ctx, hook)
	r.hookOver.set()
	switch {
	case ctx.Err() != nil:
		return false
	case err != nil:
		r.hookFailed("PostStartHook", err)
		r.kill("FailedPostStartHook", nil)
		return false
	}
	r.report(r.awaitProbes)
	return true
}

// awaitStartup reports whether the container has no startup probe, or one that succeeded.
func (r *run) awaitStartup(ctx context.Context) bool {
	for started := range r.results(ctx, "Startup", r.Spec.StartupProbe) {
		if started {
			r.report(func(seen *kubelet.Observation) { seen.Starting, seen.Ready = false, r.Spec.ReadinessProbe == nil })
		} else {
			r.kill(r.probeKillMessage("startup"), r.Spec.StartupProbe.TerminationGracePeriodSeconds)
		}
		return started
	}
	return r.Spec.StartupProbe == nil
}

// results yields nothing for a probe that is nil.
func (r *run) results(ctx context.Context, kind string, p *corev1.Probe) iter.Seq[bool] {
	if p == nil {
		return func(func(bool) bool) {}
	}
	return r.target().Results(ctx, p, r.observe().Began, func(err error) {
		outcome := " probe failed: "
		if errors.As(err, &probe.UnknownError{}) {
			outcome = " probe errored and resulted in unknown state: "
		}
		if !r.process.HasExited() {
			r.record(corev1.EventTypeWarning, "Unhealthy", kind+outcome+err.Error())
		}
	})
}

// probeKillMessage returns the message of the Killing Event after a failed probe. If no container would be left, a kubelet
// stops the whole Pod instead, and the message does not name the probe.
func (r *run) probeKillMessage(kind string) string {
	message := "Container " + r.Spec.Name + " failed " + kind + " probe"
	if pods.RestartPolicy(r.Pod, r.Spec) != corev1.RestartPolicyNever {
		return message + ", will be restarted"
	}
	hasOthers := slices.ContainsFunc(r.Pod.Spec.Containers, func(c corev1.Container) bool {
		other := r.pod.latestRun(c.Name)
		return c.Name != r.Spec.Name && (other == nil || other.observe().Ended.IsZero())
	})
	if hasOthers {
		return message
	}
	return "Stopping container " + r.Spec.Name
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
		Spec: r.Spec, Address: r.Pod.Status.PodIP, Exec: r.execForOutput, Dial: r.pod.dialFromNode, Release: r.pod.runtime.release,
	}
}

// execForOutput runs the command of a probe or hook, and returns the end of its output.
func (r *run) execForOutput(ctx context.Context, args []string, timeout time.Duration) (code int, output string, err error) {
	const maxLines, maxBytes = 100, 10 << 10
	var stdout, stderr containerlog.Log
	code, err = r.exec(ctx, sandbox.Command{Args: args, Timeout: timeout, Stdout: &stdout, Stderr: &stderr})
	stdout.Close()
	stderr.Close()
	return code, strings.ToValidUTF8(stdout.Last(maxLines, maxBytes)+stderr.Last(maxLines, maxBytes), "\uFFFD"), err
}

func (r *run) exec(ctx context.Context, command sandbox.Command) (int, error) {
	if len(command.Args) == 0 {
		return 0, errors.New("the command is empty")
	}
	command.Args = r.pod.runtime.config.Programs.locate(r.Spec.Image, command.Args)
	return r.process.Exec(ctx, command)
}
