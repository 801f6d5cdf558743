package serviceproxy

import (
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kubelet/network"
)

// labelOtherProxy marks a Service that kube-proxy leaves to another implementation.
const labelOtherProxy = "service.kubernetes.io/service-proxy-name"

var localhost = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// routing is all that one Service or Pod needs.
type routing struct {
	rules    map[network.Frontend]network.Rule
	forwards map[forward]bool
}

// A forward is a listener on the host's loopback, and where it leads in the Pod network.
type forward struct {
	protocol corev1.Protocol
	from, to netip.AddrPort
}

func newRouting() routing {
	return routing{rules: map[network.Frontend]network.Rule{}, forwards: map[forward]bool{}}
}

// routeService decides where a Service's traffic goes. It calls nodes only if the endpoints have topology hints.
func routeService(svc *corev1.Service, endpointSlices []*discoveryv1.EndpointSlice, nodes func() []*corev1.Node) routing {
	r := newRouting()
	clusterIP, hasClusterIP := parseIPv4(svc.Spec.ClusterIP)
	if _, forOtherProxy := svc.Labels[labelOtherProxy]; !hasClusterIP || forOtherProxy {
		return r
	}
	for _, port := range svc.Spec.Ports {
		frontend := network.Frontend{Address: clusterIP, Protocol: port.Protocol, Port: uint16(port.Port)}
		endpoints := endpointsOf(endpointSlices, port)
		rule := network.Rule{Endpoints: usable(endpoints), Affinity: affinityOf(svc)}
		switch {
		case svc.Namespace == metav1.NamespaceDefault && svc.Name == "kubernetes":
			r.routeToAPIServer(frontend, rule.Endpoints)
			continue
		case ptr.Deref(svc.Spec.InternalTrafficPolicy, "") == corev1.ServiceInternalTrafficPolicyLocal:
			r.routeWithinNodes(frontend, rule, endpoints)
		default:
			r.rules[frontend] = rule
			r.routeByHints(frontend, rule, endpoints, nodes)
		}
		r.routeExternal(svc, port, frontend, rule)
	}
	return r
}

func affinityOf(svc *corev1.Service) time.Duration {
	if svc.Spec.SessionAffinity != corev1.ServiceAffinityClientIP {
		return 0
	}
	seconds := corev1.DefaultClientIPServiceAffinitySeconds
	if config := svc.Spec.SessionAffinityConfig; config != nil && config.ClientIP != nil {
		seconds = ptr.Deref(config.ClientIP.TimeoutSeconds, seconds)
	}
	return time.Duration(seconds) * time.Second
}

// routeToAPIServer leads to the relay. The Service's endpoint is only a stand-in for the host's loopback, but some clients dial it.
func (r routing) routeToAPIServer(frontend network.Frontend, endpoints []netip.AddrPort) {
	rule := network.Rule{Endpoints: []netip.AddrPort{network.APIServer}}
	r.rules[frontend] = rule
	for _, endpoint := range endpoints {
		r.rules[network.Frontend{Address: endpoint.Addr(), Protocol: frontend.Protocol, Port: endpoint.Port()}] = rule
	}
}

// routeWithinNodes gives each node's clients only that node's endpoints. Clients on other nodes get no answer.
func (r routing) routeWithinNodes(frontend network.Frontend, anywhere network.Rule, endpoints []endpoint) {
	r.rules[frontend] = network.Rule{Drop: len(endpoints) > 0}
	byNode := map[string][]endpoint{}
	for _, e := range endpoints {
		if e.node != "" {
			byNode[e.node] = append(byNode[e.node], e)
		}
	}
	for node, local := range byNode {
		frontend.Node = node
		r.rules[frontend] = network.Rule{Endpoints: usable(local), Affinity: anywhere.Affinity}
	}
	// Traffic from the host is external, and this policy does not apply to it.
	frontend.Node = network.HostNode
	r.rules[frontend] = anywhere
}

