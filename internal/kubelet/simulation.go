package kubelet

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/podscript"
)

// simulation is the runtime that runs nothing: containers do what their Pod's annotations say.
type simulation struct {
	clock clock.PassiveClock

	mu sync.Mutex
	// moments has entries only for Pods with delays, which need finer times than a status keeps.
	moments map[types.UID]map[string]*runMoments
}

// runMoments is when things happened to a container's latest run. What has not is zero.
type runMoments struct {
	run                     int32
	asked, started, stopped time.Time
}

func newSimulation(clock clock.PassiveClock) *simulation {
	return &simulation{clock: clock, moments: map[types.UID]map[string]*runMoments{}}
}

// scriptOf returns the part of a Pod's script that applies to one container. RunTime is nil if the
// container runs until it is stopped.
func scriptOf(c container) podscript.Script {
	script, _ := podscript.Parse(c.pod.Annotations)
	switch c.role {
	case roleInit:
		script = podscript.Script{ImagePullFails: script.ImagePullFails, RunTime: new(script.InitRunTime), ExitCode: new(script.InitExitCode)}
	case roleSidecar:
		return podscript.Script{ImagePullFails: script.ImagePullFails}
	case roleEphemeral:
		return podscript.Script{}
	}
	if script.RunTime == nil && c.pod.Spec.RestartPolicy != corev1.RestartPolicyAlways {
		script.RunTime = new(time.Duration)
	}
	// Were such a Pod to end at once, so would each replacement, and the cluster would never settle.
	if script.RunTime != nil && bringsReplacement(c, ptr.Deref(script.ExitCode, 0)) {
		script.RunTime = new(max(*script.RunTime, time.Second))
	}
	return script
}

// bringsReplacement reports whether a container's own restart policy can end a Pod that its controller
// means to keep running.
func bringsReplacement(c container, exitCode int32) bool {
	return c.pod.Spec.RestartPolicy == corev1.RestartPolicyAlways && metav1.GetControllerOfNoCopy(c.pod) != nil &&
		!c.restartsAfter(exitCode) && (c.role == roleMain || exitCode != 0)
}

func (s *simulation) momentsOf(c container) *runMoments {
	s.mu.Lock()
	defer s.mu.Unlock()
	ofPod := s.moments[c.pod.UID]
	if ofPod == nil {
		ofPod = map[string]*runMoments{}
		s.moments[c.pod.UID] = ofPod
	}
	if m := ofPod[c.spec.Name]; m == nil || m.run != c.run() {
		ofPod[c.spec.Name] = &runMoments{run: c.run()}
	}
	return ofPod[c.spec.Name]
}

// first sets a moment unless it is set already, and returns it.
func first(moment *time.Time, now time.Time) time.Time {
	if moment.IsZero() {
		*moment = now
	}
	return *moment
}

func (s *simulation) start(_ context.Context, c container) Observation {
	script, now := scriptOf(c), s.clock.Now()
	if script.ImagePullFails {
		return failPull(c, now)
	}
	if script.StartDelay > 0 {
		if due := first(&s.momentsOf(c).asked, now).Add(script.StartDelay); due.After(now) {
			return Observation{Waiting: &corev1.ContainerStateWaiting{Reason: reasonCreating}, Next: due}
		}
	}
	return s.progress(c, script, now, now)
}

// failPull fails once and then backs off until the script changes, since a retry could only fail.
func failPull(c container, now time.Time) Observation {
	image := c.spec.Image
	switch reason := c.status.State.Waiting.Reason; {
	case c.spec.ImagePullPolicy == corev1.PullNever:
		return Observation{Waiting: &corev1.ContainerStateWaiting{
			Reason: reasonNeverPull, Message: fmt.Sprintf("Container image %q is not present with pull policy of Never", image),
		}}
	case reason == reasonPullError || reason == reasonPullBackOff:
		return Observation{Waiting: &corev1.ContainerStateWaiting{Reason: reasonPullBackOff, Message: fmt.Sprintf("Back-off pulling image %q", image)}}
	}
	return Observation{Next: now, Waiting: &corev1.ContainerStateWaiting{
		Reason: reasonPullError, Message: fmt.Sprintf("failed to pull image %q: the Pod is annotated %simage-pull=fail", image, podscript.Prefix),
	}}
}

func (s *simulation) observe(c container) Observation {
	return s.progress(c, scriptOf(c), c.status.State.Running.StartedAt.Time, s.clock.Now())
}

// progress returns how far a run has come.
func (s *simulation) progress(c container, script podscript.Script, started, now time.Time) Observation {
	if script.ReadyDelay > 0 || ptr.Deref(script.RunTime, 0) > 0 {
		started = first(&s.momentsOf(c).started, started)
	}
	seen := Observation{Ready: !script.NeverReady, lost: script.PhaseUnknown}
	if script.RunTime != nil {
		if seen.Next = started.Add(*script.RunTime); !seen.Next.After(now) {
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
	if script.RunTime != nil {
		end.ExitCode = exitTerminated // Work that was cut short must not count as done.
	}
	if script.ShutdownDelay > 0 {
		end.Ended = first(&s.momentsOf(c).stopped, now).Add(min(script.ShutdownDelay, grace))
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

func (s *simulation) forget(pod types.UID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.moments, pod)
}

// earlier returns the earlier of two times, of which zero means never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
