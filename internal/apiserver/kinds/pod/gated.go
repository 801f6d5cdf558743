package pod

import (
	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
)

func dropGated(gates *rules.Gates, pod *corev1.Pod) {
	podspec.DropGated(gates, &pod.Spec)
	status := &pod.Status
	rules.Drop(gates, "DRAExtendedResource", &status.ExtendedResourceClaimStatus)
	rules.Drop(gates, "DRANodeAllocatableResources", &status.NodeAllocatableResourceClaimStatuses)
	rules.Drop(gates, podResizeGate, &status.AllocatedResources)
	rules.Drop(gates, podResizeGate, &status.Resources)
	rules.Drop(gates, "CSIVolumeHealth", &status.VolumeHealth)
	for _, statuses := range containerStatuses(status) {
		for i := range statuses {
			dropFromContainerStatus(gates, &statuses[i])
		}
	}
}

func containerStatuses(status *corev1.PodStatus) [3][]corev1.ContainerStatus {
	return [...][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses, status.EphemeralContainerStatuses}
}

// dropFromContainerStatus leaves stopSignal, which Kubernetes keeps in a status even though its gate is off.
func dropFromContainerStatus(gates *rules.Gates, status *corev1.ContainerStatus) {
	rules.Drop(gates, "ResourceHealthStatus", &status.AllocatedResourcesStatus)
	for _, allocated := range status.AllocatedResourcesStatus {
		for i := range allocated.Resources {
			rules.Drop(gates, "ResourceHealthStatusMessage", &allocated.Resources[i].Message)
		}
	}
	for i := range status.VolumeMounts {
		rules.Drop(gates, "ImageVolumeWithDigest", &status.VolumeMounts[i].VolumeStatus)
	}
}
