package service

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

const (
	maxAffinitySeconds  = 86400
	onlyForLoadBalancer = "may only be used when `type` is 'LoadBalancer'"
)

func validate(root check.At, svc service) {
	at, spec := root.Child("spec"), &svc.Spec
	validateTopologyAnnotations(root.Child("metadata", "annotations"), svc.Annotations)
	check.RequiredOneOf(at.Child("type"), spec.Type,
		corev1.ServiceTypeClusterIP, corev1.ServiceTypeExternalName, corev1.ServiceTypeLoadBalancer, corev1.ServiceTypeNodePort)
	if isExternalName(svc) {
		validateExternalName(at, spec)
	} else {
		validateClusterIPs(at, svc)
	}
	if hasNodePorts(svc) && isHeadless(svc) {
		at.Child("clusterIPs").Index(0).Invalid(corev1.ClusterIPNone, fmt.Sprintf("may not be set to 'None' for %s services", spec.Type))
	}
	validatePorts(at.Child("ports"), svc)
	at.Child("selector").Labels(spec.Selector)
	check.RequiredOneOf(at.Child("sessionAffinity"), spec.SessionAffinity, corev1.ServiceAffinityClientIP, corev1.ServiceAffinityNone)
	if config := spec.SessionAffinityConfig; spec.SessionAffinity == corev1.ServiceAffinityClientIP {
		if seconds := *config.ClientIP.TimeoutSeconds; seconds <= 0 || seconds > maxAffinitySeconds {
			at.Child("sessionAffinityConfig", "clientIP", "timeoutSeconds").
				Invalid(seconds, fmt.Sprint("must be greater than 0 and less than ", maxAffinitySeconds))
		}
	}
	for i, ip := range spec.ExternalIPs {
		at.Child("externalIPs").Index(i).EndpointIP(ip)
	}
	validateBalancing(root, svc)
	validateTraffic(at, svc)
}

func validateTopologyAnnotations(at check.At, annotations map[string]string) {
	mode, hasMode := annotations[corev1.AnnotationTopologyMode]
	hints, hasHints := annotations[corev1.DeprecatedAnnotationTopologyAwareHints]
	if hasMode && hasHints && mode != hints {
		at.Key(corev1.AnnotationTopologyMode).Invalid(mode,
			"must match annotations["+corev1.DeprecatedAnnotationTopologyAwareHints+"] when both are specified")
	}
}

func validateExternalName(at check.At, spec *corev1.ServiceSpec) {
	forbid := func(name string, set bool) {
		if set {
			at.Child(name).Forbidden("may not be set for ExternalName services")
		}
	}
	forbid("clusterIPs", len(spec.ClusterIPs) > 0)
	forbid("ipFamilies", len(spec.IPFamilies) > 0)
	forbid("ipFamilyPolicy", spec.IPFamilyPolicy != nil)
	if name := strings.TrimSuffix(spec.ExternalName, "."); at.Child("externalName").Present(name) {
		at.Child("externalName").DNSSubdomain(name)
	}
}

func validatePorts(list check.At, svc service) {
	if len(svc.Spec.Ports) == 0 && !isHeadless(svc) && !isExternalName(svc) {
		list.Required("")
	}
	type socket struct {
		Protocol corev1.Protocol
		Port     int32
	}
	var names check.Seen[string]
	var ports, nodePorts check.Seen[socket]
	for i, port := range svc.Spec.Ports {
		at := list.Index(i)
		if port.Name != "" {
			at.Child("name").DNSLabel(port.Name)
			names.Unique(at.Child("name"), port.Name)
		} else if len(svc.Spec.Ports) > 1 {
			at.Child("name").Required("")
		}
		at.Child("port").Port(port.Port)
		at.Child("protocol").IPProtocol(port.Protocol)
		if port.TargetPort.Type == intstr.Int {
			at.Child("targetPort").Port(port.TargetPort.IntVal)
		} else {
			at.Child("targetPort").Format(port.TargetPort.StrVal, validation.IsValidPortName)
		}
		if port.AppProtocol != nil {
			at.Child("appProtocol").QualifiedName(*port.AppProtocol)
		}
		ports.Unique(at, socket{port.Protocol, port.Port})
		if port.NodePort == 0 {
			continue
		}
		if svc.Spec.Type == corev1.ServiceTypeClusterIP {
			at.Child("nodePort").Forbidden("may not be used when `type` is 'ClusterIP'")
		}
		if nodePorts.Repeats(socket{port.Protocol, port.NodePort}) {
			at.Child("nodePort").Duplicate(port.NodePort)
		}
	}
}

