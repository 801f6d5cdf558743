// Package discovery holds the rules of EndpointSlices, and of the Endpoints that came before them.
package discovery

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/cell"
	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

type slice = *discoveryv1.EndpointSlice

const (
	maxEndpoints = 1000
	maxAddresses = 100
	maxPorts     = 20000
	maxHints     = 8
)

// Rules returns the rules of the package's kinds.
func Rules(rel release.Release) []*rules.Bound {
	return []*rules.Bound{sliceRules(rel), endpointsRules(rel)}
}

func sliceRules(rel release.Release) *rules.Bound {
	return rules.For[slice]{
		Default: func(s slice) {
			for i, port := range s.Ports {
				s.Ports[i].Name, s.Ports[i].Protocol = cmp.Or(port.Name, new("")), cmp.Or(port.Protocol, new(corev1.ProtocolTCP))
			}
		},
		PrepareCreate: func(s slice, _ time.Time) { dropTopology(s) },
		PrepareUpdate: func(s, old slice) {
			if slices.ContainsFunc(s.Endpoints, func(e discoveryv1.Endpoint) bool { return len(e.DeprecatedTopology) > 0 }) {
				s.Generation = old.Generation + 1 // Kubernetes bumps the generation before it drops the field.
			}
			dropTopology(s)
		},
		Changed: func(s, old slice) bool {
			return !maps.Equal(s.Labels, old.Labels) ||
				!equality.Semantic.DeepEqual(s.Ports, old.Ports) || !equality.Semantic.DeepEqual(s.Endpoints, old.Endpoints)
		},
		Validate:       check.ObjectIn(rel, validateSlice),
		ValidateCreate: check.ObjectIn(rel, validateSliceEndpoints),
		ValidateUpdate: check.ChangeIn(rel, func(at check.At, s, old slice) {
			if !equality.Semantic.DeepEqual(s.Endpoints, old.Endpoints) {
				validateSliceEndpoints(at, s)
			}
			check.Immutable(at.Child("addressType"), s.AddressType, old.AddressType)
		}),
		Warn: warnAboutSlice,
		Columns: []rules.Column[slice]{
			rules.NameColumn[slice](),
			rules.Text("AddressType", "The kind of its addresses.", func(s slice) string { return string(s.AddressType) }),
			rules.Text("Ports", "The endpoints' ports.", func(s slice) string { return cell.Few(cell.Each(s.Ports, slicePortText), cell.Unset) }),
			rules.Text("Endpoints", "The endpoints' addresses.", func(s slice) string {
				var addresses []string
				for _, endpoint := range s.Endpoints {
					addresses = append(addresses, endpoint.Addresses...)
				}
				return cell.Few(addresses, cell.Unset)
			}),
			rules.AgeColumn[slice](),
		},
	}.Bind()
}

func warnAboutSlice(s, old slice) (warnings []string) {
	if s.AddressType == discoveryv1.AddressTypeFQDN {
		if old != nil {
			return nil
		}
		return []string{"spec.addressType: FQDN endpoints are deprecated"}
	}
	for i := range s.Endpoints {
		for j, address := range s.Endpoints[i].Addresses {
			warnings = append(warnings, check.WarnIP(address, "endpoints[%d].addresses[%d]", i, j)...)
		}
	}
	return warnings
}

func dropTopology(s slice) {
	for i := range s.Endpoints {
		s.Endpoints[i].DeprecatedTopology = nil
	}
}

func slicePortText(port discoveryv1.EndpointPort) string {
	return cell.Optional(port.Port, ptr.Deref(port.Name, "*"))
}

func validateSlice(at check.At, s slice) {
	check.RequiredOneOf(at.Child("addressType"), s.AddressType,
		discoveryv1.AddressTypeFQDN, discoveryv1.AddressTypeIPv4, discoveryv1.AddressTypeIPv6)
	if !at.Child("ports").MaxItems(len(s.Ports), maxPorts) {
		return
	}
	var names check.Seen[string]
	for i, port := range s.Ports {
		at := at.Child("ports").Index(i)
		if *port.Name != "" {
			at.Child("name").DNSLabel(*port.Name)
		}
		names.Unique(at.Child("name"), *port.Name)
		validateProtocols(at, *port.Protocol, port.AppProtocol)
	}
}

func validateSliceEndpoints(at check.At, s slice) {
	if at.Child("endpoints").MaxItems(len(s.Endpoints), maxEndpoints) {
		for i := range s.Endpoints {
			validateEndpoint(at.Child("endpoints").Index(i), &s.Endpoints[i], s.AddressType)
		}
	}
}

func validateProtocols(port check.At, protocol corev1.Protocol, application *string) {
	port.Child("protocol").IPProtocol(protocol)
	if application != nil {
		port.Child("appProtocol").QualifiedName(*application)
	}
}

func validateEndpoint(at check.At, endpoint *discoveryv1.Endpoint, addressType discoveryv1.AddressType) {
	if len(endpoint.Addresses) == 0 {
		at.Child("addresses").Required("must contain at least 1 address")
	}
	at.Child("addresses").MaxItems(len(endpoint.Addresses), maxAddresses)
	for i, address := range endpoint.Addresses {
		validateAddress(at.Child("addresses"), i, address, addressType)
	}
	if endpoint.NodeName != nil {
		at.Child("nodeName").DNSSubdomain(*endpoint.NodeName)
	}
	if endpoint.Hostname != nil {
		at.Child("hostname").DNSLabel(*endpoint.Hostname)
	}
	if hints := endpoint.Hints; hints != nil {
		zones := cell.Each(hints.ForZones, func(z discoveryv1.ForZone) string { return z.Name })
		validateHints(at.Child("hints", "forZones"), zones, check.At.LabelValue)
		nodes := cell.Each(hints.ForNodes, func(n discoveryv1.ForNode) string { return n.Name })
		validateHints(at.Child("hints", "forNodes"), nodes, check.At.DNSSubdomain)
	}
}

func validateAddress(list check.At, i int, address string, addressType discoveryv1.AddressType) {
	switch at, ip := list.Index(i), netutils.ParseIPSloppy(address); addressType {
	case discoveryv1.AddressTypeFQDN:
		at.Add(validation.IsFullyQualifiedDomainName(at.Path(), address)...)
	case discoveryv1.AddressTypeIPv4, discoveryv1.AddressTypeIPv6:
		// Only IPv4 addresses may use the ambiguous legacy forms.
		if addressType == discoveryv1.AddressTypeIPv6 {
			if errs := validation.IsValidIP(at.Path(), address); len(errs) > 0 {
				at.Add(errs...)
				return
			}
		}
		if ip != nil && netutils.IsIPv6(ip) != (addressType == discoveryv1.AddressTypeIPv6) {
			list.Invalid(address, "must be an "+string(addressType)+" address")
		}
		at.EndpointIP(address)
	}
}

func validateHints(at check.At, names []string, validate func(check.At, string) bool) {
	if !at.MaxItems(len(names), maxHints) {
		return
	}
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			at.Index(i).Child("name").Duplicate(name)
		}
		validate(at.Index(i).Child("name"), name)
	}
}
