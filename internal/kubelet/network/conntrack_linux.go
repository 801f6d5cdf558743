package network

import (
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
)

// deleteStaleFlows removes the conntrack entries that send a UDP frontend's traffic anywhere but to its endpoints.
// A UDP flow never closes, so a client that kept sending would otherwise stay with an endpoint that has gone.
// As under kube-proxy, flows are left alone while there is no endpoint to move them to.
func (b *Bridge) deleteStaleFlows(frontend Frontend, rule *Rule) error {
	if frontend.Protocol != corev1.ProtocolUDP || rule == nil || len(rule.Endpoints) == 0 {
		return nil
	}
	stale := staleFlows{bridge: b, frontend: frontend, endpoints: map[netip.AddrPort]bool{}}
	for _, endpoint := range rule.Endpoints {
		stale.endpoints[endpoint] = true
	}
	_, err := b.netlink.ConntrackDeleteFilters(netlink.ConntrackTable, unix.AF_INET, stale)
	// A flow may expire between the listing and its deletion.
	if err != nil && !errors.Is(err, unix.ENOENT) {
		return fmt.Errorf("delete stale UDP flows: %w", err)
	}
	return nil
}

type staleFlows struct {
	bridge    *Bridge
	frontend  Frontend
	endpoints map[netip.AddrPort]bool
}

// MatchConntrackFlow reports whether a flow goes through the frontend to something that is not its endpoint.
func (s staleFlows) MatchConntrackFlow(flow *netlink.ConntrackFlow) bool {
	if flow.Forward.Protocol != unix.IPPROTO_UDP || flow.Forward.DstPort != s.frontend.Port {
		return false
	}
	destination := addressOf(flow.Forward.DstIP)
	isNodePort := s.frontend.Address.IsUnspecified() && s.bridge.nodeAddresses[destination]
	if destination != s.frontend.Address && !isNodePort {
		return false
	}
	if s.frontend.Node != "" && s.frontend.Node != s.bridge.table.clients[addressOf(flow.Forward.SrcIP)] {
		return false
	}
	return !s.endpoints[netip.AddrPortFrom(addressOf(flow.Reverse.SrcIP), flow.Reverse.SrcPort)]
}

func addressOf(ip net.IP) netip.Addr {
	address, _ := netip.AddrFromSlice(ip)
	return address.Unmap()
}
