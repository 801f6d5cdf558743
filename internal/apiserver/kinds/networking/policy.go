package networking

import (
	"cmp"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

type policy = *networkingv1.NetworkPolicy

func policyRules(rel release.Release) *rules.Bound {
	return rules.For[policy]{
		Default:  defaultPolicy,
		Changed:  func(p, old policy) bool { return !reflect.DeepEqual(p.Spec, old.Spec) }, // An empty list differs from nil here.
		Validate: check.ObjectIn(rel, validatePolicy),
		Warn:     warnAboutBlocks,
		Columns: []rules.Column[policy]{
			rules.NameColumn[policy](),
			rules.Text("Pod-Selector", "The Pods that it applies to.", func(p policy) string {
				return metav1.FormatLabelSelector(&p.Spec.PodSelector)
			}),
			rules.AgeColumn[policy](),
		},
	}.Bind()
}

func defaultPolicy(p policy) {
	spec := &p.Spec
	defaultPorts := func(ports []networkingv1.NetworkPolicyPort) {
		for i, port := range ports {
			ports[i].Protocol = cmp.Or(port.Protocol, new(corev1.ProtocolTCP))
		}
	}
	for _, rule := range spec.Ingress {
		defaultPorts(rule.Ports)
	}
	for _, rule := range spec.Egress {
		defaultPorts(rule.Ports)
	}
	if len(spec.PolicyTypes) > 0 {
		return
	}
	spec.PolicyTypes = []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}
	if len(spec.Egress) > 0 {
		spec.PolicyTypes = append(spec.PolicyTypes, networkingv1.PolicyTypeEgress)
	}
}

func validatePolicy(at check.At, p policy) {
	at, spec := at.Child("spec"), &p.Spec
	at.Child("podSelector").LabelSelector(&spec.PodSelector)
	for i, rule := range spec.Ingress {
		validateTraffic(at.Child("ingress").Index(i), rule.Ports, "from", rule.From)
	}
	for i, rule := range spec.Egress {
		validateTraffic(at.Child("egress").Index(i), rule.Ports, "to", rule.To)
	}
	if len(spec.PolicyTypes) > 2 {
		at.Child("policyTypes").Invalid(spec.PolicyTypes, "may not specify more than two policyTypes")
		return
	}
	for i, policyType := range spec.PolicyTypes {
		check.OneOf(at.Child("policyTypes").Index(i), policyType, networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress)
	}
}

func validateTraffic(rule check.At, ports []networkingv1.NetworkPolicyPort, direction string, peers []networkingv1.NetworkPolicyPeer) {
	for i, port := range ports {
		validatePort(rule.Child("ports").Index(i), port)
	}
	for i, peer := range peers {
		at := rule.Child(direction).Index(i)
		at.Child("podSelector").LabelSelector(peer.PodSelector)
		at.Child("namespaceSelector").LabelSelector(peer.NamespaceSelector)
		selects := peer.PodSelector != nil || peer.NamespaceSelector != nil
		switch {
		case peer.IPBlock == nil && !selects:
			at.Required("must specify a peer")
		case peer.IPBlock != nil && selects:
			at.Forbidden("may not specify both ipBlock and another peer")
		}
		if peer.IPBlock != nil {
			validateBlock(at.Child("ipBlock"), peer.IPBlock)
		}
	}
}

func validatePort(at check.At, port networkingv1.NetworkPolicyPort) {
	check.OneOfIfSet(at.Child("protocol"), port.Protocol, corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP)
	named := port.Port != nil && port.Port.Type == intstr.String
	if named {
		at.Child("port").Format(port.Port.StrVal, validation.IsValidPortName)
	} else if port.Port != nil {
		at.Child("port").Port(port.Port.IntVal)
	}
	switch at, end := at.Child("endPort"), port.EndPort; {
	case end == nil:
	case port.Port == nil:
		at.Invalid(*end, "may not be specified when `port` is not specified")
	case named:
		at.Invalid(*end, "may not be specified when `port` is non-numeric")
	case *end < port.Port.IntVal:
		at.Invalid(port.Port.IntVal, "must be greater than or equal to `port`")
	default:
		at.Port(*end)
	}
}

func validateBlock(at check.At, block *networkingv1.IPBlock) {
	if !at.Child("cidr").Present(block.CIDR) || !at.Child("cidr").LegacyCIDR(block.CIDR) {
		return
	}
	_, whole, _ := netutils.ParseCIDRSloppy(block.CIDR)
	wholeBits, _ := whole.Mask.Size()
	for i, except := range block.Except {
		at := at.Child("except").Index(i)
		if !at.LegacyCIDR(except) {
			continue
		}
		_, part, _ := netutils.ParseCIDRSloppy(except)
		if bits, _ := part.Mask.Size(); !whole.Contains(part.IP) || bits <= wholeBits {
			at.Invalid(except, "must be a strict subset of `cidr`")
		}
	}
}

func warnAboutBlocks(p, _ policy) []string {
	var warnings []string
	warn := func(list *field.Path, peers []networkingv1.NetworkPolicyPeer) {
		for i, peer := range peers {
			if peer.IPBlock == nil {
				continue
			}
			path := list.Index(i).Child("ipBlock")
			warnings = append(warnings, validation.GetWarningsForCIDR(path.Child("cidr"), peer.IPBlock.CIDR)...)
			for j, except := range peer.IPBlock.Except {
				warnings = append(warnings, validation.GetWarningsForCIDR(path.Child("except").Index(j), except)...)
			}
		}
	}
	for i, rule := range p.Spec.Ingress {
		warn(field.NewPath("spec", "ingress").Index(i).Child("from"), rule.From)
	}
	for i, rule := range p.Spec.Egress {
		warn(field.NewPath("spec", "egress").Index(i).Child("to"), rule.To)
	}
	return warnings
}
