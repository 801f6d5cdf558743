// Package serviceproxy does kube-proxy's job, and that of the CNI plugin for host ports. It turns Services and EndpointSlices into the
// Pod network's NAT rules, and forwards node ports, load balancers and host ports from the host's loopback into that network.
package serviceproxy

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

const component = "kube-proxy"

// Proxy serves the Services and host ports of one cluster.
type Proxy struct {
	rt       *reconcile.Runtime
	services *reconcile.Cache[*corev1.Service]
	slices   SliceIndex
	pods     *reconcile.Cache[*corev1.Pod]
	nodes    *reconcile.Cache[*corev1.Node]
	events   *reconcile.Recorder

	rules      *Rules
	listeners  listeners
	hasNetwork func(pod types.UID) bool
	// started says that the runtime runs, and so may be used from outside.
	started atomic.Bool
}

// Register adds the proxy to a runtime. It listens for as long as that runs. hasNetwork tells real Pods from simulated ones.
func Register(rt *reconcile.Runtime, rules *Rules, endpointSlices SliceIndex, hasNetwork func(pod types.UID) bool) *Proxy {
	identity := client.Identity{User: "system:" + component, Groups: []string{"system:authenticated"}, Manager: component}
	p := &Proxy{
		rt: rt, services: reconcile.CacheOf[*corev1.Service](rt), slices: endpointSlices,
		pods: reconcile.CacheOf[*corev1.Pod](rt), nodes: reconcile.CacheOf[*corev1.Node](rt),
		events: rt.Recorder(rt.Client(identity), component),
		rules:  rules, listeners: listeners{network: rules.network, open: map[owner]map[forward]func(){}}, hasNetwork: hasNetwork,
	}
	queue := reconcile.NewQueue(rt, component, p.reconcile).Serial()
	p.watchOwners(queue)
	p.watchNodes(queue)
	return p
}

func (p *Proxy) watchOwners(queue *reconcile.Queue[owner]) {
	p.services.OnChange(func(old, svc *corev1.Service) { queue.Add(owner{key: reconcile.KeyOf(reconcile.Latest(old, svc))}) })
	reconcile.CacheOf[*discoveryv1.EndpointSlice](p.rt).OnChange(func(old, slice *discoveryv1.EndpointSlice) {
		for _, version := range []*discoveryv1.EndpointSlice{old, slice} {
			if version != nil {
				queue.Add(owner{key: ServiceOf(version)})
			}
		}
	})
	p.pods.OnChange(func(old, pod *corev1.Pod) {
		for _, version := range []*corev1.Pod{old, pod} {
			if version != nil && len(hostPortsOf(version)) > 0 {
				queue.Add(owner{key: reconcile.KeyOf(version), isPod: true})
			}
		}
	})
	// These may have been deleted since an earlier proxy stopped.
	for _, o := range p.rules.owners() {
		queue.Add(o)
	}
}

func (p *Proxy) watchNodes(owners *reconcile.Queue[owner]) {
	addresses := reconcile.NewQueue(p.rt, component, p.reconcileNodes)
	p.nodes.OnChange(func(old, node *corev1.Node) {
		if old == nil || node == nil || !slices.Equal(old.Status.Addresses, node.Status.Addresses) {
			addresses.Add(struct{}{})
		}
		// Topology hints may now lead the node's clients elsewhere.
		if node != nil && (old == nil && zoneOf(node) != "" || old != nil && zoneOf(old) != zoneOf(node)) {
			for _, svc := range p.services.All() {
				owners.Add(owner{key: reconcile.KeyOf(svc)})
			}
		}
	})
}

// Wait returns once the runtime has stopped, and every port is free.
func (p *Proxy) Wait() { p.listeners.serving.Wait() }

func (p *Proxy) reconcile(ctx context.Context, o owner) error {
	p.started.Store(true)
	object, wanted := p.routingOf(o)
	err := p.rules.set(o, wanted.rules)
	if err != nil && object != nil {
		p.events.Warning(ctx, object, "FailedToProgramRules", "%v", err)
	}
	for f, failure := range p.listeners.set(ctx, o, wanted.forwards) {
		reason := "UnsupportedProtocol"
		if !errors.Is(failure, errUnsupportedProtocol) {
			reason, err = "FailedToListen", errors.Join(err, failure)
		}
		p.events.Warning(ctx, object, reason, "%s port %d is not served at %s: %v", f.protocol, f.to.Port(), f.from, failure)
	}
	return err
}

// routingOf returns a nil object if the owner needs nothing.
func (p *Proxy) routingOf(o owner) (catalog.Object, routing) {
	if o.isPod {
		if pod := p.pods.Get(o.key); pod != nil && !pods.IsFinished(pod) && p.hasNetwork(pod.UID) {
			return pod, routeHostPorts(pod)
		}
	} else if svc := p.services.Get(o.key); svc != nil {
		return svc, routeService(svc, p.slices.Of(o.key), p.nodes.All)
	}
	return nil, routing{}
}

func (p *Proxy) reconcileNodes(context.Context, struct{}) error {
	addresses := sets.New[netip.Addr]()
	for _, node := range p.nodes.All() {
		for _, listed := range node.Status.Addresses {
			if address, ok := parseIPv4(listed.Address); ok && address.IsGlobalUnicast() && listed.Type == corev1.NodeInternalIP {
				addresses.Insert(address)
			}
		}
	}
	return p.rules.setNodeAddresses(addresses)
}

// Dial connects to one endpoint of a Service's TCP port, chosen at random. If that one refuses, it tries no other.
func (p *Proxy) Dial(ctx context.Context, service reconcile.Key, number int32) (net.Conn, error) {
	if !p.started.Load() {
		return nil, errors.New("kinship: the controllers are starting")
	}
	// A caller that has seen a Pod become an endpoint may count on reaching it.
	p.rt.Sync()
	var addresses []netip.AddrPort
	if svc := p.services.Get(service); svc != nil {
		for _, port := range svc.Spec.Ports {
			if port.Port == number && port.Protocol == corev1.ProtocolTCP {
				addresses = usable(endpointsOf(p.slices.Of(service), port))
			}
		}
	}
	if len(addresses) == 0 {
		return nil, fmt.Errorf("no endpoints available for service %q", service.Name)
	}
	return p.rules.network.Dial(ctx, "tcp", addresses[rand.IntN(len(addresses))])
}
