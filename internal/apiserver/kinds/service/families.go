package service

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	netutils "k8s.io/utils/net"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

// inheritAllocated copies from the old Service the allocated values that an update leaves out.
func inheritAllocated(svc, old service) {
	spec, was := &svc.Spec, &old.Spec
	if !isExternalName(svc) && !isExternalName(old) {
		spec.ClusterIP = cmp.Or(spec.ClusterIP, was.ClusterIP)
	}
	if len(spec.ClusterIPs) == 0 && (spec.ClusterIP == was.ClusterIP || !isExternalName(svc)) {
		spec.ClusterIPs = slices.Clone(was.ClusterIPs)
	}
	// Older clients change clusterIP without changing clusterIPs.
	if spec.ClusterIP != was.ClusterIP && slices.Equal(spec.ClusterIPs, was.ClusterIPs) {
		spec.ClusterIPs = nil
	}
	if getsNodePorts(svc) && getsNodePorts(old) {
		inheritNodePorts(spec.Ports, was.Ports)
	}
	if hasHealthCheck(svc) && hasHealthCheck(old) {
		spec.HealthCheckNodePort = cmp.Or(spec.HealthCheckNodePort, was.HealthCheckNodePort)
	}
}

// inheritNodePorts matches ports by name. It skips any NodePort that the update has given to another port.
func inheritNodePorts(ports, old []corev1.ServicePort) {
	named, byName := map[int32]bool{}, map[string]int32{}
	for _, port := range ports {
		named[port.NodePort] = true
	}
	for _, port := range old {
		byName[port.Name] = port.NodePort
	}
	for i, port := range ports {
		if number := byName[port.Name]; port.NodePort == 0 && !named[number] {
			ports[i].NodePort = number
		}
	}
}

// needsNoAddress reports whether the Service is headless and has no selector. Only such a Service
// may ask for IPv6, which the cluster does not have.
func needsNoAddress(svc service) bool {
	return svc.Spec.ClusterIP == corev1.ClusterIPNone && len(svc.Spec.Selector) == 0
}

func defaultFamilyPolicy(svc, old service) {
	spec := &svc.Spec
	switch {
	case spec.IPFamilyPolicy != nil:
	case old != nil && old.Spec.IPFamilyPolicy != nil:
		spec.IPFamilyPolicy = new(*old.Spec.IPFamilyPolicy)
	case needsNoAddress(svc):
		spec.IPFamilyPolicy = new(corev1.IPFamilyPolicyRequireDualStack)
	default:
		spec.IPFamilyPolicy = new(corev1.IPFamilyPolicySingleStack)
	}
	if old != nil && isSingleStack(svc) && len(spec.IPFamilies) > 1 && slices.Equal(spec.IPFamilies, old.Spec.IPFamilies) {
		spec.IPFamilies = spec.IPFamilies[:1]
	}
}

func isSingleStack(svc service) bool {
	return *svc.Spec.IPFamilyPolicy == corev1.IPFamilyPolicySingleStack
}

func defaultFamilies(svc service) {
	spec := &svc.Spec
	if len(spec.IPFamilies) == 0 {
		spec.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol}
	}
	if needsNoAddress(svc) && !isSingleStack(svc) {
		for _, family := range []corev1.IPFamily{corev1.IPv4Protocol, corev1.IPv6Protocol} {
			if !slices.Contains(spec.IPFamilies, family) {
				spec.IPFamilies = append(spec.IPFamilies, family)
			}
		}
	}
}

