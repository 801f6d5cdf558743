package kubelet

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/kube/nodes"
	"kinship.dev/kinship/internal/kube/pods"
)

// conditionState is a condition without its type and times.
type conditionState struct {
	holds           bool
	reason, message string
}

func (s *podSync) setConditions() {
	initialized := unless(s.incompleteInits(), "ContainersNotInitialized", "incomplete")
	containersReady := unless(s.unreadyContainers(), "ContainersNotReady", "unready")
	switch phase := s.pod.Status.Phase; {
	case phase == corev1.PodSucceeded:
		initialized.reason = "PodCompleted"
		containersReady = conditionState{reason: "PodCompleted"}
	case phase == corev1.PodFailed && !s.cutShort:
		containersReady = conditionState{reason: "PodFailed"}
	}
	ready := containersReady
	if ready.holds {
		ready = s.gatesState()
	}
	if ready.holds && (s.lost || nodes.IsDown(s.node)) {
		ready = conditionState{}
	}

	// A kubelet lists its conditions after others', in this order.
	own := append(make([]corev1.PodCondition, 0, 6),
		s.condition(corev1.PodReadyToStartContainers, conditionState{holds: s.hasSandbox()}),
		s.condition(corev1.PodInitialized, initialized),
		s.condition(corev1.PodReady, ready),
		s.condition(corev1.ContainersReady, containersReady),
		s.condition(corev1.PodScheduled, conditionState{holds: true}),
	)
	if slices.ContainsFunc(s.inits, container.mayRestartAll) || slices.ContainsFunc(s.mains, container.mayRestartAll) {
		switch {
		case pods.IsFinished(s.pod):
			own = append(own, s.condition(corev1.AllContainersRestarting, containersReady))
		case s.isRestartingAll():
			own = append(own, *pods.Condition(s.pod, corev1.AllContainersRestarting))
		default:
			own = append(own, s.condition(corev1.AllContainersRestarting, conditionState{}))
		}
	}
	s.pod.Status.Conditions = append(withoutKubeletConditions(s.pod.Status.Conditions), own...)
}

func isKubeletCondition(name corev1.PodConditionType) bool {
	switch name {
	case corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled,
		corev1.AllContainersRestarting:
		return true
	}
	return false
}

func withoutKubeletConditions(conditions []corev1.PodCondition) []corev1.PodCondition {
	return slices.DeleteFunc(conditions, func(c corev1.PodCondition) bool { return isKubeletCondition(c.Type) })
}

// hasSandbox reports whether a real kubelet would have said that the Pod's sandbox is ready. It says so only after its
// first attempt to start containers, which includes their postStart hooks.
func (s *podSync) hasSandbox() bool {
	if s.pod.Status.PodIP == "" || pods.IsFinished(s.pod) {
		return false
	}
	if s.processes == nil || slices.ContainsFunc(s.inits, container.hasRun) || slices.ContainsFunc(s.mains, container.hasRun) {
		return true
	}
	return !s.inHook && !s.awaitsAddress
}

func (s *podSync) condition(name corev1.PodConditionType, state conditionState) corev1.PodCondition {
	condition := corev1.PodCondition{
		Type: name, Status: corev1.ConditionFalse, Reason: state.reason, Message: state.message,
		LastTransitionTime: s.now, ObservedGeneration: s.pod.Generation,
	}
	if state.holds {
		condition.Status = corev1.ConditionTrue
	}
	if old := pods.Condition(s.pod, name); old != nil && old.Status == condition.Status {
		condition.LastTransitionTime = old.LastTransitionTime
	}
	return condition
}

// unless returns a condition that is true unless some containers are to blame.
func unless(blamed []string, reason, state string) conditionState {
	if len(blamed) == 0 {
		return conditionState{holds: true}
	}
	return conditionState{reason: reason, message: fmt.Sprintf("containers with %s status: %s", state, blamed)}
}

func (s *podSync) incompleteInits() []string {
	if slices.ContainsFunc(s.mains, container.hasRun) {
		return nil
	}
	return names(s.inits, func(c container) bool {
		// A sidecar stays terminated only when the Pod is ending. If it has an ID, it had started by then.
		hadStarted := c.role == roleSidecar && c.hasEnded() && c.status.ContainerID != ""
		return !c.letsNextStart() && !hadStarted
	})
}

func (s *podSync) unreadyContainers() []string {
	unready := func(c container) bool { return c.role != roleInit && !c.status.Ready }
	return append(names(s.inits, unready), names(s.mains, unready)...)
}

func names(containers []container, chosen func(container) bool) []string {
	var result []string
	for _, c := range containers {
		if chosen(c) {
			result = append(result, c.spec.Name)
		}
	}
	return result
}

func (s *podSync) gatesState() conditionState {
	var closed []string
	for _, gate := range s.pod.Spec.ReadinessGates {
		switch condition := pods.Condition(s.pod, gate.ConditionType); {
		case condition == nil:
			closed = append(closed, fmt.Sprintf("corresponding condition of pod readiness gate %q does not exist.", gate.ConditionType))
		case condition.Status != corev1.ConditionTrue:
			const format = `the status of pod readiness gate %q is not "True", but %s`
			closed = append(closed, fmt.Sprintf(format, gate.ConditionType, condition.Status))
		}
	}
	if len(closed) > 0 {
		return conditionState{reason: "ReadinessGatesNotReady", message: strings.Join(closed, ", ")}
	}
	return conditionState{holds: true}
}
