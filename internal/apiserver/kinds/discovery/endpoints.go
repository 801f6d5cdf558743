package discovery

import (
	"cmp"
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/cell"
	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

type endpoints = *corev1.Endpoints //nolint:staticcheck // Deprecated, but served.

func endpointsRules(rel release.Release) *rules.Bound {
	return rules.For[endpoints]{
		Default: func(e endpoints) {
			for _, subset := range e.Subsets {
				for i, port := range subset.Ports {
					subset.Ports[i].Protocol = cmp.Or(port.Protocol, corev1.ProtocolTCP)
				}
			}
		},
		Validate:       check.ObjectIn(rel, validateEndpoints),
		Warn:           warnAboutEndpoints,
		CreateOnUpdate: true,
		Deprecation:    "v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice",
		Columns: []rules.Column[endpoints]{
			rules.NameColumn[endpoints](),
			rules.Text("Endpoints", "The addresses that are ready.", endpointsText),
			rules.AgeColumn[endpoints](),
		},
	}.Bind()
}

func validateEndpoints(root check.At, e endpoints) {
	for i, subset := range e.Subsets {
		at := root.Child("subsets").Index(i)
		if len(subset.Addresses)+len(subset.NotReadyAddresses) == 0 {
			at.Required("must specify `addresses` or `notReadyAddresses`")
		}
		validateAddresses(at.Child("addresses"), subset.Addresses)
		validateAddresses(at.Child("notReadyAddresses"), subset.NotReadyAddresses)
		for j, port := range subset.Ports {
			at := at.Child("ports").Index(j)
			if port.Name != "" {
				at.Child("name").DNSLabel(port.Name)
			} else if len(subset.Ports) > 1 {
				at.Child("name").Required("")
			}
			at.Child("port").Port(port.Port)
			validateProtocols(at, port.Protocol, port.AppProtocol)
		}
	}
}

func validateAddresses(list check.At, addresses []corev1.EndpointAddress) {
	for i, address := range addresses {
		at := list.Index(i)
		at.Child("ip").EndpointIP(address.IP)
		if address.Hostname != "" {
			at.Child("hostname").DNSLabel(address.Hostname)
		}
		if address.NodeName != nil {
			at.Child("nodeName").DNSSubdomain(*address.NodeName)
		}
	}
}

func warnAboutEndpoints(e, _ endpoints) (warnings []string) {
	for i, subset := range e.Subsets {
		for j, address := range subset.Addresses {
			warnings = append(warnings, check.WarnIP(address.IP, "subsets[%d].addresses[%d].ip", i, j)...)
		}
		for j, address := range subset.NotReadyAddresses {
			warnings = append(warnings, check.WarnIP(address.IP, "subsets[%d].notReadyAddresses[%d].ip", i, j)...)
		}
	}
	return warnings
}

func endpointsText(e endpoints) string {
	if len(e.Subsets) == 0 {
		return cell.None
	}
	var texts []string
	for _, subset := range e.Subsets {
		if len(subset.Ports) == 0 {
			texts = append(texts, cell.Each(subset.Addresses, func(address corev1.EndpointAddress) string { return address.IP })...)
		}
		for _, port := range subset.Ports {
			for _, address := range subset.Addresses {
				texts = append(texts, net.JoinHostPort(address.IP, strconv.Itoa(int(port.Port))))
			}
		}
	}
	return cell.Few(texts, "")
}
