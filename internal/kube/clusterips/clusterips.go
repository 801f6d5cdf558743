// Package clusterips relates Services to the IPAddresses that record their ClusterIPs, and to ServiceCIDRs. It does no I/O.
package clusterips

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	netutils "k8s.io/utils/net"
)

const (
	// DefaultName is the name of the API server's Service, and of the ServiceCIDR that it starts with.
	DefaultName = "kubernetes"
	// Finalizer keeps a ServiceCIDR while Services depend on it.
	Finalizer = "networking.k8s.io/service-cidr-finalizer"
	// ReadyMessage is the message of a protected ServiceCIDR's Ready condition.
	ReadyMessage = "Kubernetes Service CIDR is ready"
	// Allocator is the managed-by label of the IPAddresses of Services.
	Allocator = "ipallocator.k8s.io"
)

// IsAPIServer reports whether a Service is default/kubernetes.
func IsAPIServer(svc *corev1.Service) bool {
	return svc.Namespace == metav1.NamespaceDefault && svc.Name == DefaultName
}

// Of returns a Service's ClusterIPs as the names of their IPAddresses. svc may be nil.
func Of(svc *corev1.Service) (names []string) {
	if svc == nil || svc.Spec.Type == corev1.ServiceTypeExternalName {
		return nil
	}
	for _, text := range append([]string{svc.Spec.ClusterIP}, svc.Spec.ClusterIPs...) {
		if ip := netutils.ParseIPSloppy(text); ip != nil && !slices.Contains(names, ip.String()) {
			names = append(names, ip.String())
		}
	}
	return names
}

// Record returns the IPAddress that records one of a Service's ClusterIPs.
func Record(svc *corev1.Service, ip string) *networkingv1.IPAddress {
	family := corev1.IPv4Protocol
	if netutils.IsIPv6String(ip) {
		family = corev1.IPv6Protocol
	}
	return &networkingv1.IPAddress{
		ObjectMeta: metav1.ObjectMeta{Name: ip, Labels: map[string]string{
			networkingv1.LabelIPAddressFamily: string(family), networkingv1.LabelManagedBy: Allocator,
		}},
		Spec: networkingv1.IPAddressSpec{
			ParentRef: &networkingv1.ParentReference{Resource: "services", Namespace: svc.Namespace, Name: svc.Name},
		},
	}
}

// IsRecord reports whether an IPAddress belongs to the ClusterIP allocator. address may be nil.
func IsRecord(address *networkingv1.IPAddress) bool {
	return address != nil && address.Labels[networkingv1.LabelManagedBy] == Allocator && address.Spec.ParentRef != nil
}

// IsOpen reports whether new Services may get addresses from a ServiceCIDR.
func IsOpen(cidr *networkingv1.ServiceCIDR) bool {
	ready := meta.FindStatusCondition(cidr.Status.Conditions, networkingv1.ServiceCIDRConditionReady)
	return cidr.DeletionTimestamp == nil && (ready == nil || ready.Status == metav1.ConditionTrue)
}
