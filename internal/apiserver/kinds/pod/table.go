package pod

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/cell"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/pods"
)

func podColumns() []rules.Column[*corev1.Pod] {
	return []rules.Column[*corev1.Pod]{
		rules.NameColumn[*corev1.Pod](),
		rules.Text("Ready", "How many of the containers are ready.", func(p *corev1.Pod) string {
			s := summarize(p)
			return fmt.Sprintf("%d/%d", s.ready, s.total)
		}),
		rules.Text("Status", "The state of the Pod's containers, in a word.", func(p *corev1.Pod) string { return summarize(p).status }),
		rules.Timed("Restarts", "How often containers have restarted, and when last.", func(p *corev1.Pod, now time.Time) string {
			return summarize(p).restarts.describe(now)
		}),
		rules.AgeColumn[*corev1.Pod](),
		rules.Text("IP", "The Pod's address.", func(p *corev1.Pod) string { return cmp.Or(p.Status.PodIP, cell.None) }).Wide(),
		rules.Text("Node", "The node that runs the Pod.", func(p *corev1.Pod) string { return cmp.Or(p.Spec.NodeName, cell.None) }).Wide(),
		rules.Text("Nominated Node", "The node that the Pod is waiting for.", func(p *corev1.Pod) string {
			return cmp.Or(p.Status.NominatedNodeName, cell.None)
		}).Wide(),
		rules.Text("Readiness Gates", "How many of the readiness gates are open.", describeGates).Wide(),
	}
}

func describeGates(pod *corev1.Pod) string {
	if len(pod.Spec.ReadinessGates) == 0 {
		return cell.None
	}
	open := 0
	for _, gate := range pod.Spec.ReadinessGates {
		if hasCondition(pod, gate.ConditionType) {
			open++
		}
	}
	return fmt.Sprintf("%d/%d", open, len(pod.Spec.ReadinessGates))
}

func hasCondition(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	condition := pods.Condition(pod, kind)
	return condition != nil && condition.Status == corev1.ConditionTrue
}

type restarts struct {
	count int
	last  time.Time
}

func (r *restarts) add(status *corev1.ContainerStatus) {
	r.count += int(status.RestartCount)
	if ended := status.LastTerminationState.Terminated; ended != nil && ended.FinishedAt.After(r.last) {
		r.last = ended.FinishedAt.Time
	}
}

func (r restarts) describe(now time.Time) string {
	if r.count == 0 || r.last.IsZero() {
		return strconv.Itoa(r.count)
	}
	return fmt.Sprintf("%d (%s ago)", r.count, rules.Since(r.last, now))
}

// summary holds the values of the Ready, Status and Restarts columns.
type summary struct {
	ready, total    int
	status          string
	restarts        restarts
	sidecarRestarts restarts
}

func summarize(pod *corev1.Pod) summary {
	s := summary{total: len(pod.Spec.Containers), status: cmp.Or(pod.Status.Reason, string(pod.Status.Phase))}
	if scheduled := pods.Condition(pod, corev1.PodScheduled); scheduled != nil && scheduled.Reason == corev1.PodReasonSchedulingGated {
		s.status = corev1.PodReasonSchedulingGated
	}
	if done := s.readInitContainers(pod); done || hasCondition(pod, corev1.PodInitialized) {
		s.readContainers(pod)
	}
	switch {
	case pod.DeletionTimestamp == nil:
	case pod.Status.Reason == "NodeLost":
		s.status = "Unknown"
	case !pods.IsFinished(pod):
		s.status = "Terminating"
	}
	return s
}

// readInitContainers stops at the first init container that blocks the Pod. It returns true if none does.
func (s *summary) readInitContainers(pod *corev1.Pod) bool {
	var sidecars []string
	for i := range pod.Spec.InitContainers {
		if c := &pod.Spec.InitContainers[i]; pods.IsSidecar(c) {
			sidecars = append(sidecars, c.Name)
		}
	}
	s.total += len(sidecars)
	for i := range pod.Status.InitContainerStatuses {
		status := &pod.Status.InitContainerStatuses[i]
		s.restarts.add(status)
		sidecar := slices.Contains(sidecars, status.Name)
		if sidecar {
			s.sidecarRestarts.add(status)
		}
		switch ended, waiting := status.State.Terminated, status.State.Waiting; {
		case ended != nil && ended.ExitCode == 0:
			continue
		case sidecar && status.Started != nil && *status.Started:
			if status.Ready {
				s.ready++
			}
			continue
		case ended != nil:
			s.status = "Init:" + describeEnd(ended)
		case waiting != nil && waiting.Reason != "" && waiting.Reason != "PodInitializing":
			s.status = "Init:" + waiting.Reason
		default:
			s.status = fmt.Sprintf("Init:%d/%d", i, len(pod.Spec.InitContainers))
		}
		return false
	}
	return true
}

// readContainers takes the Pod's status from the first container that is waiting or terminated.
func (s *summary) readContainers(pod *corev1.Pod) {
	s.restarts = s.sidecarRestarts
	running := false
	for i := len(pod.Status.ContainerStatuses) - 1; i >= 0; i-- {
		status := &pod.Status.ContainerStatuses[i]
		s.restarts.add(status)
		switch state := status.State; {
		case state.Waiting != nil && state.Waiting.Reason != "":
			s.status = state.Waiting.Reason
		case state.Terminated != nil:
			s.status = describeEnd(state.Terminated)
		case state.Running != nil && status.Ready:
			running = true
			s.ready++
		}
	}
	switch {
	case s.status != "Completed":
	case running && hasCondition(pod, corev1.PodReady):
		s.status = "Running"
	case running:
		s.status = "NotReady"
	}
}

func describeEnd(ended *corev1.ContainerStateTerminated) string {
	switch {
	case ended.Reason != "":
		return ended.Reason
	case ended.Signal != 0:
		return fmt.Sprintf("Signal:%d", ended.Signal)
	}
	return fmt.Sprintf("ExitCode:%d", ended.ExitCode)
}
