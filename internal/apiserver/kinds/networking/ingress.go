// Package networking holds the rules of the networking.k8s.io group.
package networking

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"kinship.dev/kinship/internal/apiserver/kinds/cell"
	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

type ingress = *networkingv1.Ingress

const classAnnotation = "kubernetes.io/ingress.class"

// Rules returns the rules of the package's kinds.
func Rules(rel release.Release) []*rules.Bound {
	return []*rules.Bound{ingressRules(rel), classRules(rel), policyRules(rel), addressRules(), rangeRules(rel)}
}

func ingressRules(rel release.Release) *rules.Bound {
	return rules.For[ingress]{
		Changed:  rules.SpecChanged[ingress],
		Validate: check.ObjectIn(rel, validateIngress),
		ValidateCreate: check.ObjectIn(rel, func(at check.At, in ingress) {
			if class, ok := in.Annotations[classAnnotation]; ok && in.Spec.IngressClassName != nil && *in.Spec.IngressClassName != class {
				at.Child("annotations", classAnnotation).Invalid(class, "must match `ingressClassName` when both are specified")
			}
		}),
		Warn: func(in, old ingress) []string {
			if _, ok := in.Annotations[classAnnotation]; !ok || old != nil || in.Spec.IngressClassName != nil {
				return nil
			}
			return []string{`annotation "` + classAnnotation + `" is deprecated, please use 'spec.ingressClassName' instead`}
		},
		Parts: map[string]rules.Part[ingress]{"status": {Validate: check.ChangeIn(rel, validateIngressStatus), Warn: warnAboutStatus}},
		Columns: []rules.Column[ingress]{
			rules.NameColumn[ingress](),
			rules.Text("Class", "The IngressClass.", func(in ingress) string { return cell.Optional(in.Spec.IngressClassName, cell.None) }),
			rules.Text("Hosts", "The hosts that it routes.", hosts),
			rules.Text("Address", "Where it is reached.", func(in ingress) string {
				return cell.List(cell.Set(cell.Each(in.Status.LoadBalancer.Ingress, func(point networkingv1.IngressLoadBalancerIngress) string {
					return cmp.Or(point.IP, point.Hostname)
				})), "")
			}),
			rules.Text("Ports", "The ports that it listens on.", func(in ingress) string {
				if len(in.Spec.TLS) > 0 {
					return "80, 443"
				}
				return "80"
			}),
			rules.AgeColumn[ingress](),
		},
	}.Bind()
}

func hosts(in ingress) string {
	const shown = 3
	var names []string
	for _, rule := range in.Spec.Rules {
		if len(names) == shown {
			return fmt.Sprintf("%s + %d more...", cell.List(names, ""), len(in.Spec.Rules)-shown)
		}
		if rule.Host != "" {
			names = append(names, rule.Host)
		}
	}
	return cell.List(names, "*")
}

func validateIngress(at check.At, in ingress) {
	at, spec := at.Child("spec"), &in.Spec
	if spec.DefaultBackend != nil {
		validateBackend(at.Child("defaultBackend"), spec.DefaultBackend)
	} else if len(spec.Rules) == 0 {
		at.Invalid(spec.Rules, "either `defaultBackend` or `rules` must be specified")
	}
	if spec.IngressClassName != nil {
		at.Child("ingressClassName").DNSSubdomain(*spec.IngressClassName)
	}
	for i, rule := range spec.Rules {
		validateRule(at.Child("rules").Index(i), rule)
	}
	for i, tls := range spec.TLS {
		for j, host := range tls.Hosts {
			validateHost(at.Child("tls").Index(i).Child("hosts").Index(j), host)
		}
		if tls.SecretName != "" {
			at.Child("tls").Index(i).Child("secretName").DNSSubdomain(tls.SecretName)
		}
	}
}

func validateHost(at check.At, host string) {
	if strings.Contains(host, "*") {
		at.Format(host, validation.IsWildcardDNS1123Subdomain)
	} else {
		at.DNSSubdomain(host)
	}
}

func validateRule(at check.At, rule networkingv1.IngressRule) {
	if rule.Host != "" {
		at.Child("host").NotIP(rule.Host)
		validateHost(at.Child("host"), rule.Host)
	}
	if rule.HTTP == nil {
		return
	}
	at = at.Child("http", "paths")
	if len(rule.HTTP.Paths) == 0 {
		at.Required("")
	}
	for i, route := range rule.HTTP.Paths {
		if route.PathType == nil {
			at.Index(i).Child("pathType").Required("pathType must be specified")
			continue
		}
		if check.OneOf(at.Index(i).Child("pathType"), *route.PathType,
			networkingv1.PathTypeExact, networkingv1.PathTypeImplementationSpecific, networkingv1.PathTypePrefix) {
			validatePath(at.Index(i).Child("path"), route.Path, *route.PathType != networkingv1.PathTypeImplementationSpecific)
		}
		validateBackend(at.Index(i).Child("backend"), &route.Backend)
	}
}

func validatePath(at check.At, path string, literal bool) {
	if (literal || path != "") && !strings.HasPrefix(path, "/") {
		at.Invalid(path, "must be an absolute path")
	}
	if !literal {
		return
	}
	for _, sequence := range []string{"//", "/./", "/../", "%2f", "%2F"} {
		if strings.Contains(path, sequence) {
			at.Invalid(path, "must not contain '"+sequence+"'")
		}
	}
	for _, suffix := range []string{"/..", "/."} {
		if strings.HasSuffix(path, suffix) {
			at.Invalid(path, "cannot end with '"+suffix+"'")
		}
	}
}

func validateBackend(at check.At, backend *networkingv1.IngressBackend) {
	switch service := backend.Service; {
	case service != nil && backend.Resource != nil:
		at.Invalid("", "cannot set both resource and service backends")
	case backend.Resource != nil:
		validateReference(at.Child("resource"), *backend.Resource)
	case service == nil:
		at.Invalid("", "resource or service backend is required")
	default:
		if at := at.Child("service", "name"); at.Present(service.Name) {
			at.Ratcheted().Format(service.Name, func(name string) []string { return check.ServiceName(at.Release())(name, false) })
		}
		validateBackendPort(at, service.Port)
	}
}

func validateBackendPort(backend check.At, port networkingv1.ServiceBackendPort) {
	switch {
	case port.Name != "" && port.Number != 0:
		backend.Invalid("", "cannot set both port name & port number")
	case port.Name != "":
		backend.Child("service", "port", "name").Format(port.Name, validation.IsValidPortName)
	case port.Number != 0:
		backend.Child("service", "port", "number").Port(port.Number)
	default:
		backend.Required("port name or number is required")
	}
}

func validateReference(at check.At, ref corev1.TypedLocalObjectReference) {
	if ref.APIGroup != nil {
		at.Child("apiGroup").DNSSubdomain(*ref.APIGroup)
	}
	at.Child("kind").RequiredSegment(ref.Kind)
	at.Child("name").RequiredSegment(ref.Name)
}

func validateIngressStatus(root check.At, in, _ ingress) {
	for i, point := range in.Status.LoadBalancer.Ingress {
		at := root.Child("status", "loadBalancer", "ingress").Index(i)
		if point.IP != "" {
			at.Child("ip").LegacyIP(point.IP)
		}
		if point.Hostname != "" {
			at.Child("hostname").HostNotIP(point.Hostname)
		}
	}
}

func warnAboutStatus(in, _ ingress) (warnings []string) {
	for i, point := range in.Status.LoadBalancer.Ingress {
		warnings = append(warnings, check.WarnIP(point.IP, "status.loadBalancer.ingress[%d]", i)...)
	}
	return warnings
}