// routeByHints gives a node's clients the ready endpoints that are hinted for that node, or else for its zone, as trafficDistribution
// asks. A kind of hint counts only if every ready endpoint has it. A node that is left with none uses all endpoints.
func (r routing) routeByHints(frontend network.Frontend, anywhere network.Rule, endpoints []endpoint, nodes func() []*corev1.Node) {
	forNode, forZone := map[string][]endpoint{}, map[string][]endpoint{}
	allForNodes, allForZones := true, true
	for _, e := range endpoints {
		if !e.ready {
			continue
		}
		allForNodes, allForZones = allForNodes && len(e.hints.ForNodes) > 0, allForZones && len(e.hints.ForZones) > 0
		for _, node := range e.hints.ForNodes {
			forNode[node.Name] = append(forNode[node.Name], e)
		}
		for _, zone := range e.hints.ForZones {
			forZone[zone.Name] = append(forZone[zone.Name], e)
		}
	}
	if len(forNode)+len(forZone) == 0 {
		return
	}
	for _, node := range nodes() {
		frontend.Node = node.Name
		if onNode := forNode[node.Name]; allForNodes && len(onNode) > 0 {
			r.rules[frontend] = network.Rule{Endpoints: usable(onNode), Affinity: anywhere.Affinity}
		} else if inZone := forZone[zoneOf(node)]; allForZones && len(inZone) > 0 {
			r.rules[frontend] = network.Rule{Endpoints: usable(inZone), Affinity: anywhere.Affinity}
		}
	}
}

func zoneOf(node *corev1.Node) string { return node.Labels[corev1.LabelTopologyZone] }

// routeExternal adds the node port, the external IPs and the load balancer's addresses.
//
// With the external policy Local, kube-proxy lets Pods reach every endpoint, and does not masquerade them. The host reaches every
// endpoint too, as it would through a load balancer that picks a node which has one.
func (r routing) routeExternal(svc *corev1.Service, port corev1.ServicePort, internal network.Frontend, rule network.Rule) {
	rule.Masquerade = svc.Spec.ExternalTrafficPolicy != corev1.ServiceExternalTrafficPolicyLocal
	clusterIP := netip.AddrPortFrom(internal.Address, internal.Port)
	if nodePort := uint16(port.NodePort); nodePort != 0 {
		r.rules[network.Frontend{Address: netip.IPv4Unspecified(), Protocol: port.Protocol, Port: nodePort}] = rule
		r.forwards[forward{port.Protocol, netip.AddrPortFrom(localhost, nodePort), clusterIP}] = true
	}
	addresses := slices.Clone(svc.Spec.ExternalIPs)
	if svc.Spec.Type == corev1.ServiceTypeLoadBalancer {
		for _, ingress := range svc.Status.LoadBalancer.Ingress {
			addresses = append(addresses, ingress.IP)
		}
	}
	for _, text := range addresses {
		switch address, err := netip.ParseAddr(text); {
		case err != nil:
		case address.IsLoopback():
			r.forwards[forward{port.Protocol, netip.AddrPortFrom(address, internal.Port), clusterIP}] = true
		case address.Is4() && address.IsGlobalUnicast():
			r.rules[network.Frontend{Address: address, Protocol: port.Protocol, Port: internal.Port}] = rule
		}
	}
}

// hostPortsOf returns the ports of a Pod that are also its node's. Of init containers, only sidecars have such ports.
func hostPortsOf(pod *corev1.Pod) (ports []corev1.ContainerPort) {
	add := func(c *corev1.Container) {
		for _, port := range c.Ports {
			if port.HostPort != 0 {
				ports = append(ports, port)
			}
		}
	}
	for i := range pod.Spec.InitContainers {
		if c := &pod.Spec.InitContainers[i]; ptr.Deref(c.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways {
			add(c)
		}
	}
	for i := range pod.Spec.Containers {
		add(&pod.Spec.Containers[i])
	}
	return ports
}

// routeHostPorts opens a Pod's host ports at its node's address for other Pods, and on loopback for the host. hostIP narrows that to one.
func routeHostPorts(pod *corev1.Pod) routing {
	r := newRouting()
	podIP, hasAddress := parseIPv4(pod.Status.PodIP)
	if !hasAddress {
		return r
	}
	for _, port := range hostPortsOf(pod) {
		to, addresses := netip.AddrPortFrom(podIP, uint16(port.ContainerPort)), []string{port.HostIP}
		if port.HostIP == "" || port.HostIP == "0.0.0.0" {
			addresses = []string{pod.Status.HostIP, localhost.String()}
		}
		for _, text := range addresses {
			switch address, ok := parseIPv4(text); {
			case !ok:
			case address.IsLoopback():
				r.forwards[forward{port.Protocol, netip.AddrPortFrom(address, uint16(port.HostPort)), to}] = true
			default:
				frontend := network.Frontend{Address: address, Protocol: port.Protocol, Port: uint16(port.HostPort)}
				r.rules[frontend] = network.Rule{Endpoints: []netip.AddrPort{to}, Masquerade: true}
			}
		}
	}
	return r
}
