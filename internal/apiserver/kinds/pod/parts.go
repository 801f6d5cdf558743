package pod

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/diff"
	resourcehelper "k8s.io/component-helpers/resource"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
	"kinship.dev/kinship/internal/kube/pods"
)

// keepOnly resets the Pod's metadata and status to the old Pod's, and gives it this spec.
func keepOnly(pod, old *corev1.Pod, spec *corev1.PodSpec) {
	podspec.KeepMetadata(&pod.ObjectMeta, &old.ObjectMeta)
	pod.Spec, pod.Status = *spec, old.Status
	if specChanged(pod, old) {
		pod.Generation = old.Generation + 1
	}
}

func prepareEphemeral(pod, old *corev1.Pod) {
	spec := old.Spec
	spec.EphemeralContainers = pod.Spec.EphemeralContainers
	keepOnly(pod, old, &spec)
}

func isMirror(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return mirror
}

func validateEphemeral(at check.At, pod, old *corev1.Pod) {
	if isMirror(old) {
		at.Child("").Forbidden("static pods do not support ephemeral containers")
		return
	}
	podspec.ValidatePod(at, pod)
	at = at.Child("spec", "ephemeralContainers")
	containers := pod.Spec.EphemeralContainers
	for _, was := range old.Spec.EphemeralContainers {
		i := slices.IndexFunc(containers, func(c corev1.EphemeralContainer) bool { return c.Name == was.Name })
		if i < 0 {
			at.Forbidden(fmt.Sprintf("existing ephemeral containers %q may not be removed\n", was.Name))
		} else if !equality.Semantic.DeepEqual(containers[i], was) {
			at.Forbidden(fmt.Sprintf("existing ephemeral containers %q may not be changed\n%s", was.Name, diff.Diff(was, containers[i])))
		}
	}
}

func prepareResize(pod, old *corev1.Pod) {
	spec := old.Spec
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
	case resourcehelper.IsPodLevelResourcesSet(old):
		at.Child("").Forbidden("pods with pod-level resources cannot be resized")
		return
	}
	podspec.ValidatePod(at, pod)
	if qosClass(pod) != old.Status.QOSClass {
		spec.Invalid(old.Status.QOSClass, "Pod QOS Class may not change as a result of resizing")
	}
	unsupported := func(s corev1.ContainerStatus) bool { return s.State.Running != nil && s.Resources == nil }
	if slices.ContainsFunc(old.Status.ContainerStatuses, unsupported) {
		spec.Forbidden("Pod running on node without support for resize")
	}
	validateSizes(spec, "containers", pod.Spec.Containers, old.Spec.Containers)
	validateSizes(spec, "initContainers", pod.Spec.InitContainers, old.Spec.InitContainers)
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
		if list == "initContainers" && !pods.IsSidecar(c) && !equality.Semantic.DeepEqual(c.Resources, was.Resources) {
			spec.Forbidden("resources for non-sidecar init containers are immutable")
			continue
		}
		if lacksAny(c.Resources.Requests, was.Resources.Requests) {
			at.Child("resources", "requests").Forbidden("resource requests cannot be removed")
		}
		if lacksAny(c.Resources.Limits, was.Resources.Limits) {
			at.Child("resources", "limits").Forbidden("resource limits cannot be removed")
		}
		// Kubernetes treats a resizable container's resource claims as changed, even if they are not.
		hasClaims := len(was.Resources.Claims) > 0 && (list == "containers" || pods.IsSidecar(c))
		sameFixed := equality.Semantic.DeepEqual(fixedResources(c.Resources, was.Resources), fixedResources(was.Resources, was.Resources))
		if !sameFixed || !slices.Equal(c.ResizePolicy, was.ResizePolicy) || hasClaims {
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

// fixedResources returns the resources that a resize cannot change. If the old list was empty, Kubernetes allows anything to be added.
func fixedResources(r, old corev1.ResourceRequirements) corev1.ResourceRequirements {
	r.Requests, r.Limits, r.Claims = maps.Clone(r.Requests), maps.Clone(r.Limits), nil
	if len(old.Requests) == 0 {
		r.Requests = nil
	}
	if len(old.Limits) == 0 {
		r.Limits = nil
	}
	for _, list := range [...]corev1.ResourceList{r.Requests, r.Limits} {
		delete(list, corev1.ResourceCPU)
		delete(list, corev1.ResourceMemory)
	}
	return r
}
