// Package bootstrap keeps the objects that an API server makes for itself: the system PriorityClasses, the Service
// default/kubernetes with its Endpoints and EndpointSlice, the default ServiceCIDR, IPAddresses, and the flow control objects.
package bootstrap

import (
	"context"
	"net"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/backends"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/clusterips"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

const (
	portName = "https"
	// placeholderIP is from a range reserved for documentation. Endpoints may not hold a loopback address.
	placeholderIP = "192.0.2.1"
)

// Register adds the controller to a runtime, for an API server that listens at the address. services is the network
// of the default ServiceCIDR.
func Register(rt *reconcile.Runtime, address *net.TCPAddr, services netip.Prefix) {
	ip, port := placeholderIP, int32(address.Port)
	if address.IP.To4() != nil && address.IP.IsGlobalUnicast() {
		ip = address.IP.String()
	}
	keepAll(rt,
		priorityClass(pods.NodeCritical, "Used for system critical pods that must not be moved from their current node."),
		priorityClass(pods.ClusterCritical,
			"Used for system critical pods that must run in the cluster, but can be moved to another node if necessary."),
		apiService(services, port), apiEndpoints(ip, port), apiSlice(ip, port), tokenTracking(rt.Clock().Now()),
	)
	keepAddresses(rt, services)
	keepFlowControl(rt)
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

// keep creates an object if it is missing. Otherwise it restores the object's addresses and ports.
func keep(ctx context.Context, cluster client.Client, want catalog.Object) error {
	kind := catalog.Of(want)
	_, err := cluster.Edit(ctx, client.RefTo(kind, want), "", func(live catalog.Object) (bool, error) {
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

// tokenTracking returns the ConfigMap that says since when the use of legacy ServiceAccount tokens has been tracked.
func tokenTracking(now time.Time) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "kube-apiserver-legacy-service-account-token-tracking"},
		Data:       map[string]string{"since": now.UTC().Format(time.DateOnly)},
	}
}

func labelled(labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: clusterips.DefaultName, Labels: labels}
}

func apiService(services netip.Prefix, port int32) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: labelled(map[string]string{"component": "apiserver", "provider": "kubernetes"}),
		Spec: corev1.ServiceSpec{
			ClusterIP: services.Addr().Next().String(), IPFamilyPolicy: ptr.To(corev1.IPFamilyPolicySingleStack),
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
		ObjectMeta:  labelled(map[string]string{discoveryv1.LabelServiceName: clusterips.DefaultName}),
		AddressType: discoveryv1.AddressTypeIPv4,
		Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{ip}, Conditions: discoveryv1.EndpointConditions{Ready: ptr.To(true)}}},
		Ports:       []discoveryv1.EndpointPort{{Name: ptr.To(portName), Port: &port, Protocol: ptr.To(corev1.ProtocolTCP)}},
	}
}
