// Package dns is the cluster's DNS server, and writes each Pod's resolv.conf and hosts file.
//
// It follows the Kubernetes DNS-based service discovery specification. Where that is silent, it answers as CoreDNS does.
package dns

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kubelet/network"
)

const (
	domain        = "cluster.local"
	zone          = domain + "."
	reverseZone   = "in-addr.arpa."
	nameServer    = "ns.dns." + zone
	schemaVersion = "1.1.0"
	ttlSeconds    = 5
)

// Cluster is what the records are made from.
type Cluster interface {
	HasNamespace(name string) bool
	// Service returns nil if there is none.
	Service(key types.NamespacedName) *corev1.Service
	SlicesOf(service types.NamespacedName) []*discoveryv1.EndpointSlice
	// ServicesAt returns the Services that have the address as their cluster IP, or else those that have it as an endpoint.
	ServicesAt(address netip.Addr) []*corev1.Service
}

// recordsAt returns the records, of every type, of a lower-case name in the cluster's zone. A name may exist and have none.
func recordsAt(cluster Cluster, name string) (records []dns.RR, exists bool) {
	labels := dns.SplitDomainName(strings.TrimSuffix(name, zone))
	slices.Reverse(labels)
	switch {
	case len(labels) == 0:
		return []dns.RR{startOfAuthority(zone), &dns.NS{Hdr: header(name, dns.TypeNS), Ns: nameServer}}, true
	case name == "dns-version."+zone:
		return []dns.RR{&dns.TXT{Hdr: header(name, dns.TypeTXT), Txt: []string{schemaVersion}}}, true
	case name == nameServer:
		return []dns.RR{addressRecord(name, network.ClusterDNS)}, true
	case labels[0] != "svc" && labels[0] != "pod":
		return nil, false
	case len(labels) == 1:
		return nil, true
	case !cluster.HasNamespace(labels[1]):
		return nil, false
	case len(labels) == 2:
		return nil, true
	case labels[0] == "svc":
		records = serviceRecords(cluster, name, types.NamespacedName{Namespace: labels[1], Name: labels[2]}, labels[3:])
	case len(labels) == 3:
		records = podRecords(name, labels[2])
	}
	return records, len(records) > 0
}

// podRecords answers for any address, whether or not a Pod has it, as CoreDNS does with "pods insecure".
func podRecords(name, dashed string) []dns.RR {
	for _, separator := range []string{".", ":"} {
		if address, err := netip.ParseAddr(strings.ReplaceAll(dashed, "-", separator)); err == nil {
			return []dns.RR{addressRecord(name, address)}
		}
	}
	return nil
}

// serviceRecords takes the labels before the Service's name from right to left: none, a hostname, or a protocol and a port.
func serviceRecords(cluster Cluster, name string, key types.NamespacedName, labels []string) (records []dns.RR) {
	svc := cluster.Service(key)
	switch {
	case svc == nil && len(labels) == 0 && key == (types.NamespacedName{Namespace: "kube-system", Name: "kube-dns"}):
		// Kinship has no such Service, but configurations such as nginx's name it as their resolver.
		return []dns.RR{addressRecord(name, network.ClusterDNS)}
	case svc == nil || len(labels) > 2:
		return nil
	case svc.Spec.Type == corev1.ServiceTypeExternalName:
		if len(labels) > 0 {
			return nil
		}
		return []dns.RR{&dns.CNAME{Hdr: header(name, dns.TypeCNAME), Target: dns.Fqdn(svc.Spec.ExternalName)}}
	}

	var targets []target
	if address, err := netip.ParseAddr(svc.Spec.ClusterIP); err == nil && len(labels) != 1 {
		targets = []target{{name: nameOf(svc), address: address, ports: svc.Spec.Ports}}
	} else {
		targets = endpointsOf(cluster, svc)
	}
	var locations []*dns.SRV
	for _, t := range targets {
		if len(labels) == 1 && t.name != name {
			continue
		}
		if len(labels) < 2 {
			records = append(records, addressRecord(name, t.address))
		}
		for _, port := range t.ports {
			if len(labels) < 2 || labels[0] == "_"+strings.ToLower(string(port.Protocol)) && labels[1] == "_"+port.Name {
				locations = append(locations, &dns.SRV{Hdr: header(name, dns.TypeSRV), Port: uint16(port.Port), Target: t.name})
			}
		}
	}
	for _, location := range locations {
		location.Weight = uint16(max(1, 100/len(locations)))
		records = append(records, location)
	}
	return dns.Dedup(records, nil)
}

