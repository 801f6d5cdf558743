// Package service holds the rules of Services, and the allocator of their addresses and node ports.
package service

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

type service = *corev1.Service

// Rules returns the rules of Services.
func Rules(rel release.Release) []*rules.Bound {
	return []*rules.Bound{rules.For[service]{
		AnyPrefixOnUpdate: true,
		Name:              check.ServiceName(rel),
		Default:           setDefaults,
		PrepareCreate:     func(svc service, _ time.Time) { dropIneffective(svc) },
		PrepareUpdate:     prepareUpdate,
		Validate:          check.ObjectIn(rel, validate),
		ValidateUpdate:    check.ChangeIn(rel, validateUpdate),
		Warn:              func(svc, _ service) []string { return warn(rel, svc) },
		CreateOnUpdate:    true, ReturnDeleted: true,
		Parts: map[string]rules.Part[service]{"status": {Validate: check.ChangeIn(rel, validateStatus), Warn: warnAboutStatus}},
		Fields: map[string]func(service) string{
			"spec.clusterIP": func(svc service) string { return svc.Spec.ClusterIP },
			"spec.type":      func(svc service) string { return string(svc.Spec.Type) },
		},
		Columns: columns(),
	}.Bind()}
}

func isLoadBalancer(svc service) bool { return svc.Spec.Type == corev1.ServiceTypeLoadBalancer }
func isExternalName(svc service) bool { return svc.Spec.Type == corev1.ServiceTypeExternalName }
func hasNodePorts(svc service) bool {
	return svc.Spec.Type == corev1.ServiceTypeNodePort || isLoadBalancer(svc)
}

func isHeadless(svc service) bool {
	return len(svc.Spec.ClusterIPs) == 1 && svc.Spec.ClusterIPs[0] == corev1.ClusterIPNone
}

// getsNodePorts reports whether ports that name no node port are given one.
func getsNodePorts(svc service) bool {
	return hasNodePorts(svc) && (!isLoadBalancer(svc) || ptr.Deref(svc.Spec.AllocateLoadBalancerNodePorts, true))
}

func hasHealthCheck(svc service) bool {
	return isLoadBalancer(svc) && svc.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
}

func isExposed(svc service) bool {
	return hasNodePorts(svc) || svc.Spec.Type == corev1.ServiceTypeClusterIP && len(svc.Spec.ExternalIPs) > 0
}

func usesNodePort(svc service, number int32) bool {
	return slices.ContainsFunc(svc.Spec.Ports, func(port corev1.ServicePort) bool { return port.NodePort == number })
}

func setDefaults(svc service) {
	spec := &svc.Spec
	spec.Type = cmp.Or(spec.Type, corev1.ServiceTypeClusterIP)
	defaultAffinity(spec)
	for i := range spec.Ports {
		port := &spec.Ports[i]
		port.Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
		if port.TargetPort == intstr.FromInt32(0) || port.TargetPort == intstr.FromString("") {
			port.TargetPort = intstr.FromInt32(port.Port)
		}
	}
	if isExposed(svc) {
		spec.ExternalTrafficPolicy = cmp.Or(spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	}
	if spec.InternalTrafficPolicy == nil && !isExternalName(svc) {
		spec.InternalTrafficPolicy = new(corev1.ServiceInternalTrafficPolicyCluster)
	}
	if !isLoadBalancer(svc) {
		return
	}
	spec.AllocateLoadBalancerNodePorts = cmp.Or(spec.AllocateLoadBalancerNodePorts, new(true))
	for i, ingress := range svc.Status.LoadBalancer.Ingress {
		if ingress.IP != "" && ingress.IPMode == nil {
			svc.Status.LoadBalancer.Ingress[i].IPMode = new(corev1.LoadBalancerIPModeVIP)
		}
	}
}

func defaultAffinity(spec *corev1.ServiceSpec) {
	spec.SessionAffinity = cmp.Or(spec.SessionAffinity, corev1.ServiceAffinityNone)
	switch config := spec.SessionAffinityConfig; spec.SessionAffinity {
	case corev1.ServiceAffinityNone:
		spec.SessionAffinityConfig = nil
	case corev1.ServiceAffinityClientIP:
		if config == nil || config.ClientIP == nil || config.ClientIP.TimeoutSeconds == nil {
			spec.SessionAffinityConfig = &corev1.SessionAffinityConfig{
				ClientIP: &corev1.ClientIPConfig{TimeoutSeconds: new(corev1.DefaultClientIPServiceAffinitySeconds)},
			}
		}
	}
}

func dropIneffective(svc service) {
	// An invalid value is kept, so that validation rejects it.
	policy := ptr.Deref(svc.Spec.InternalTrafficPolicy, "")
	if isExternalName(svc) && (policy == corev1.ServiceInternalTrafficPolicyCluster || policy == corev1.ServiceInternalTrafficPolicyLocal) {
		svc.Spec.InternalTrafficPolicy = nil
	}
	if !isLoadBalancer(svc) {
		svc.Status.LoadBalancer = corev1.LoadBalancerStatus{}
	}
}

// prepareUpdate clears the fields that only the old Service type needed, unless the update changes them too.
// This makes a patch of only spec.type valid.
func prepareUpdate(svc, old service) {
	dropIneffective(svc)
	spec, was := &svc.Spec, &old.Spec
	lost := func(has func(service) bool) bool { return has(old) && !has(svc) }
	if isExternalName(svc) && !isExternalName(old) {
		if spec.ClusterIP == was.ClusterIP && slices.Equal(spec.ClusterIPs, was.ClusterIPs) {
			spec.ClusterIP, spec.ClusterIPs = "", nil
		}
		if slices.Equal(spec.IPFamilies, was.IPFamilies) {
			spec.IPFamilies = nil
		}
		clearIfKept(&spec.IPFamilyPolicy, was.IPFamilyPolicy)
	}
	isNew := func(port corev1.ServicePort) bool { return port.NodePort != 0 && !usesNodePort(old, port.NodePort) }
	if lost(hasNodePorts) && !slices.ContainsFunc(spec.Ports, isNew) {
		for i := range spec.Ports {
			spec.Ports[i].NodePort = 0
		}
	}
	if lost(hasHealthCheck) && spec.HealthCheckNodePort == was.HealthCheckNodePort {
		spec.HealthCheckNodePort = 0
	}
	if lost(isLoadBalancer) {
		clearIfKept(&spec.AllocateLoadBalancerNodePorts, was.AllocateLoadBalancerNodePorts)
		clearIfKept(&spec.LoadBalancerClass, was.LoadBalancerClass)
	}
	if lost(isExposed) && spec.ExternalTrafficPolicy == was.ExternalTrafficPolicy {
		spec.ExternalTrafficPolicy = ""
	}
}

func clearIfKept[T comparable](field **T, old *T) {
	if ptr.Equal(*field, old) {
		*field = nil
	}
}
