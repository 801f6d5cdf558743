//go:build linux

package process

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kubelet/dns"
	"kinship.dev/kinship/internal/kubelet/network"
	"kinship.dev/kinship/internal/kubelet/process/downward"
	"kinship.dev/kinship/internal/kubelet/relay"
	"kinship.dev/kinship/internal/kubelet/sandbox"
	"kinship.dev/kinship/internal/kubelet/serviceproxy"
	"kinship.dev/kinship/internal/reconcile"
)

const dnsPort = 53

var errNoNetwork = errors.New("the Pod has no process")

// podNetwork is the part of the network that all Pods share. It lasts from one Attach to the next.
type podNetwork struct {
	node  sandbox.NodeNetwork
	rules *serviceproxy.Rules
	// searches are the DNS search domains that Pods inherit from their node.
	searches []string
	api      atomic.Pointer[net.TCPAddr]
	// records is nil until the first controllers' caches are full.
	records atomic.Pointer[dns.Cluster]
}

// startNetwork builds the bridge, and starts what Pods find on it: DNS, a relay to the API server, and pasta if they may reach the outside.
func (r *Runtime) startNetwork() error {
	node, err := r.host.NewNodeNetwork()
	if err != nil {
		return err
	}
	n := &podNetwork{node: node, rules: serviceproxy.NewRules(node)}
	r.network = n

	var nodeResolver dns.Resolver
	if r.config.Egress {
		if err := node.StartEgress(); err != nil {
			return err
		}
		nodeResolver.Forward, n.searches = dns.ForwardToHost, dns.HostSearches()
	}
	clusterResolver := nodeResolver
	clusterResolver.Cluster = func() dns.Cluster { return ptr.Deref(n.records.Load(), nil) }
	if err := errors.Join(r.serveDNS(network.ClusterDNS, clusterResolver), r.serveDNS(network.Gateway, nodeResolver)); err != nil {
		return fmt.Errorf("start the cluster's DNS server: %w", err)
	}

	listener, err := node.Listen(r.life, network.APIServer)
	if err != nil {
		return fmt.Errorf("connect the Pod network to the API server: %w", err)
	}
	dialAPI := func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", n.api.Load().String())
	}
	r.running.Go(func() { relay.ServeTCP(r.life, listener, dialAPI) })
	return nil
}

func (r *Runtime) serveDNS(address netip.Addr, resolver dns.Resolver) error {
	tcp, err := r.network.node.Listen(r.life, netip.AddrPortFrom(address, dnsPort))
	if err != nil {
		return err
	}
	udp, err := r.network.node.ListenUDP(r.life, netip.AddrPortFrom(address, dnsPort))
	if err != nil {
		return errors.Join(err, tcp.Close())
	}
	r.running.Go(func() { resolver.Serve(r.life, tcp, udp) })
	return nil
}

// attachNetwork makes Services and DNS follow the cluster that rt sees.
func (r *Runtime) attachNetwork(rt *reconcile.Runtime) *serviceproxy.Proxy {
	slices := serviceproxy.NewSliceIndex(rt)
	records := dns.Watch(rt, slices)
	// A queue runs only once the caches are full. Before that, every name would seem not to exist.
	reconcile.NewQueue(rt, "dns", func(context.Context, struct{}) error {
		r.network.records.Store(&records)
		return nil
	}).Add(struct{}{})
	return serviceproxy.Register(rt, r.network.rules, slices, func(uid types.UID) bool { return r.pod(uid).hasNetwork() })
}

// DialService connects to one of the Pods behind a Service's port, as the API server does to call a webhook.
func (r *Runtime) DialService(ctx context.Context, service types.NamespacedName, port int32) (net.Conn, error) {
	if c := r.cluster.Load(); c != nil {
		return c.proxy.Dial(ctx, service, port)
	}
	return nil, errors.New("kinship: no Pod runs, since the node controller does not")
}

// linksFor returns the environment variables that announce the API server to a Pod, and the Services of its namespace.
func (c *cluster) linksFor(object *corev1.Pod) map[string]string {
	links := map[string]string{}
	apiPort := corev1.ServicePort{Name: "https", Protocol: corev1.ProtocolTCP, Port: int32(network.APIService.Port())}
	downward.AddLinks(links, "kubernetes", network.APIService.Addr().String(), []corev1.ServicePort{apiPort})
	if !ptr.Deref(object.Spec.EnableServiceLinks, true) {
		return links
	}
	for _, svc := range c.services.In(object.Namespace) {
		if svc.Spec.ClusterIP != "" && svc.Spec.ClusterIP != corev1.ClusterIPNone {
			downward.AddLinks(links, svc.Name, svc.Spec.ClusterIP, svc.Spec.Ports)
		}
	}
	return links
}

// openNetwork creates the Pod's network the first time that it is called. The caller holds p.starting.
func (p *pod) openNetwork() (*sandbox.Network, error) {
	if existing := p.network.Load(); existing != nil {
		return existing, nil
	}
	address, err := netip.ParseAddr(p.object.Status.PodIP)
	if err != nil {
		return nil, fmt.Errorf("the Pod's address: %w", err)
	}
	created, err := p.runtime.network.node.NewPodNetwork(network.Pod{Address: address, Node: p.object.Spec.NodeName})
	if err != nil {
		return nil, fmt.Errorf("create the Pod's network: %w", err)
	}
	p.network.Store(created)
	return created, nil
}

// hasNetwork is false for a nil Pod.
func (p *pod) hasNetwork() bool { return p != nil && p.network.Load() != nil }

// networkFiles returns the files in /etc that tell a container its names and its resolver, by path.
func (p *pod) networkFiles(object *corev1.Pod, hostname string) map[string]string {
	return map[string]string{
		"/etc/hostname":    hostname + "\n",
		"/etc/hosts":       dns.Hosts(object),
		"/etc/resolv.conf": dns.ResolvConf(object, p.runtime.network.searches),
	}
}

// dialFromNode connects to the Pod's address from outside it, as the kubelet's probes and hooks do.
func (p *pod) dialFromNode(ctx context.Context, port int32) (net.Conn, error) {
	address, err := netip.ParseAddr(p.object.Status.PodIP)
	if err != nil {
		return nil, errNoNetwork
	}
	return p.runtime.network.node.Dial(ctx, "tcp", netip.AddrPortFrom(address, uint16(port)))
}

// dialLocalhost connects to localhost inside the Pod, as port-forward does.
func (p *pod) dialLocalhost(ctx context.Context, port int32) (net.Conn, error) {
	if !p.hasNetwork() {
		return nil, errNoNetwork
	}
	return p.network.Load().Dial(ctx, "tcp", netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), uint16(port)))
}
