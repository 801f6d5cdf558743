package service

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/kube/release"
)

func warn(rel release.Release, svc service) []string {
	var warnings []string
	add := func(applies bool, warning string) {
		if applies {
			warnings = append(warnings, warning)
		}
	}
	spec, path := &svc.Spec, field.NewPath("spec")
	_, hinted := svc.Annotations[corev1.DeprecatedAnnotationTopologyAwareHints]
	add(hinted, "annotation "+corev1.DeprecatedAnnotationTopologyAwareHints+" is deprecated, "+
		"please use "+corev1.AnnotationTopologyMode+" instead")
	if isHeadless(svc) {
		add(spec.LoadBalancerIP != "", "spec.loadBalancerIP is ignored for headless services")
		add(len(spec.ExternalIPs) > 0, "spec.externalIPs is ignored for headless services")
		add(spec.SessionAffinity != corev1.ServiceAffinityNone, "spec.SessionAffinity is ignored for headless services")
	}
	for i, ip := range spec.ExternalIPs {
		warnings = append(warnings, validation.GetWarningsForIP(path.Child("externalIPs").Index(i), ip)...)
	}
	add(len(spec.ExternalIPs) > 0 && !isHeadless(svc) && !isExternalName(svc) && rel.AtLeast(36),
		"spec.externalIPs is deprecated and may no longer be implemented in some clusters")
	if spec.LoadBalancerIP != "" {
		warnings = append(warnings, validation.GetWarningsForIP(path.Child("loadBalancerIP"), spec.LoadBalancerIP)...)
	}
	for i, cidr := range spec.LoadBalancerSourceRanges {
		if cidr == strings.TrimSpace(cidr) { // Kubernetes accepts a padded range, but does not warn about it.
			warnings = append(warnings, validation.GetWarningsForCIDR(path.Child("loadBalancerSourceRanges").Index(i), cidr)...)
		}
	}
	add(isExternalName(svc) && len(spec.ExternalIPs) > 0, `spec.externalIPs is ignored when spec.type is "ExternalName"`)
	add(!isExternalName(svc) && spec.ExternalName != "", `spec.externalName is ignored when spec.type is not "ExternalName"`)
	add(ptr.Deref(spec.TrafficDistribution, "") == "PreferClose" && rel.AtLeast(35),
		`spec.trafficDistribution: "PreferClose" is deprecated; use "PreferSameZone"`)
	return warnings
}

func warnAboutStatus(svc, _ service) (warnings []string) {
	for i, ingress := range svc.Status.LoadBalancer.Ingress {
		warnings = append(warnings, check.WarnIP(ingress.IP, "status.loadBalancer.ingress[%d]", i)...)
	}
	return warnings
}
