// Package bootstrap keeps the objects that an API server makes for itself: the system PriorityClasses,
// and the Service default/kubernetes with its Endpoints and EndpointSlice.
package bootstrap

import (
	"context"
	"net"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/backends"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

const (
	serviceName = "kubernetes"
	portName    = "https"
	// placeholderIP is from a range reserved for documentation. Endpoints may not hold a loopback address.
	placeholderIP = "192.0.2.1"
)

// Register adds the controller to a runtime, for an API server that listens at the address.
func Register(rt *reconcile.Runtime, address *net.TCPAddr) {
	ip, port := placeholderIP, int32(address.Port)
	if address.IP.To4() != nil && address.IP.IsGlobalUnicast() {
		ip = address.IP.String()
	}
	keepAll(rt,
		priorityClass(pods.NodeCritical, "For Pods that their node cannot do without."),
		priorityClass(pods.ClusterCritical, "For Pods that the cluster cannot do without, on whichever node."),
		apiService(port), apiEndpoints(ip, port), apiSlice(ip, port),
	)
}

func keepAll(rt *reconcile.Runtime, kept ...catalog.Object) {
	cluster := rt.Client(client.APIServer())
	queue := reconcile.NewQueue(rt, "bootstrap", func(ctx context.Context, i int) error { return keep(ctx, cluster, kept[i]) })
	namespaces := catalog.For[*corev1.Namespace]()
	rt.OnMetadata(func(change client.Change) {
		name := change.Object.GetName()
		starting := change.Kind == namespaces && name == metav1.NamespaceDefault
		for i, obj := range kept {
			isThisObject := name == obj.GetName() && change.Kind == catalog.Of(obj) && change.Object.GetNamespace() == obj.GetNamespace()
			if starting || isThisObject {
				queue.Add(i)
			}
		}
	})
}

// keep creates an object if it is missing. Otherwise it restores the object's addresses and ports, or its initial
// status.
func keep(ctx context.Context, cluster client.Client, want catalog.Object) error {
	kind, subresource := catalog.Of(want), ""
	if _, isRange := want.(*networkingv1.ServiceCIDR); isRange {
		subresource = "status"
	}
	_, err := cluster.Edit(ctx, client.RefTo(kind, want), subresource, func(live catalog.Object) (bool, error) {
		before := live.DeepCopyObject()
		switch want := want.DeepCopyObject().(type) {
		case *corev1.Service:
			// After a restart or an election, the server may have another port.
			for i, port := range live.(*corev1.Service).Spec.Ports {
				if port.Name == portName {
					live.(*corev1.Service).Spec.Ports[i].TargetPort = want.Spec.Ports[0].TargetPort
				}
			}
		case *backends.Endpoints:
			live.(*backends.Endpoints).Subsets = want.Subsets
		case *discoveryv1.EndpointSlice:
			slice := live.(*discoveryv1.EndpointSlice)
			slice.Endpoints, slice.Ports = want.Endpoints, want.Ports
		case *networkingv1.ServiceCIDR:
			if status := &live.(*networkingv1.ServiceCIDR).Status; len(status.Conditions) == 0 {
				*status = want.Status
			}
		default:
			return false, nil
		}
		return !equality.Semantic.DeepEqual(before, live), nil
	})
	if apierrors.IsNotFound(err) {
		_, err = cluster.Create(ctx, kind, want)
	}
	return err
}

func priorityClass(name, description string) *schedulingv1.PriorityClass {
	return &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Value: pods.SystemPriority(name), Description: description}
}

func labelled(labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: serviceName, Labels: labels}
}

func apiService(port int32) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: labelled(map[string]string{"component": "apiserver", "provider": "kubernetes"}),
		Spec: corev1.ServiceSpec{
			// The allocator gives it the first address of the range.
			Ports: []corev1.ServicePort{{Name: portName, Port: 443, TargetPort: intstr.FromInt32(port)}},
		},
	}
}

func apiEndpoints(ip string, port int32) *backends.Endpoints {
	return &backends.Endpoints{
		ObjectMeta: labelled(map[string]string{discoveryv1.LabelSkipMirror: "true"}),
		Subsets: []backends.Subset{{
			Addresses: []corev1.EndpointAddress{{IP: ip}},
			Ports:     []corev1.EndpointPort{{Name: portName, Port: port, Protocol: corev1.ProtocolTCP}},
		}},
	}
}

func apiSlice(ip string, port int32) *discoveryv1.EndpointSlice {
	return &discoveryv1.EndpointSlice{
		ObjectMeta:  labelled(map[string]string{discoveryv1.LabelServiceName: serviceName}),
		AddressType: discoveryv1.AddressTypeIPv4,
		Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{ip}, Conditions: discoveryv1.EndpointConditions{Ready: ptr.To(true)}}},
		Ports:       []discoveryv1.EndpointPort{{Name: ptr.To(portName), Port: &port, Protocol: ptr.To(corev1.ProtocolTCP)}},
	}
}
