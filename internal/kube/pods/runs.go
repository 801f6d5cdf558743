package pods

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// A Run is one run of a container, as its Pod's status reports it.
type Run struct {
	// Number counts the container's runs from zero.
	Number int32
	// State is either running or terminated.
	State corev1.ContainerState
}

// RunToShow returns the run whose log a client gets: a container's latest, or the one before.
func RunToShow(pod *corev1.Pod, container string, previous bool) (Run, error) {
	refuse := func(format string, args ...any) (Run, error) {
		return Run{}, apierrors.NewBadRequest(fmt.Sprintf(format, args...))
	}
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses, pod.Status.EphemeralContainerStatuses)
	i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == container })
	if i < 0 {
		return refuse("container %q in pod %q is waiting to start: no kubelet has reported on it", container, pod.Name)
	}
	status := statuses[i]
	waiting, hasLast := status.State.Waiting, status.LastTerminationState.Terminated != nil
	switch {
	case previous && !hasLast:
		return refuse("previous terminated container %q in pod %q not found", container, pod.Name)
	case waiting != nil && !hasLast:
		return refuse("container %q in pod %q is waiting to start: %s", container, pod.Name, waiting.Reason)
	case waiting != nil:
		return Run{status.RestartCount, status.LastTerminationState}, nil
	case previous:
		return Run{status.RestartCount - 1, status.LastTerminationState}, nil
	}
	return Run{status.RestartCount, status.State}, nil
}
