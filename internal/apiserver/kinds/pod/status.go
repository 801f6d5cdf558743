package pod

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
	"kinship.dev/kinship/internal/kube/pods"
)

// reconcilePodIPs makes podIP the first of podIPs. Where they differ, the older field wins.
func reconcilePodIPs(status *corev1.PodStatus) {
	switch {
	case status.PodIP == "" && len(status.PodIPs) > 0:
		status.PodIP = status.PodIPs[0].IP
	case status.PodIP != "" && (len(status.PodIPs) == 0 || status.PodIPs[0].IP != status.PodIP):
		status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
	}
}

// prepareStatus also keeps the fields that an older client would drop without knowing.
func prepareStatus(pod, old *corev1.Pod) {
	pod.OwnerReferences, pod.DeletionTimestamp = old.OwnerReferences, old.DeletionTimestamp
	podspec.Fill(&pod.Status.QOSClass, old.Status.QOSClass)
	podspec.Fill(&pod.Status.ObservedGeneration, old.Status.ObservedGeneration)
	for i := range pod.Status.Conditions {
		condition := &pod.Status.Conditions[i]
		if was := pods.Condition(old, condition.Type); was != nil {
			podspec.Fill(&condition.ObservedGeneration, was.ObservedGeneration)
		}
	}
}

func validateStatus(at check.At, pod, old *corev1.Pod) {
	validateUsers(at.Child("status"), pod)
	validateDevices(at.Child("status"), pod)
	validateFixedAnnotations(at, pod, old)
	podspec.ValidateAnnotations(at.Child("metadata", "annotations"), pod.Annotations, &pod.Spec)
	at, status := at.Child("status"), &pod.Status
	for i := range status.Conditions {
		at.Child("conditions").Index(i).Child("Type").QualifiedName(string(status.Conditions[i].Type))
		validateObserved(at.Child("conditions").Index(i), status.Conditions[i].ObservedGeneration)
	}
	validateObserved(at, status.ObservedGeneration)
	if name := status.NominatedNodeName; name != old.Status.NominatedNodeName && name != "" {
		at.Child("nominatedNodeName").DNSSubdomain(name)
		if old.Spec.NodeName != "" && at.Release().Enabled("ClearingNominatedNodeNameAfterBinding") {
			at.Child("nominatedNodeName").Forbidden("may not be set on pods that are already bound to a node")
		}
	}
	if status.QOSClass != old.Status.QOSClass {
		check.Immutable(at.Child("qosClass"), status.QOSClass, old.Status.QOSClass)
	}
	validateStayEnded(at.Child("containerStatuses"), status.ContainerStatuses, old.Status.ContainerStatuses,
		restartsUnder(&pod.Spec, pod.Spec.Containers))
	validateStayEnded(at.Child("initContainerStatuses"), status.InitContainerStatuses, old.Status.InitContainerStatuses,
		restartsUnder(&pod.Spec, pod.Spec.InitContainers))
	validateStayEnded(at.Child("ephemeralContainerStatuses"), status.EphemeralContainerStatuses, old.Status.EphemeralContainerStatuses,
		func(string, int32) bool { return false })
	validateClaimStatuses(at.Child("resourceClaimStatuses"), pod)
	if !slices.Equal(status.PodIPs, old.Status.PodIPs) {
		validateAddresses(at.Child("podIPs"), status.PodIPs)
	}
	if len(status.HostIPs) > 0 && status.HostIP != status.HostIPs[0].IP {
		at.Child("hostIPs").Index(0).Child("ip").Invalid(status.HostIPs[0].IP, "must be equal to `hostIP`")
	}
	if !slices.Equal(status.HostIPs, old.Status.HostIPs) {
		validateAddresses(at.Child("hostIPs"), status.HostIPs)
	}
}

func validateObserved(at check.At, generation int64) {
	if generation < 0 {
		at.Child("observedGeneration").Invalid(generation, "must be a non-negative integer")
	}
}

// restartsUnder returns a function that reports whether a container may restart after exiting with that code.
func restartsUnder(spec *corev1.PodSpec, containers []corev1.Container) func(name string, exitCode int32) bool {
	return func(name string, exitCode int32) bool {
		policy := spec.RestartPolicy
		for i := range containers {
			if c := &containers[i]; c.Name == name && c.RestartPolicy != nil {
				policy = corev1.RestartPolicy(*c.RestartPolicy)
			}
		}
		for c := range podspec.Containers(spec) {
			for _, rule := range c.RestartPolicyRules {
				if rule.Action == corev1.ContainerRestartRuleActionRestartAllContainers || c.Name == name && matches(rule.ExitCodes, exitCode) {
					return true
				}
			}
		}
		return policy == corev1.RestartPolicyAlways || policy == corev1.RestartPolicyOnFailure && exitCode != 0
	}
}

func matches(codes *corev1.ContainerRestartRuleOnExitCodes, exitCode int32) bool {
	return codes != nil && slices.Contains(codes.Values, exitCode) == (codes.Operator == corev1.ContainerRestartRuleOnExitCodesOpIn)
}

func validateStayEnded(list check.At, statuses, old []corev1.ContainerStatus, restarts func(name string, exitCode int32) bool) {
	for i := range old {
		ended := old[i].State.Terminated
		if ended == nil || restarts(old[i].Name, ended.ExitCode) {
			continue
		}
		for j := range statuses {
			if statuses[j].Name == old[i].Name && statuses[j].State.Terminated == nil {
				list.Index(i).Child("state").Forbidden("may not be transitioned to non-terminated state")
			}
		}
	}
}

func validateClaimStatuses(list check.At, pod *corev1.Pod) {
	var names check.Seen[string]
	for i, status := range pod.Status.ResourceClaimStatuses {
		at := list.Index(i).Child("name")
		if !slices.ContainsFunc(pod.Spec.ResourceClaims, func(claim corev1.PodResourceClaim) bool { return claim.Name == status.Name }) {
			at.Invalid(status.Name, "must match the name of an entry in `spec.resourceClaims`")
		}
		names.Unique(at, status.Name)
		if status.ResourceClaimName != nil {
			if at.Release().AtLeast(36) {
				at = list.Index(i).Child("resourceClaimName")
			}
			at.DNSSubdomain(*status.ResourceClaimName)
		}
	}
}

func validateAddresses[T corev1.PodIP | corev1.HostIP](list check.At, addresses []T) {
	for i, address := range addresses {
		list.Index(i).LegacyIP(corev1.PodIP(address).IP)
	}
	if len(addresses) < 2 {
		return
	}
	var ips []string
	for _, address := range addresses {
		ips = append(ips, corev1.PodIP(address).IP)
	}
	dualStack, err := netutils.IsDualStackIPStrings(ips)
	if err != nil {
		list.Add(field.InternalError(list.Path(), fmt.Errorf("failed to check for dual stack with error:%w", err)))
	}
	if !dualStack || len(ips) > 2 {
		list.Invalid(addresses, "may specify no more than one IP for each IP family")
	}
}

func warnAboutStatus(pod, _ *corev1.Pod) (warnings []string) {
	for i, address := range pod.Status.PodIPs {
		warnings = append(warnings, check.WarnIP(address.IP, "status.podIPs[%d].ip", i)...)
	}
	for i, address := range pod.Status.HostIPs {
		warnings = append(warnings, check.WarnIP(address.IP, "status.hostIPs[%d].ip", i)...)
	}
	return warnings
}
