package backends

import (
	"bytes"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/pods"
)

// Family returns the IP family of the addresses that a Service lists.
func Family(svc *corev1.Service) corev1.IPFamily {
	if len(svc.Spec.IPFamilies) == 0 {
		return corev1.IPv4Protocol
	}
	return svc.Spec.IPFamilies[0]
}

// Of returns a Pod as a Service lists it, or false if it has no address of the Service's family.
func Of(svc *corev1.Service, pod *corev1.Pod) (Backend, bool) {
	wantsIPv6 := Family(svc) == corev1.IPv6Protocol
	i := slices.IndexFunc(pod.Status.PodIPs, func(ip corev1.PodIP) bool { return netutils.IsIPv6String(ip.IP) == wantsIPv6 })
	if i < 0 {
		return Backend{}, false
	}
	backend := Backend{
		Address: corev1.EndpointAddress{
			IP:        pod.Status.PodIPs[i].IP,
			TargetRef: &corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		},
		Ready: IsReady(svc, pod),
	}
	if pod.Spec.NodeName != "" {
		backend.Address.NodeName = ptr.To(pod.Spec.NodeName)
	}
	if pod.Spec.Subdomain == svc.Name {
		backend.Address.Hostname = pod.Spec.Hostname
	}
	for _, port := range svc.Spec.Ports {
		if number := targetPort(pod, port); number != 0 {
			backend.Ports = append(backend.Ports, corev1.EndpointPort{
				Name: port.Name, Port: number, Protocol: port.Protocol, AppProtocol: port.AppProtocol,
			})
		}
	}
	return backend, true
}

// IsReady reports whether a Service sends traffic to a Pod that it selects.
func IsReady(svc *corev1.Service, pod *corev1.Pod) bool {
	return svc.Spec.PublishNotReadyAddresses || pod.DeletionTimestamp == nil && pods.IsReady(pod)
}

// targetPort resolves a Service port's targetPort to a port number of the Pod, or returns 0.
func targetPort(pod *corev1.Pod, port corev1.ServicePort) int32 {
	if port.TargetPort.Type == intstr.Int {
		return port.TargetPort.IntVal
	}
	for group, containers := range [][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for i := range containers {
			// Of the init containers, only sidecars run beside the others.
			if group > 0 && !pods.IsSidecar(&containers[i]) {
				continue
			}
			for _, declared := range containers[i].Ports {
				if declared.Name == port.TargetPort.StrVal && declared.Protocol == port.Protocol {
					return declared.ContainerPort
				}
			}
		}
	}
	return 0
}

// Labels returns a new map of the labels that a Service's Endpoints and EndpointSlices inherit from it.
func Labels(svc *corev1.Service) map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, svc.Labels)
	delete(labels, corev1.IsHeadlessService)
	if svc.Spec.ClusterIP == corev1.ClusterIPNone {
		labels[corev1.IsHeadlessService] = ""
	}
	return labels
}

// StampTrigger sets the last-change-trigger-time annotation, or removes it if the time is unknown.
func StampTrigger(obj *metav1.ObjectMeta, trigger time.Time) {
	if trigger.IsZero() {
		delete(obj.Annotations, corev1.EndpointsLastChangeTriggerTime)
		return
	}
	metav1.SetMetaDataAnnotation(obj, corev1.EndpointsLastChangeTriggerTime, trigger.UTC().Format(time.RFC3339Nano))
}

// Same reports whether two lists of API values are equal. Comparing their encodings is several times
// faster than reflection.
func Same[T any, P interface {
	*T
	Marshal() ([]byte, error)
}](a, b []T) bool {
	return slices.EqualFunc(a, b, func(x, y T) bool {
		left, leftErr := P(&x).Marshal()
		right, rightErr := P(&y).Marshal()
		return leftErr == nil && rightErr == nil && bytes.Equal(left, right)
	})
}
