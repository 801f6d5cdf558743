package backends

import (
	"cmp"
	"crypto/md5"
	"encoding/binary"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/dump"
	"k8s.io/utils/ptr"
)

// The deprecated types that Kubernetes still serves and keeps up to date.
type (
	// Endpoints lists a Service's addresses in one object.
	Endpoints = corev1.Endpoints //nolint:staticcheck // See above.
	// Subset is some addresses, each of which serves all of some ports.
	Subset = corev1.EndpointSubset //nolint:staticcheck // See above.
)

// Backend is one address, and the ports that it serves.
type Backend struct {
	Address corev1.EndpointAddress
	Ready   bool
	Ports   []corev1.EndpointPort
}

func (b Backend) uid() types.UID { return ptr.Deref(b.Address.TargetRef, corev1.ObjectReference{}).UID }

func compareBackends(a, b Backend) int {
	if order := cmp.Compare(a.Address.IP, b.Address.IP); order != 0 {
		return order
	}
	return cmp.Compare(a.uid(), b.uid())
}

// Unpack returns the backends that subsets list.
func Unpack(subsets []Subset) []Backend {
	var all []Backend
	for _, subset := range subsets {
		for i, address := range slices.Concat(subset.Addresses, subset.NotReadyAddresses) {
			all = append(all, Backend{address, i < len(subset.Addresses), subset.Ports})
		}
	}
	return all
}

// Pack returns subsets in Kubernetes' canonical form: each port is in one subset, which it shares with
// the ports that have the same addresses. The result does not depend on the order of the backends.
func Pack(backends []Backend) []Subset {
	backends = slices.Clone(backends)
	slices.SortStableFunc(backends, compareBackends)
	// The port with no number stands for backends that have no ports.
	type portKey struct {
		name     string
		number   int32
		protocol corev1.Protocol
	}
	type served struct {
		port corev1.EndpointPort
		// ready is by the position of the first backend that has the address.
		ready map[int]bool
	}
	byPort := map[portKey]*served{}
	first := 0
	for i, backend := range backends {
		if compareBackends(backends[first], backend) != 0 {
			first = i
		}
		if len(backend.Ports) == 0 {
			backend.Ports = make([]corev1.EndpointPort, 1)
		}
		for _, port := range backend.Ports {
			key := portKey{port.Name, port.Port, port.Protocol}
			if byPort[key] == nil {
				byPort[key] = &served{port, map[int]bool{}}
			}
			// An address that is listed both ways is not ready.
			wasReady, listed := byPort[key].ready[first]
			byPort[key].ready[first] = backend.Ready && (wasReady || !listed)
		}
	}

	var subsets []Subset
	byAddresses := map[string]int{}
	for _, key := range slices.SortedFunc(maps.Keys(byPort), func(a, b portKey) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.number, b.number), cmp.Compare(a.protocol, b.protocol))
	}) {
		subset, signature := subsetOf(backends, byPort[key].ready)
		i, known := byAddresses[signature]
		if !known {
			i, subsets = len(subsets), append(subsets, subset)
			byAddresses[signature] = i
		}
		if key.number != 0 {
			subsets[i].Ports = append(subsets[i].Ports, byPort[key].port)
		}
	}
	for _, subset := range subsets {
		SortPorts(subset.Ports)
	}
	return subsets
}

// SortPorts sorts ports by hash, as Kubernetes does, so that a test cannot rely on the order in the Service.
func SortPorts[Port comparable](ports []Port) {
	if len(ports) < 2 {
		return
	}
	digests := make(map[Port][md5.Size]byte, len(ports))
	for _, port := range ports {
		digests[port] = md5.Sum([]byte(dump.ForHash(port)))
	}
	slices.SortFunc(ports, func(a, b Port) int {
		left, right := digests[a], digests[b]
		return slices.Compare(left[:], right[:])
	})
}

// subsetOf returns the subset of the backends at the given positions, and a signature that identifies it.
func subsetOf(backends []Backend, ready map[int]bool) (Subset, string) {
	var subset Subset
	var signature []byte
	for _, i := range slices.Sorted(maps.Keys(ready)) {
		if ready[i] {
			subset.Addresses, signature = append(subset.Addresses, backends[i].Address), append(signature, 'r')
		} else {
			subset.NotReadyAddresses, signature = append(subset.NotReadyAddresses, backends[i].Address), append(signature, 'n')
		}
		signature = binary.AppendUvarint(signature, uint64(i))
	}
	return subset, string(signature)
}
