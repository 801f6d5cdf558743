package serviceproxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/reconcile"
)

// backend is a Pod's port. An endpoint's address is never used.
type backend struct {
	name reconcile.Key
	pod  types.UID
	port int32
}

func serviceOf(slice *discoveryv1.EndpointSlice) string {
	return reconcile.Key{Namespace: slice.Namespace, Name: slice.Labels[discoveryv1.LabelServiceName]}.String()
}

// backendsOf returns the ready Pods behind a named port, or failing those, the terminating ones that still serve.
func backendsOf(endpointSlices []*discoveryv1.EndpointSlice, portName string) []backend {
	var ready, draining []backend
	for _, slice := range endpointSlices {
		i := slices.IndexFunc(slice.Ports, func(p discoveryv1.EndpointPort) bool { return ptr.Deref(p.Name, "") == portName && p.Port != nil })
		for _, endpoint := range slice.Endpoints {
			if i < 0 || endpoint.TargetRef == nil {
				continue
			}
			found := backend{reconcile.Key{Namespace: slice.Namespace, Name: endpoint.TargetRef.Name}, endpoint.TargetRef.UID, *slice.Ports[i].Port}
			switch state := endpoint.Conditions; {
			case ptr.Deref(state.Ready, true):
				ready = append(ready, found)
			case ptr.Deref(state.Serving, true) && ptr.Deref(state.Terminating, false):
				draining = append(draining, found)
			}
		}
	}
	if len(ready) == 0 {
		ready = draining
	}
	slices.SortFunc(ready, func(a, b backend) int { return cmp.Compare(a.pod, b.pod) })
	return ready
}

// Dial connects to one of the Pods behind a Service's port.
func (p *Proxy) Dial(ctx context.Context, service reconcile.Key, port int32) (net.Conn, error) {
	return p.dial(ctx, service, port, p.turns.Add(1))
}

// dial begins with the Pod whose turn it is, and passes over one that has just left. Any other's refusal stands, as
// it would on Kubernetes.
func (p *Proxy) dial(ctx context.Context, service reconcile.Key, port int32, turn uint32) (net.Conn, error) {
	if !p.started.Load() {
		return nil, errors.New("kinship: the controllers are starting")
	}
	// Whoever has seen a Pod become an endpoint may count on reaching it.
	p.rt.Sync()
	err := fmt.Errorf("no endpoints available for service %q", service.Name)
	svc := p.services.Get(service)
	if svc == nil {
		return nil, err
	}
	i := slices.IndexFunc(svc.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == port && p.Protocol == corev1.ProtocolTCP })
	if i < 0 {
		return nil, err
	}
	if svc.Spec.SessionAffinity == corev1.ServiceAffinityClientIP {
		turn = 0 // Every client is this machine.
	}
	backends := backendsOf(p.slices.Get(service.String()), svc.Spec.Ports[i].Name)
	for i := range backends {
		chosen := backends[(uint(turn)+uint(i))%uint(len(backends))]
		var conn net.Conn
		if conn, err = p.dialPod(ctx, chosen.pod, chosen.port); err == nil || !p.isLeaving(chosen) {
			return conn, err
		}
	}
	return nil, err
}

func (p *Proxy) isLeaving(b backend) bool {
	pod := p.pods.Get(b.name)
	return pod == nil || pod.UID != b.pod || pod.DeletionTimestamp != nil
}
