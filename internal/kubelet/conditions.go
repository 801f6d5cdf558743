package kubelet

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/kube/nodes"
	"kinship.dev/kinship/internal/kube/pods"
)

// verdict is a condition without its type and times.
type verdict struct {
	holds           bool
	reason, message string
}

func (t *turn) setConditions() {
	initialized := unless(t.incompleteInits(), "ContainersNotInitialized", "incomplete")
	containersReady := unless(t.unreadyContainers(), "ContainersNotReady", "unready")
	switch t.pod.Status.Phase {
	case corev1.PodSucceeded:
		initialized.reason, containersReady = "PodCompleted", verdict{reason: "PodCompleted"}
	case corev1.PodFailed:
		containersReady = verdict{reason: "PodFailed"}
	}
	ready := containersReady
	if ready.holds {
		ready = t.gatesVerdict()
	}
	if ready.holds && (t.lost || nodes.IsDown(t.node)) {
		ready = verdict{}
	}

	// A kubelet lists its conditions after others', in this order.
	own := [...]corev1.PodCondition{
		t.condition(corev1.PodReadyToStartContainers, verdict{holds: t.pod.Status.PodIP != "" && !pods.IsFinished(t.pod)}),
		t.condition(corev1.PodInitialized, initialized),
		t.condition(corev1.PodReady, ready),
		t.condition(corev1.ContainersReady, containersReady),
		t.condition(corev1.PodScheduled, verdict{holds: true}),
	}
	t.pod.Status.Conditions = slices.DeleteFunc(t.pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return slices.ContainsFunc(own[:], func(o corev1.PodCondition) bool { return o.Type == c.Type })
	})
	t.pod.Status.Conditions = append(t.pod.Status.Conditions, own[:]...)
}

func (t *turn) condition(name corev1.PodConditionType, v verdict) corev1.PodCondition {
	condition := corev1.PodCondition{
		Type: name, Status: corev1.ConditionFalse, Reason: v.reason, Message: v.message,
		LastTransitionTime: t.now, ObservedGeneration: t.pod.Generation,
	}
	if v.holds {
		condition.Status = corev1.ConditionTrue
	}
	if old := pods.Condition(t.pod, name); old != nil && old.Status == condition.Status {
		condition.LastTransitionTime = old.LastTransitionTime
	}
	return condition
}

// unless returns a verdict that holds unless there are containers to blame.
func unless(blamed []string, reason, state string) verdict {
	if len(blamed) == 0 {
		return verdict{holds: true}
	}
	return verdict{reason: reason, message: fmt.Sprintf("containers with %s status: %s", state, blamed)}
}

func (t *turn) incompleteInits() []string {
	if slices.ContainsFunc(t.mains, container.hasRun) {
		return nil
	}
	// A sidecar has ended only if the Pod is ending, and by then it had done its part.
	return names(t.inits, func(c container) bool { return !c.letsNextStart() && (c.role != roleSidecar || !c.hasEnded()) })
}

func (t *turn) unreadyContainers() []string {
	unready := func(c container) bool { return c.role != roleInit && !c.status.Ready }
	return append(names(t.inits, unready), names(t.mains, unready)...)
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

func (t *turn) gatesVerdict() verdict {
	var closed []string
	for _, gate := range t.pod.Spec.ReadinessGates {
		switch condition := pods.Condition(t.pod, gate.ConditionType); {
		case condition == nil:
			closed = append(closed, fmt.Sprintf("corresponding condition of pod readiness gate %q does not exist.", gate.ConditionType))
		case condition.Status != corev1.ConditionTrue:
			closed = append(closed, fmt.Sprintf(`the status of pod readiness gate %q is not "True", but %s`, gate.ConditionType, condition.Status))
		}
	}
	if len(closed) > 0 {
		return verdict{reason: "ReadinessGatesNotReady", message: strings.Join(closed, ", ")}
	}
	return verdict{holds: true}
}
