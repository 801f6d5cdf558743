package kubelet

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/kube/pods"
)

// A Pod runs its init containers again in two cases: after its node's reboot, and under a RestartAllContainers rule.

// restartAllPause stands for the time that a real kubelet takes to remove a Pod's containers. There is no back-off, so
// without it a container that fails at once would restart its Pod at full speed.
const restartAllPause = time.Second

// recoverFromReboot starts a Pod from its first init container if its processes ended when Kinship did.
// Simulated containers have nothing to lose, so a Pod that has only those carries on.
func (s *podSync) recoverFromReboot() {
	every := slices.Concat(s.inits, s.mains)
	if len(s.inits) == 0 || s.isEnding() || !s.containers.hasLost(every) {
		return
	}
	for _, c := range every {
		if c.isRunning() {
			s.update(c, Observation{Ended: s.now.Time, ExitCode: ExitUnknown, Reason: ReasonUnknown})
		}
	}
	if s.pod.Spec.RestartPolicy == corev1.RestartPolicyNever {
		return // Such a Pod gets no second sandbox.
	}
	for _, c := range every {
		staysEnded := c.role == roleMain && c.hasEnded() && !c.restartsAfter(c.status.State.Terminated.ExitCode)
		if staysEnded || !c.hasRun() {
			continue
		}
		if c.hasEnded() {
			c.awaitRestart()
		}
		c.status.State.Waiting = &corev1.ContainerStateWaiting{Reason: reasonInitializing}
		c.status.Ready = false
	}
}

// awaitsInitAgain reports whether a container that has run is waiting for the Pod to be initialized again.
func (c container) awaitsInitAgain() bool {
	if !c.isWaiting() || !c.hasRun() {
		return false
	}
	reason := c.status.State.Waiting.Reason
	return reason == reasonInitializing || reason == reasonRestartingAll
}

func (s *podSync) isRestartingAll() bool {
	condition := pods.Condition(s.pod, corev1.AllContainersRestarting)
	return condition != nil && condition.Status == corev1.ConditionTrue
}

func (s *podSync) beginRestartingAll() {
	restarting := conditionState{holds: true, reason: "RestartAllContainersStarted", message: "container exited with restart policy rule"}
	pods.SetCondition(s.pod, s.condition(corev1.AllContainersRestarting, restarting))
}

// finishRestartingAll kills the Pod's containers, with no grace period, and reports whether they can now start again.
func (s *podSync) finishRestartingAll() bool {
	every := slices.Concat(s.inits, s.mains)
	stopped := true
	for _, c := range every {
		stopped = s.stop(c, 0) && stopped
	}
	if !stopped {
		return false
	}
	const message = "The container is removed because RestartAllContainers in place"
	for _, c := range every {
		if c.hasRun() {
			c.status.Ready = false
			c.status.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reasonRestartingAll, Message: message}}
			c.status.LastTerminationState = corev1.ContainerState{
				Terminated: &corev1.ContainerStateTerminated{ExitCode: exitKilled, Reason: reasonRestartingAll, Message: message},
			}
		}
	}
	due := pods.Condition(s.pod, corev1.AllContainersRestarting).LastTransitionTime.Add(restartAllPause)
	if due.After(s.now.Time) {
		s.syncAt(due)
		return false
	}
	pods.SetCondition(s.pod, s.condition(corev1.AllContainersRestarting, conditionState{}))
	return true
}

// mayRestartAll reports whether a container has a RestartAllContainers rule.
func (c container) mayRestartAll() bool {
	return slices.ContainsFunc(c.spec.RestartPolicyRules, func(rule corev1.ContainerRestartRule) bool {
		return rule.Action == corev1.ContainerRestartRuleActionRestartAllContainers
	})
}
