package kubelet

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/pods"
)

// advance takes a container through ending, restarting and starting, until it runs or has to wait.
// The back-off ends the loop for one that keeps crashing.
func (s *podSync) advance(c container) {
	switch {
	case c.role != roleEphemeral && s.isRestartingAll():
		return
	case c.isRunning() && c.isOutdated():
		if s.announceStops {
			s.record(event{routine, c, "Killing", "Container " + c.spec.Name + " definition changed, will be restarted"})
		}
		if !s.stop(c, s.gracePeriod()) {
			return
		}
		c.awaitRestart()
	case c.isRunning():
		s.follow(c, s.containers.observe(c))
	}
	for !c.isRunning() {
		if c.hasEnded() && !s.restartIfDue(c) {
			return
		}
		if waiting := s.start(c); waiting != nil {
			if *waiting != *c.status.State.Waiting {
				c.status.State.Waiting = waiting
				s.recordWaiting(c)
			}
			return
		}
	}
}

// restartIfDue applies the restart rules and policy to a container that has ended, and reports whether it can start again now.
func (s *podSync) restartIfDue(c container) bool {
	exitCode := c.status.State.Terminated.ExitCode
	if c.ruleFor(exitCode) == corev1.ContainerRestartRuleActionRestartAllContainers {
		s.beginRestartingAll()
		return false
	}
	if !c.restartsAfter(exitCode) {
		return false
	}
	c.awaitRestart()
	return true
}

// follow updates a container that the kubelet has not asked to stop. One that failed a probe has failed, whatever its exit code.
func (s *podSync) follow(c container, seen Observation) {
	s.update(c, seen)
	if seen.Unhealthy && c.hasSucceeded() && c.restartsAfter(exitKilled) {
		c.awaitRestart()
	}
}

// start starts a waiting container, or returns why it has to go on waiting.
func (s *podSync) start(c container) *corev1.ContainerStateWaiting {
	if !s.containers.isLaunched(c) {
		if waiting := s.prepare(c); waiting != nil {
			return waiting
		}
	}
	seen := s.containers.start(s.ctx, c)
	isAnnounced := s.memory.hook != "" && s.memory.hook == c.runID()
	if seen.InHook && !isAnnounced {
		s.memory.hook = c.runID()
		s.recordStart(c)
	}
	if seen.Waiting != nil {
		s.syncAt(seen.Next)
		s.inHook = s.inHook || seen.InHook
		return seen.Waiting
	}
	s.beginRun(c, seen)
	if seen.Reason == ReasonStartError {
		s.record(event{kind: created, about: c})
		s.record(event{warning, c, "Failed", "Error: " + seen.Message})
	} else if !isAnnounced {
		s.recordStart(c)
	}
	s.follow(c, seen)
	return nil
}

// prepare takes the steps before a container is created, in a real kubelet's order. It returns why it must wait, or nil.
func (s *podSync) prepare(c container) *corev1.ContainerStateWaiting {
	if pause := c.backOff(); pause > 0 {
		if due := c.status.LastTerminationState.Terminated.FinishedAt.Add(pause); due.After(s.now.Time) {
			s.syncAt(due)
			message := fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", pause, c.spec.Name, describe(s.pod))
			return &corev1.ContainerStateWaiting{Reason: reasonCrashLoop, Message: message}
		}
	}
	if s.inHook {
		return c.status.State.Waiting
	}
	if problem := imageNameProblem(c.spec.Image); problem != "" {
		return &corev1.ContainerStateWaiting{Reason: reasonInvalidImage, Message: problem}
	}
	seen := s.containers.pull(s.ctx, c)
	if seen.Waiting != nil {
		s.syncAt(seen.Next)
		if *seen.Waiting == *Creating().Waiting {
			return c.status.State.Waiting // A container keeps its reason for waiting while a pull is under way.
		}
		return seen.Waiting
	}
	if seen.Pulled != "" {
		if s.pulled == nil {
			s.pulled = map[string]string{}
		}
		s.pulled[c.spec.Name] = seen.Pulled
	}
	if problem := s.configProblem(c); problem != "" {
		return Misconfigured(problem).Waiting
	}
	return nil
}

// beginRun puts a new run in a waiting container's status.
func (s *podSync) beginRun(c container, seen Observation) {
	status := c.status
	status.ContainerID, status.RestartCount = c.runID(), c.run()
	status.Image, status.ImageID = c.spec.Image, c.spec.Image
	status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: s.now}}
	if !seen.Began.IsZero() {
		status.State.Running.StartedAt, status.Image = wholeSeconds(seen.Began), seen.Image
		status.ImageID, status.User = cmp.Or(seen.ImageID, seen.Image), seen.User
		if c.isOutdated() {
			s.syncAt(s.now.Time)
		}
	}
}

func (s *podSync) gracePeriod() time.Duration {
	return pods.Seconds(ptr.Deref(cmp.Or(s.pod.DeletionGracePeriodSeconds, s.pod.Spec.TerminationGracePeriodSeconds), 0))
}

// stop asks a container to stop, and reports whether it has.
func (s *podSync) stop(c container, grace time.Duration) bool {
	if c.isWaiting() && s.containers.isLaunched(c) {
		s.beginRun(c, Observation{})
	}
	if c.isRunning() {
		s.update(c, s.containers.stop(c, grace))
	}
	return !c.isRunning()
}

// update puts what the runtime has seen of a running container in its status.
func (s *podSync) update(c container, seen Observation) {
	status, running := c.status, seen.Ended.IsZero()
	s.syncAt(seen.Next)
	s.lost = s.lost || seen.lost
	status.Started = new(running && !seen.Starting)
	if running || status.Resources == nil {
		// A resize takes effect at once.
		status.Resources, status.AllocatedResources = c.spec.Resources.DeepCopy(), c.spec.Resources.Requests.DeepCopy()
	}
	if running {
		status.Ready = seen.Ready && (c.role == roleMain || c.role == roleSidecar)
		return
	}
	ended := &corev1.ContainerStateTerminated{
		ExitCode: seen.ExitCode, Reason: "Completed", Message: seen.Message, ContainerID: status.ContainerID,
		StartedAt: status.State.Running.StartedAt, FinishedAt: wholeSeconds(seen.Ended),
	}
	if seen.ExitCode != 0 {
		ended.Reason = cmp.Or(seen.Reason, "Error")
	}
	status.State = corev1.ContainerState{Terminated: ended}
	status.Ready = c.role == roleInit && seen.ExitCode == 0
}

// describe names a Pod as a kubelet's messages do.
func describe(pod *corev1.Pod) string {
	return fmt.Sprintf("%s_%s(%s)", pod.Name, pod.Namespace, pod.UID)
}
