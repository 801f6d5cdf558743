package serviceproxy

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kubelet/network"
	"kinship.dev/kinship/internal/reconcile"
)

// SliceIndex finds the EndpointSlices of a Service.
type SliceIndex struct {
	index *reconcile.Index[*discoveryv1.EndpointSlice]
}

// NewSliceIndex adds the index to a runtime that does not run yet.
func NewSliceIndex(rt *reconcile.Runtime) SliceIndex {
	byService := func(slice *discoveryv1.EndpointSlice) string { return ServiceOf(slice).String() }
	return SliceIndex{reconcile.CacheOf[*discoveryv1.EndpointSlice](rt).NewIndex(byService)}
}

// Of returns a Service's EndpointSlices.
func (x SliceIndex) Of(service reconcile.Key) []*discoveryv1.EndpointSlice {
	return x.index.Get(service.String())
}

// ServiceOf returns the Service that an EndpointSlice belongs to.
func ServiceOf(slice *discoveryv1.EndpointSlice) reconcile.Key {
	return reconcile.Key{Namespace: slice.Namespace, Name: slice.Labels[discoveryv1.LabelServiceName]}
}

// endpoint is an endpoint that is ready, or else terminating and still serving.
type endpoint struct {
	address netip.AddrPort
	node    string
	ready   bool
	hints   discoveryv1.EndpointHints
}

// endpointsOf returns the IPv4 endpoints of a Service's port. A slice has the port under the same name, with its target's number.
func endpointsOf(endpointSlices []*discoveryv1.EndpointSlice, port corev1.ServicePort) (endpoints []endpoint) {
	isThePort := func(p discoveryv1.EndpointPort) bool {
		return p.Port != nil && ptr.Deref(p.Name, "") == port.Name && ptr.Deref(p.Protocol, corev1.ProtocolTCP) == port.Protocol
	}
	for _, slice := range endpointSlices {
		i := slices.IndexFunc(slice.Ports, isThePort)
		if i < 0 || slice.AddressType != discoveryv1.AddressTypeIPv4 {
			continue
		}
		for _, e := range slice.Endpoints {
			ready := ptr.Deref(e.Conditions.Ready, true)
			draining := ptr.Deref(e.Conditions.Serving, true) && ptr.Deref(e.Conditions.Terminating, false)
			if len(e.Addresses) == 0 || !ready && !draining {
				continue
			}
			if address, ok := parseIPv4(e.Addresses[0]); ok {
				endpoints = append(endpoints, endpoint{
					address: netip.AddrPortFrom(address, uint16(*slice.Ports[i].Port)), ready: ready,
					node: ptr.Deref(e.NodeName, ""), hints: ptr.Deref(e.Hints, discoveryv1.EndpointHints{}),
				})
			}
		}
	}
	return endpoints
}

// usable returns the ready endpoints or, if there are none, the terminating ones. They are sorted and distinct.
func usable(endpoints []endpoint) (addresses []netip.AddrPort) {
	anyReady := slices.ContainsFunc(endpoints, func(e endpoint) bool { return e.ready })
	for _, e := range endpoints {
		if e.ready == anyReady {
			addresses = append(addresses, e.address)
		}
	}
	slices.SortFunc(addresses, netip.AddrPort.Compare)
	addresses = slices.Compact(addresses)
	return addresses[:min(len(addresses), network.MaxEndpoints)]
}

func parseIPv4(text string) (netip.Addr, bool) {
	address, err := netip.ParseAddr(text)
	return address, err == nil && address.Is4()
}