// A target is a name with an address and ports: a Service that has a cluster IP, or one endpoint.
type target struct {
	name    string
	address netip.Addr
	ports   []corev1.ServicePort
}

// endpointsOf returns a Service's ready endpoints. One without a hostname is named after its address.
func endpointsOf(cluster Cluster, svc *corev1.Service) (targets []target) {
	dashes := strings.NewReplacer(".", "-", ":", "-")
	for _, slice := range cluster.SlicesOf(types.NamespacedName{Namespace: svc.Namespace, Name: svc.Name}) {
		var ports []corev1.ServicePort
		for _, port := range slice.Ports {
			if port.Port != nil {
				protocol := ptr.Deref(port.Protocol, corev1.ProtocolTCP)
				ports = append(ports, corev1.ServicePort{Name: ptr.Deref(port.Name, ""), Protocol: protocol, Port: *port.Port})
			}
		}
		for _, endpoint := range slice.Endpoints {
			for _, text := range endpoint.Addresses {
				if address, err := netip.ParseAddr(text); err == nil && ptr.Deref(endpoint.Conditions.Ready, true) {
					hostname := cmp.Or(ptr.Deref(endpoint.Hostname, ""), dashes.Replace(text))
					targets = append(targets, target{name: hostname + "." + nameOf(svc), address: address, ports: ports})
				}
			}
		}
	}
	return targets
}

// pointersAt returns the PTR records of a name in the reverse zone.
func pointersAt(cluster Cluster, name string) (records []dns.RR) {
	octets := dns.SplitDomainName(strings.TrimSuffix(name, reverseZone))
	slices.Reverse(octets)
	address, err := netip.ParseAddr(strings.Join(octets, "."))
	if err != nil {
		return nil
	}
	for _, svc := range cluster.ServicesAt(address) {
		if svc.Spec.ClusterIP == address.String() {
			return []dns.RR{&dns.PTR{Hdr: header(name, dns.TypePTR), Ptr: nameOf(svc)}}
		}
		for _, endpoint := range endpointsOf(cluster, svc) {
			if endpoint.address == address {
				records = append(records, &dns.PTR{Hdr: header(name, dns.TypePTR), Ptr: endpoint.name})
			}
		}
	}
	return dns.Dedup(records, nil)
}

func nameOf(svc *corev1.Service) string { return svc.Name + "." + svc.Namespace + ".svc." + zone }

func header(name string, kind uint16) dns.RR_Header {
	return dns.RR_Header{Name: name, Rrtype: kind, Class: dns.ClassINET, Ttl: ttlSeconds}
}

func addressRecord(name string, address netip.Addr) dns.RR {
	if address.Is4() {
		return &dns.A{Hdr: header(name, dns.TypeA), A: address.AsSlice()}
	}
	return &dns.AAAA{Hdr: header(name, dns.TypeAAAA), AAAA: address.AsSlice()}
}

// startOfAuthority returns the record that tells a resolver how long it may cache a negative answer.
func startOfAuthority(name string) dns.RR {
	return &dns.SOA{
		Hdr: header(name, dns.TypeSOA), Ns: nameServer, Mbox: "hostmaster." + zone,
		Serial: 1, Refresh: 7200, Retry: 1800, Expire: 86400, Minttl: ttlSeconds,
	}
}
