// Package network builds the Pod network with netlink and nftables: a bridge, a veth pair for each Pod, and the NAT rules of Services.
//
// All of it lives in one network namespace, which stands for every node. A Pod has a /32 address and sends everything to the gateway,
// so traffic between Pods is routed rather than bridged. Connection tracking therefore sees both directions without br_netfilter.
package network

import (
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// The fixed addresses of the Pod network.
var (
	// Gateway is the bridge's address. Probes, webhook calls and traffic from the host come from it.
	Gateway = netip.MustParseAddr("10.244.0.1")
	// ClusterDNS is where most clusters have their DNS Service.
	ClusterDNS = netip.MustParseAddr("10.96.0.10")
	// APIService is the cluster IP and port of the Service default/kubernetes.
	APIService = netip.MustParseAddrPort("10.96.0.1:443")
	// APIServer is where a relay to the API server listens.
	APIServer = netip.AddrPortFrom(Gateway, 6443)

	podRange     = netip.MustParsePrefix("10.128.0.0/9")
	serviceRange = netip.MustParsePrefix("10.96.0.0/16")
)

// MaxEndpoints is the most endpoints that a Rule may have. The kernel must get each change in one message.
const MaxEndpoints = 1000

// HostNode is the Frontend.Node of connections that Kinship itself makes. No real node can have this name.
const HostNode = "(host)"

// Pod describes a Pod's place in the network.
type Pod struct {
	Address netip.Addr
	Node    string
}

// Frontend is a destination that is translated to endpoints, such as one port of a cluster IP.
type Frontend struct {
	// Address is 0.0.0.0 for a node port, which every node address has.
	Address  netip.Addr
	Protocol corev1.Protocol
	Port     uint16
	// Node, if set, limits the frontend to clients on that node. For them it overrides the same frontend without a node.
	Node string
}

// Rule says what happens to a new connection to a frontend.
type Rule struct {
	// Endpoints are chosen from at random. With none, the connection is refused.
	Endpoints []netip.AddrPort
	// Drop leaves the connection unanswered instead of refusing it.
	Drop bool
	// Affinity is how long a client stays with an endpoint after its last new connection.
	Affinity time.Duration
	// Masquerade hides the client's address from the endpoint.
	Masquerade bool
}