// validateFamilies checks a Service's IP families against the cluster, which is IPv4 only. Each stage
// assumes that the earlier ones passed.
func validateFamilies(at check.At, svc, old service) {
	validateClusterIPs(at, svc)
	if at.ErrorCount() > 0 {
		return
	}
	spec, policy := &svc.Spec, at.Child("ipFamilyPolicy")
	const needsDual = "must be 'RequireDualStack' or 'PreferDualStack' when multiple %s are specified"
	if isSingleStack(svc) {
		if len(spec.ClusterIPs) == 2 {
			policy.Invalid(spec.IPFamilyPolicy, fmt.Sprintf(needsDual, "cluster IPs"))
		}
		if len(spec.IPFamilies) == 2 {
			policy.Invalid(spec.IPFamilyPolicy, fmt.Sprintf(needsDual, "IP families"))
		}
	} else if old != nil && len(spec.IPFamilies) > 0 && len(spec.IPFamilies) < len(old.Spec.IPFamilies) {
		policy.Invalid(spec.IPFamilyPolicy, "must be 'SingleStack' to release the secondary IP family")
	}
	for i, ip := range spec.ClusterIPs {
		if i >= len(spec.IPFamilies) && netutils.IsIPv6String(ip) {
			at.Child("clusterIPs").Index(i).Invalid(spec.ClusterIPs, "IPv6 is not configured on this cluster")
		}
	}
	if at.ErrorCount() > 0 || needsNoAddress(svc) {
		return
	}
	if *spec.IPFamilyPolicy == corev1.IPFamilyPolicyRequireDualStack {
		policy.Invalid(spec.IPFamilyPolicy, "this cluster is not configured for dual-stack services")
	}
	if i := slices.Index(spec.IPFamilies, corev1.IPv6Protocol); i >= 0 {
		at.Child("ipFamilies").Index(i).Invalid(corev1.IPv6Protocol, "not configured on this cluster")
	}
}

// validateClusterIPs checks that the addresses and families are well formed, and agree.
func validateClusterIPs(at check.At, svc service) {
	spec, list := &svc.Spec, at.Child("clusterIPs")
	switch ips := spec.ClusterIPs; {
	case len(ips) == 0:
	case spec.ClusterIP == "":
		list.Invalid(ips, "must be empty when `clusterIP` is not specified")
	case ips[0] != spec.ClusterIP:
		list.Invalid(ips, "first value must match `clusterIP`")
	}
	var families check.Seen[corev1.IPFamily]
	for i, family := range spec.IPFamilies {
		check.OneOf(at.Child("ipFamilies").Index(i), family, corev1.IPv4Protocol, corev1.IPv6Protocol)
		families.Unique(at.Child("ipFamilies").Index(i), family)
	}
	check.OneOfIfSet(at.Child("ipFamilyPolicy"), spec.IPFamilyPolicy,
		corev1.IPFamilyPolicyPreferDualStack, corev1.IPFamilyPolicyRequireDualStack, corev1.IPFamilyPolicySingleStack)
	wellFormed := true
	for i, ip := range spec.ClusterIPs {
		if i > 0 || ip != corev1.ClusterIPNone {
			wellFormed = list.Index(i).LegacyIP(ip) && wellFormed
			continue
		}
		wellFormed = false
		if len(spec.ClusterIPs) > 1 {
			list.Invalid(spec.ClusterIPs, "'None' must be the first and only value")
		}
	}
	if len(spec.ClusterIPs) > 2 {
		list.Invalid(spec.ClusterIPs, "may only hold up to 2 values")
	}
	if wellFormed {
		validateAgreement(list, spec)
	}
}

func validateAgreement(list check.At, spec *corev1.ServiceSpec) {
	if dual, _ := netutils.IsDualStackIPStrings(spec.ClusterIPs); len(spec.ClusterIPs) > 1 && !dual {
		list.Invalid(spec.ClusterIPs, "may specify no more than one IP for each IP family")
	}
	for i := range min(len(spec.ClusterIPs), len(spec.IPFamilies)) {
		family, is6 := spec.IPFamilies[i], netutils.IsIPv6String(spec.ClusterIPs[i])
		if family == corev1.IPv4Protocol && is6 || family == corev1.IPv6Protocol && !is6 {
			list.Index(i).Invalid(spec.ClusterIPs[i], fmt.Sprintf("expected an %s value as indicated by `ipFamilies[%d]`", family, i))
		}
	}
}