func validateBalancing(root check.At, svc service) {
	at, spec := root.Child("spec"), &svc.Spec
	requireLoadBalancer := func(at check.At) {
		if !isLoadBalancer(svc) {
			at.Forbidden(onlyForLoadBalancer)
		}
	}
	const rangesKey = corev1.AnnotationLoadBalancerSourceRangesKey
	if len(spec.LoadBalancerSourceRanges) > 0 {
		ranges := at.Child("LoadBalancerSourceRanges")
		requireLoadBalancer(ranges)
		for i, cidr := range spec.LoadBalancerSourceRanges {
			ranges.Index(i).LegacyCIDR(strings.TrimSpace(cidr))
		}
	} else if list, ok := svc.Annotations[rangesKey]; ok {
		ranges := root.Child("metadata", "annotations").Key(rangesKey)
		requireLoadBalancer(ranges)
		if strings.TrimSpace(list) != "" {
			for cidr := range strings.SplitSeq(list, ",") {
				ranges.LegacyCIDR(strings.TrimSpace(cidr))
			}
		}
	}
	if spec.AllocateLoadBalancerNodePorts != nil {
		requireLoadBalancer(at.Child("allocateLoadBalancerNodePorts"))
	}
	if class := spec.LoadBalancerClass; class != nil {
		requireLoadBalancer(at.Child("loadBalancerClass"))
		if isLoadBalancer(svc) {
			at.Child("loadBalancerClass").QualifiedName(*class)
		}
	}
}

func validateTraffic(at check.At, svc service) {
	spec := &svc.Spec
	if policy := spec.ExternalTrafficPolicy; isExposed(svc) {
		check.RequiredOneOf(at.Child("externalTrafficPolicy"), policy,
			corev1.ServiceExternalTrafficPolicyCluster, corev1.ServiceExternalTrafficPolicyLocal)
	} else if policy != "" {
		at.Child("externalTrafficPolicy").Invalid(policy, "may only be set for externally-accessible services")
	}
	if spec.HealthCheckNodePort != 0 && !hasHealthCheck(svc) {
		at.Child("healthCheckNodePort").Invalid(spec.HealthCheckNodePort,
			"may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'")
	} else if spec.HealthCheckNodePort != 0 {
		at.Child("healthCheckNodePort").Port(spec.HealthCheckNodePort)
	}
	check.OneOfIfSet(at.Child("internalTrafficPolicy"), spec.InternalTrafficPolicy,
		corev1.ServiceInternalTrafficPolicyCluster, corev1.ServiceInternalTrafficPolicyLocal)
	check.OneOfIfSet(at.Child("trafficDistribution"), spec.TrafficDistribution, "PreferClose",
		corev1.ServiceTrafficDistributionPreferSameZone, corev1.ServiceTrafficDistributionPreferSameNode)
}

func validateUpdate(root check.At, svc, old service) {
	const setOnce = "may not change once set"
	at, spec, was := root.Child("spec"), &svc.Spec, &old.Spec
	if !isExternalName(svc) && !isExternalName(old) {
		if len(spec.ClusterIPs) > 0 && len(was.ClusterIPs) > 0 && spec.ClusterIPs[0] != was.ClusterIPs[0] {
			at.Child("clusterIPs").Index(0).Invalid(spec.ClusterIPs, setOnce)
		}
		familyChanged := len(spec.IPFamilies) > 0 && len(was.IPFamilies) > 0 && spec.IPFamilies[0] != was.IPFamilies[0]
		if !isHeadless(svc) && !isHeadless(old) && familyChanged {
			at.Child("ipFamilies").Index(0).Invalid(spec.IPFamilies, setOnce)
		}
	}
	if isLoadBalancer(svc) && isLoadBalancer(old) && !ptr.Equal(spec.LoadBalancerClass, was.LoadBalancerClass) {
		at.Child("loadBalancerClass").Invalid(spec.LoadBalancerClass, setOnce)
	}
	if hasHealthCheck(svc) && hasHealthCheck(old) && spec.HealthCheckNodePort != was.HealthCheckNodePort {
		at.Child("healthCheckNodePort").Forbidden("field is immutable")
	}
}

func validateStatus(root check.At, svc, _ service) {
	list := root.Child("status", "loadBalancer", "ingress")
	if len(svc.Status.LoadBalancer.Ingress) > 0 && !isLoadBalancer(svc) {
		list.Forbidden("may only be used when `spec.type` is 'LoadBalancer'")
		return
	}
	for i, ingress := range svc.Status.LoadBalancer.Ingress {
		at := list.Index(i)
		if ingress.IP != "" {
			at.Child("ip").LegacyIP(ingress.IP)
			check.OneOfIfSet(at.Child("ipMode"), ingress.IPMode, corev1.LoadBalancerIPModeProxy, corev1.LoadBalancerIPModeVIP)
		} else if ingress.IPMode != nil {
			at.Child("ipMode").Forbidden("may not be specified when `ip` is not set")
		}
		if ingress.Hostname != "" {
			at.Child("hostname").HostNotIP(ingress.Hostname)
		}
	}
}
