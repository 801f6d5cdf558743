package nodes

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelpers "k8s.io/component-helpers/resource"

	"kinship.dev/kinship/internal/kube/pods"
)

// maxAmount is more than any real node has, and small enough that sums do not overflow.
const maxAmount = 1 << 60

// Amount converts a quantity to millicores for CPU, and to whole units for other resources.
func Amount(name corev1.ResourceName, quantity resource.Quantity) int64 {
	scale := resource.Scale(0)
	if name == corev1.ResourceCPU {
		scale = resource.Milli
	}
	if quantity.Cmp(*resource.NewScaledQuantity(maxAmount, scale)) > 0 {
		return maxAmount
	}
	return quantity.ScaledValue(scale)
}

// Request is a Pod's request for one resource, in the units of Amount.
type Request struct {
	Name   corev1.ResourceName
	Amount int64
}

// Requests returns the Pod's effective requests, without those that are zero.
func Requests(pod *corev1.Pod) []Request {
	var requests []Request
	for name, quantity := range resourcehelpers.PodRequests(pod, resourcehelpers.PodResourcesOptions{}) {
		if amount := Amount(name, quantity); amount > 0 {
			requests = append(requests, Request{name, amount})
		}
	}
	return requests
}

// HostPort is a port of a node that a Pod uses. An empty Address means all addresses.
type HostPort struct {
	Address  string
	Protocol corev1.Protocol
	Port     int32
}

// Conflicts reports whether two Pods on one node cannot use the two ports.
func (p HostPort) Conflicts(other HostPort) bool {
	sharesAddress := p.Address == other.Address || p.Address == "" || other.Address == ""
	return p.Port == other.Port && p.Protocol == other.Protocol && sharesAddress
}

// HostPorts returns the host ports of the Pod's regular containers and sidecars.
func HostPorts(pod *corev1.Pod) []HostPort {
	var ports []HostPort
	add := func(c *corev1.Container) {
		for _, port := range c.Ports {
			if port.HostIP == "0.0.0.0" {
				port.HostIP = ""
			}
			if port.HostPort > 0 {
				ports = append(ports, HostPort{port.HostIP, port.Protocol, port.HostPort})
			}
		}
	}
	for i := range pod.Spec.Containers {
		add(&pod.Spec.Containers[i])
	}
	for i := range pod.Spec.InitContainers {
		if c := &pod.Spec.InitContainers[i]; pods.IsSidecar(c) {
			add(c)
		}
	}
	return ports
}
