package kubelet

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/pods"
)

// sameReport reports whether two statuses agree on what a kubelet reports. It runs for every change to a Pod, so it
// compares fields directly, and leaves out times and messages, on which no controller acts.
func sameReport(a, b *corev1.PodStatus) bool {
	if a.Phase != b.Phase || a.Reason != b.Reason || a.PodIP != b.PodIP || a.HostIP != b.HostIP {
		return false
	}
	for i := range a.Conditions {
		own := &a.Conditions[i]
		isKept := func(c corev1.PodCondition) bool {
			return c.Type == own.Type && c.Status == own.Status && c.Reason == own.Reason
		}
		if isKubeletCondition(own.Type) && !slices.ContainsFunc(b.Conditions, isKept) {
			return false
		}
	}
	return slices.EqualFunc(a.ContainerStatuses, b.ContainerStatuses, sameContainerReport) &&
		slices.EqualFunc(a.InitContainerStatuses, b.InitContainerStatuses, sameContainerReport) &&
		slices.EqualFunc(a.EphemeralContainerStatuses, b.EphemeralContainerStatuses, sameContainerReport)
}

func sameContainerReport(a, b corev1.ContainerStatus) bool {
	return a.Name == b.Name && a.Image == b.Image && a.RestartCount == b.RestartCount &&
		a.Ready == b.Ready && ptr.Equal(a.Started, b.Started) &&
		sameState(a.State, b.State) && sameState(a.LastTerminationState, b.LastTerminationState)
}

func sameState(a, b corev1.ContainerState) bool {
	switch {
	case a.Waiting != nil:
		return b.Waiting != nil && a.Waiting.Reason == b.Waiting.Reason
	case a.Terminated != nil:
		return b.Terminated != nil && a.Terminated.ExitCode == b.Terminated.ExitCode && a.Terminated.Reason == b.Terminated.Reason
	case a.Running != nil:
		return b.Running != nil
	}
	return b == corev1.ContainerState{}
}

// restoreStatus puts back the parts of a Pod's status from which the state machine continues. The phase and the other
// conditions follow from them.
func restoreStatus(pod *corev1.Pod, reported *corev1.PodStatus) {
	status, own := &pod.Status, reported.DeepCopy()
	status.Reason, status.Message, status.StartTime = own.Reason, own.Message, own.StartTime
	status.HostIP, status.HostIPs, status.PodIP, status.PodIPs = own.HostIP, own.HostIPs, own.PodIP, own.PodIPs
	status.ContainerStatuses, status.InitContainerStatuses = own.ContainerStatuses, own.InitContainerStatuses
	status.EphemeralContainerStatuses = own.EphemeralContainerStatuses
	for _, condition := range own.Conditions {
		if condition.Type == corev1.AllContainersRestarting {
			pods.SetCondition(pod, condition)
		}
	}
}
