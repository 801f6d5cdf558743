package pod

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kube/release"
)

const podResizeGate = "InPlacePodLevelResourcesVerticalScaling"

func prepareResize(rel release.Release, pod, old *corev1.Pod) {
	spec := old.Spec
	if rel.Enabled(podResizeGate) {
		spec.Resources = pod.Spec.Resources
	}
	spec.Containers = resized(old.Spec.Containers, pod.Spec.Containers)
	spec.InitContainers = resized(old.Spec.InitContainers, pod.Spec.InitContainers)
	keepOnly(pod, old, &spec)
}

// resized returns the old containers with the requested resources. If the names do not match, it returns
// the containers as they were sent, so that validation rejects them.
func resized(old, sent []corev1.Container) []corev1.Container {
	if !sameNames(old, sent) {
		return sent
	}
	containers := slices.Clone(old)
	for i := range containers {
		containers[i].Resources, containers[i].ResizePolicy = sent[i].Resources, sent[i].ResizePolicy
	}
	return containers
}

func sameNames(a, b []corev1.Container) bool {
	return slices.EqualFunc(a, b, func(a, b corev1.Container) bool { return a.Name == b.Name })
}

func validateResize(at check.At, pod, old *corev1.Pod) {
	spec := at.Child("spec")
	switch {
	case isMirror(old):
		at.Child("").Forbidden("static pods cannot be resized")
		return
	case old.Spec.OS != nil && old.Spec.OS.Name == corev1.Windows:
		at.Child("").Forbidden("windows pods cannot be resized")
		return
	case resourcehelper.IsPodLevelResourcesSet(old) && !at.Release().Enabled(podResizeGate):
		at.Child("").Forbidden("pods with pod-level resources cannot be resized")
		return
	}
	podspec.ValidatePod(at, pod)
	if qosClass(at.Release(), pod) != old.Status.QOSClass {
		spec.Invalid(old.Status.QOSClass, "Pod QOS Class may not change as a result of resizing")
	}
	unsupported := func(s corev1.ContainerStatus) bool { return s.State.Running != nil && s.Resources == nil }
	if slices.ContainsFunc(old.Status.ContainerStatuses, unsupported) {
		spec.Forbidden("Pod running on node without support for resize")
	}
	validatePodSize(spec, pod.Spec.Resources, old.Spec.Resources)
	validateSizes(spec, "containers", pod.Spec.Containers, old.Spec.Containers)
	validateSizes(spec, "initContainers", pod.Spec.InitContainers, old.Spec.InitContainers)
}

// validatePodSize checks a resize of the Pod's own resources.
func validatePodSize(spec check.At, resources, old *corev1.ResourceRequirements) {
	now, was := ptr.Deref(resources, corev1.ResourceRequirements{}), ptr.Deref(old, corev1.ResourceRequirements{})
	validateNoneRemoved(spec.Child("resources"), now, was)
	if changesFixedResources(spec.Release(), now, was) {
		spec.Forbidden("only cpu and memory resources are mutable at pod-level")
	}
}

func validateNoneRemoved(at check.At, resources, old corev1.ResourceRequirements) {
	if lacksAny(resources.Requests, old.Requests) {
		at.Child("requests").Forbidden("resource requests cannot be removed")
	}
	if lacksAny(resources.Limits, old.Limits) {
		at.Child("limits").Forbidden("resource limits cannot be removed")
	}
}

func validateSizes(spec check.At, list string, containers, old []corev1.Container) {
	if len(containers) != len(old) {
		spec.Child(list).Forbidden(list + " may not be added or removed on resize")
		return
	}
	for i := range containers {
		at, c, was := spec.Child(list).Index(i), &containers[i], &old[i]
		if c.Name != was.Name {
			at.Child("name").Forbidden(list + " may not be renamed or reordered on resize")
			continue
		}
		resizable := list == "containers" || pods.IsSidecar(c) || at.Release().Enabled("InPlacePodVerticalScalingInitContainers")
		if !resizable && !equality.Semantic.DeepEqual(c.Resources, was.Resources) {
			spec.Forbidden("resources for non-sidecar init containers are immutable")
			continue
		}
		validateNoneRemoved(at.Child("resources"), c.Resources, was.Resources)
		// Kubernetes treats a resizable container's resource claims as changed, even if they are not.
		hasClaims := len(was.Resources.Claims) > 0 && resizable
		if changesFixedResources(at.Release(), c.Resources, was.Resources) || !slices.Equal(c.ResizePolicy, was.ResizePolicy) || hasClaims {
			spec.Forbidden("only cpu and memory resources are mutable")
		}
	}
}

func lacksAny(list, old corev1.ResourceList) bool {
	for name := range old {
		if _, kept := list[name]; !kept {
			return true
		}
	}
	return false
}

// changesFixedResources reports whether a resize changes anything but CPU and memory.
func changesFixedResources(rel release.Release, resources, old corev1.ResourceRequirements) bool {
	changes := func(list, old corev1.ResourceList) bool {
		if len(old) == 0 && !rel.AtLeast(35) {
			return false // Kubernetes lets anything be added to an empty list.
		}
		return !equality.Semantic.DeepEqual(fixedResources(list), fixedResources(old))
	}
	return changes(resources.Requests, old.Requests) || changes(resources.Limits, old.Limits)
}

func fixedResources(list corev1.ResourceList) corev1.ResourceList {
	list = maps.Clone(list)
	delete(list, corev1.ResourceCPU)
	delete(list, corev1.ResourceMemory)
	return list
}
