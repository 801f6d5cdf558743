package kubelet

import (
	"context"
	"fmt"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/podscript"
	"kinship.dev/kinship/internal/reconcile"
)

// simulation is the runtime that runs nothing: containers do what their Pod's annotations say.
type simulation struct {
	clock clock.PassiveClock
	jobs  *reconcile.Cache[*batchv1.Job]

	mu sync.Mutex
	// times has entries only for Pods with delays, which need finer times than a status stores.
	times map[types.UID]map[string]*runTimes
}

// runTimes has the times of a container's latest run. Those that have not come yet are zero.
type runTimes struct {
	run                         int32
	requested, started, stopped time.Time
}

func newSimulation(clock clock.PassiveClock, jobs *reconcile.Cache[*batchv1.Job]) *simulation {
	return &simulation{clock: clock, jobs: jobs, times: map[types.UID]map[string]*runTimes{}}
}

// scriptOf returns the part of a Pod's script that applies to one container. RunTime is nil if the
// container runs until it is stopped.
func scriptOf(c container) podscript.Script {
	script, _ := podscript.Parse(c.pod.Annotations)
	switch c.role {
	case roleInit:
		runTime, exitCode := script.InitRunTime, script.InitExitCode
		script = podscript.Script{ImagePullFails: script.ImagePullFails, RunTime: &runTime, ExitCode: &exitCode}
	case roleSidecar:
		return podscript.Script{ImagePullFails: script.ImagePullFails}
	case roleEphemeral:
		return podscript.Script{}
	}
	if script.RunTime == nil && c.pod.Spec.RestartPolicy != corev1.RestartPolicyAlways {
		script.RunTime = new(time.Duration)
	}
	// If such a Pod ended at once, so would each replacement, and the cluster would never settle.
	if script.RunTime != nil && causesReplacement(c, ptr.Deref(script.ExitCode, 0)) {
		script.RunTime = new(max(*script.RunTime, time.Second))
	}
	return script
}

// causesReplacement reports whether a container's own restart policy can end a Pod that its controller
// means to keep running.
func causesReplacement(c container, exitCode int32) bool {
	return c.pod.Spec.RestartPolicy == corev1.RestartPolicyAlways && metav1.GetControllerOfNoCopy(c.pod) != nil &&
		!c.restartsAfter(exitCode) && (c.role == roleMain || exitCode != 0)
}

func (s *simulation) timesOf(c container) *runTimes {
	s.mu.Lock()
	defer s.mu.Unlock()
	ofPod := s.times[c.pod.UID]
	if ofPod == nil {
		ofPod = map[string]*runTimes{}
		s.times[c.pod.UID] = ofPod
	}
	if m := ofPod[c.spec.Name]; m == nil || m.run != c.run() {
		ofPod[c.spec.Name] = &runTimes{run: c.run()}
	}
	return ofPod[c.spec.Name]
}

// setOnce sets a time unless it is set already, and returns it.
func setOnce(t *time.Time, now time.Time) time.Time {
	if t.IsZero() {
		*t = now
	}
	return *t
}

func (s *simulation) pull(_ context.Context, c container) Observation {
	if scriptOf(c).ImagePullFails {
		return failPull(c, s.clock.Now())
	}
	if c.spec.ImagePullPolicy == corev1.PullAlways {
		return Observation{Pulled: PulledMessage(c.spec.Image, 0, 0)}
	}
	return Observation{}
}

func (s *simulation) start(_ context.Context, c container) Observation {
	script, now := scriptOf(c), s.clock.Now()
	if script.StartDelay > 0 {
		if due := setOnce(&s.timesOf(c).requested, now).Add(script.StartDelay); due.After(now) {
			return Observation{Waiting: Creating().Waiting, Next: due}
		}
	}
	return s.progress(c, script, now, now)
}

// failPull fails once and then backs off until the script changes, since a retry could only fail.
func failPull(c container, now time.Time) Observation {
	waiting := func(reason, format string) *corev1.ContainerStateWaiting {
		return &corev1.ContainerStateWaiting{Reason: reason, Message: fmt.Sprintf(format, c.spec.Image)}
	}
	if c.spec.ImagePullPolicy == corev1.PullNever {
		return Observation{Waiting: waiting(reasonNeverPull, "Container image %q is not present with pull policy of Never")}
	}
	if reason := c.status.State.Waiting.Reason; reason == reasonPullError || reason == reasonPullBackOff {
		return Observation{Waiting: waiting(reasonPullBackOff, "Back-off pulling image %q")}
	}
	const failure = "failed to pull image %q: the Pod is annotated " + podscript.Prefix + "image-pull=fail"
	return Observation{Waiting: waiting(reasonPullError, failure), Next: now}
}

func (s *simulation) observe(c container) Observation {
	return s.progress(c, scriptOf(c), c.status.State.Running.StartedAt.Time, s.clock.Now())
}

// progress returns how far a run has come.
func (s *simulation) progress(c container, script podscript.Script, started, now time.Time) Observation {
	if script.ReadyDelay > 0 || ptr.Deref(script.RunTime, 0) > 0 {
		started = setOnce(&s.timesOf(c).started, started)
	}
	seen := Observation{Ready: !script.NeverReady, lost: script.PhaseUnknown}
	if script.RunTime != nil {
		seen.Next = started.Add(*script.RunTime)
		switch {
		case seen.Next.After(now):
		case script.ExitCode == nil && isHelmTest(c.pod, s.jobs):
			return Observation{Ended: seen.Next, ExitCode: 1, Message: testNotRun}
		default:
			return Observation{Ended: seen.Next, ExitCode: ptr.Deref(script.ExitCode, 0)}
		}
	}
	if readyAt := started.Add(script.ReadyDelay); script.ReadyDelay > 0 && readyAt.After(now) {
		seen.Ready, seen.Next = false, earlier(seen.Next, readyAt)
	}
	return seen
}

func (s *simulation) stop(c container, grace time.Duration) Observation {
	script, now := scriptOf(c), s.clock.Now()
	end := Observation{Ended: now, ExitCode: ptr.Deref(script.ExitCode, 0)}
	if script.RunTime != nil && c.podEnds {
		end.ExitCode = exitTerminated // Work that was cut short for good must not count as done.
	}
	if script.ShutdownDelay > 0 {
		end.Ended = setOnce(&s.timesOf(c).stopped, now).Add(min(script.ShutdownDelay, grace))
		if script.ShutdownDelay > grace {
			end.ExitCode = exitKilled
		}
	}
	seen := s.observe(c)
	switch {
	case !seen.Ended.IsZero() && !seen.Ended.After(end.Ended):
		return seen
	case !end.Ended.After(now):
		return end
	}
	seen.Next = earlier(seen.Next, end.Ended)
	return seen
}

func (*simulation) isLaunched(container) bool { return false }

func (*simulation) hasLost([]container) bool { return false }

func (s *simulation) forget(pod types.UID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.times, pod)
}
