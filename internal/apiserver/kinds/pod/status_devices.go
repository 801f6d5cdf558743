package pod

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

// validateDevices checks what a status says of the devices that the containers were given.
func validateDevices(status check.At, pod *corev1.Pod) {
	validateHealth(status.Child("containerStatuses"), pod.Status.ContainerStatuses, pod.Spec.Containers, pod)
	validateHealth(status.Child("initContainerStatuses"), pod.Status.InitContainerStatuses, pod.Spec.InitContainers, pod)
	for i := range pod.Status.EphemeralContainerStatuses {
		if len(pod.Status.EphemeralContainerStatuses[i].AllocatedResourcesStatus) > 0 {
			status.Child("ephemeralContainerStatuses").Index(i).Child("allocatedResourcesStatus").
				Forbidden("must not be specified in container status")
		}
	}
	if claim := pod.Status.ExtendedResourceClaimStatus; claim != nil {
		validateExtendedClaim(status.Child("extendedResourceClaimStatus"), claim, &pod.Spec)
	}
}

func containerNamed(containers []corev1.Container, name string) *corev1.Container {
	for i := range containers {
		if containers[i].Name == name {
			return &containers[i]
		}
	}
	return nil
}

func validateHealth(list check.At, statuses []corev1.ContainerStatus, containers []corev1.Container, pod *corev1.Pod) {
	for i := range statuses {
		for j, allocated := range statuses[i].AllocatedResourcesStatus {
			at := list.Index(i).Child("allocatedResourcesStatus").Index(j)
			if c := containerNamed(containers, statuses[i].Name); c != nil {
				validateAllocatedName(at.Child("name"), allocated.Name, c, pod.Status.ExtendedResourceClaimStatus)
			}
			var ids check.Seen[corev1.ResourceID]
			for k, device := range allocated.Resources {
				at := at.Child("resources").Index(k)
				check.OneOf(at.Child("health"), device.Health,
					corev1.ResourceHealthStatusHealthy, corev1.ResourceHealthStatusUnhealthy, corev1.ResourceHealthStatusUnknown)
				ids.Unique(at.Child("resourceID"), device.ResourceID)
				if device.Message != nil {
					at.Child("message").MaxBytes(*device.Message, corev1.ResourceHealthMessageMaxLength)
				}
			}
		}
	}
}

func validateAllocatedName(at check.At, name corev1.ResourceName, c *corev1.Container, extended *corev1.PodExtendedResourceClaimStatus) {
	reference, isClaim := strings.CutPrefix(string(name), "claim:")
	if !isClaim {
		if _, requested := c.Resources.Requests[name]; !requested {
			at.Invalid(name, "must match one of the container's resource requests")
		}
		return
	}
	claim, request, _ := strings.Cut(reference, "/")
	maps := func(m corev1.ContainerExtendedResourceRequest) bool {
		return m.ContainerName == c.Name && m.RequestName == request
	}
	isExtended := at.Release().AtLeast(37) && extended != nil && extended.ResourceClaimName == claim &&
		slices.ContainsFunc(extended.RequestMappings, maps)
	if !isExtended && !slices.Contains(c.Resources.Claims, corev1.ResourceClaim{Name: claim, Request: request}) {
		at.Invalid(name, "must match one of the container's resource claims in a format 'claim:<claimName>/<request>' or "+
			"'claim:<claimName>' if request is empty")
	}
}

func validateExtendedClaim(root check.At, claim *corev1.PodExtendedResourceClaimStatus, spec *corev1.PodSpec) {
	root.Child("resourceClaimName").DNSSubdomain(claim.ResourceClaimName)
	if len(claim.RequestMappings) == 0 {
		root.Child("requestMappings").Required("at least one request mapping is required")
	}
	containers := slices.Concat(spec.InitContainers, spec.Containers)
	var seen check.Seen[corev1.ContainerExtendedResourceRequest]
	for i, mapping := range claim.RequestMappings {
		at := root.Child("requestMappings").Index(i)
		root.Child("requestName").DNSLabel(mapping.RequestName) // Kubernetes omits the list from this path.
		if c := containerNamed(containers, mapping.ContainerName); c == nil {
			at.Child("containerName").Invalid(mapping.ContainerName,
				"must match the name of an entry in spec.initContainers.name or spec.containers.name")
		} else if _, requested := c.Resources.Requests[corev1.ResourceName(mapping.ResourceName)]; !requested {
			at.Child("resourceName").Invalid(mapping.ResourceName, "must match the extended resource name of an entry in "+
				"spec.initContainers.resources.requests or spec.containers.resources.requests")
		}
		if seen.Repeats(mapping) {
			at.Child("containerName").Duplicate(mapping.ContainerName)
			at.Child("resourceName").Duplicate(mapping.ResourceName)
		}
	}
}
