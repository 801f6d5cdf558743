// Package serviceproxy does kube-proxy's job for clients on this machine: it listens on loopback for NodePort and
// LoadBalancer Services, and passes each connection to a ready Pod.
package serviceproxy

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kubelet/relay"
	"kinship.dev/kinship/internal/reconcile"
)

const component = "kube-proxy"

// PodDialer connects to a port inside a Pod's own network.
type PodDialer func(ctx context.Context, pod types.UID, port int32) (net.Conn, error)

// Proxy serves the Services of one cluster.
type Proxy struct {
	rt       *reconcile.Runtime
	services *reconcile.Cache[*corev1.Service]
	slices   *reconcile.Index[*discoveryv1.EndpointSlice]
	events   *reconcile.Recorder
	dialPod  PodDialer
	turns    atomic.Uint32
	pods     *reconcile.Cache[*corev1.Pod]
	// started says that the runtime runs, and so may be used from outside.
	started atomic.Bool

	// Only the queue, which is serial, uses this.
	doors map[reconcile.Key]map[door]func()
	// serving counts the open doors.
	serving sync.WaitGroup
}

// A door is an address that leads to a Service's port.
type door struct {
	address netip.AddrPort
	port    int32
}

// Register adds the proxy to a runtime. It listens for as long as that runs.
func Register(rt *reconcile.Runtime, dialPod PodDialer) *Proxy {
	p := &Proxy{
		rt: rt, dialPod: dialPod, pods: reconcile.CacheOf[*corev1.Pod](rt), doors: map[reconcile.Key]map[door]func(){},
		services: reconcile.CacheOf[*corev1.Service](rt), slices: reconcile.CacheOf[*discoveryv1.EndpointSlice](rt).NewIndex(serviceOf),
		events: rt.Recorder(rt.Client(client.Identity{User: "system:" + component, Groups: []string{"system:authenticated"}, Manager: component}), component),
	}
	p.services.Enqueue(reconcile.NewQueue(rt, component, p.reconcile).Serial())
	return p
}

// Wait returns once the runtime has stopped, and every port is free.
func (p *Proxy) Wait() { p.serving.Wait() }

func (p *Proxy) reconcile(ctx context.Context, key reconcile.Key) (err error) {
	p.started.Store(true)
	svc := p.services.Get(key)
	wanted, open := p.doorsOf(ctx, svc), p.doors[key]
	for d, shut := range open {
		if !wanted[d] {
			shut()
			delete(open, d)
		}
	}
	if len(wanted) == 0 {
		delete(p.doors, key)
		return nil
	}
	if open == nil {
		open = map[door]func(){}
		p.doors[key] = open
	}
	for d := range wanted {
		if open[d] != nil {
			continue
		}
		shut, failure := p.open(ctx, key, d)
		if failure != nil {
			p.events.Warning(ctx, svc, "FailedToListen", "Port %d is not served there: %v", d.port, failure)
			err = errors.Join(err, failure)
			continue
		}
		open[d] = shut
	}
	return err
}

func (p *Proxy) doorsOf(ctx context.Context, svc *corev1.Service) map[door]bool {
	if svc == nil || svc.Spec.Type != corev1.ServiceTypeNodePort && svc.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return nil
	}
	doors := map[door]bool{}
	for _, port := range svc.Spec.Ports {
		if port.Protocol != corev1.ProtocolTCP {
			p.events.Warning(ctx, svc, "UnsupportedProtocol", "Port %d is not served: Kinship carries TCP, and not %s", port.Port, port.Protocol)
			continue
		}
		if port.NodePort != 0 {
			doors[door{netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), uint16(port.NodePort)), port.Port}] = true
		}
		for _, ingress := range svc.Status.LoadBalancer.Ingress {
			if address, err := netip.ParseAddr(ingress.IP); err == nil && address.IsLoopback() {
				doors[door{netip.AddrPortFrom(address, uint16(port.Port)), port.Port}] = true
			}
		}
	}
	return doors
}

// open returns the function that frees the address, and ends its connections.
func (p *Proxy) open(ctx context.Context, service reconcile.Key, d door) (shut func(), err error) {
	listener, err := net.Listen("tcp", d.address.String())
	if err != nil {
		return nil, err
	}
	ctx, end := context.WithCancel(ctx)
	var turns atomic.Uint32
	p.serving.Go(func() {
		relay.Serve(ctx, listener, func(ctx context.Context) (net.Conn, error) { return p.dial(ctx, service, d.port, turns.Add(1)) })
	})
	return func() {
		end()
		_ = listener.Close() // The next Service in line may want the address.
	}, nil
}
