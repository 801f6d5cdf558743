package pods

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// VolumeUse says how a Pod's containers use one of its volumes. A kubelet ignores a volume that none uses.
type VolumeUse struct {
	// Mounted means that it is in some container's volumeMounts, and AsDevice in some container's volumeDevices.
	Mounted, AsDevice bool
}

// UseOf returns how the Pod's containers use the volume with that name.
func UseOf(pod *corev1.Pod, volume string) VolumeUse {
	var use VolumeUse
	add := func(mounts []corev1.VolumeMount, devices []corev1.VolumeDevice) {
		use.Mounted = use.Mounted || slices.ContainsFunc(mounts, func(m corev1.VolumeMount) bool { return m.Name == volume })
		use.AsDevice = use.AsDevice || slices.ContainsFunc(devices, func(d corev1.VolumeDevice) bool { return d.Name == volume })
	}
	for _, containers := range [...][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			add(containers[i].VolumeMounts, containers[i].VolumeDevices)
		}
	}
	for i := range pod.Spec.EphemeralContainers {
		add(pod.Spec.EphemeralContainers[i].VolumeMounts, pod.Spec.EphemeralContainers[i].VolumeDevices)
	}
	return use
}
