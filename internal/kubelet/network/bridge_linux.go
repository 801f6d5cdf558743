package network

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	bridgeName = "pods"
	podLink    = "eth0"
	// maxPods is how many ports a Linux bridge has.
	maxPods     = 1023
	linkTimeout = 10 * time.Second
)

// linkLocal holds cloud metadata services, which give out the host's credentials.
var linkLocal = netip.MustParsePrefix("169.254.0.0/16")

// Bridge is the Pod network. Its methods are safe for concurrent use.
type Bridge struct {
	mu      sync.Mutex
	netlink *netlink.Handle
	link    netlink.Link
	table   *table
	// pods has the ID of the Pod at each address. An ID gives a Pod its interface name and MAC address.
	pods          map[netip.Addr]uint32
	lastID        uint32
	nodeAddresses map[netip.Addr]bool
}

// NewBridge builds the Pod network in the network namespace of this process, which must be new.
func NewBridge() (*Bridge, error) {
	handle, err := netlink.NewHandle(unix.NETLINK_ROUTE, unix.NETLINK_NETFILTER)
	if err != nil {
		return nil, missingFeature("netlink", "nfnetlink", err)
	}
	// Anything but loopback means that this is somebody's real network.
	if links, err := net.Interfaces(); err != nil || hasActiveLink(links) {
		return nil, errors.Join(errors.New("the Pod network needs a network namespace of its own"), err)
	}
	b := &Bridge{netlink: handle, pods: map[netip.Addr]uint32{}, nodeAddresses: map[netip.Addr]bool{}}
	if err := b.setUp(); err != nil {
		return nil, err
	}
	if b.table, err = newTable(); err != nil {
		return nil, missingFeature("nftables", "nf_tables, nft_chain_nat, nft_nat, nft_masq, nft_numgen, nft_fib_ipv4, nft_reject_ipv4", err)
	}
	if err := b.checkKernel(); err != nil {
		return nil, err
	}
	// Without this, a late TCP segment counts as invalid and skips NAT, and its receiver resets the connection.
	return b, SetSysctls(map[string]string{"netfilter/nf_conntrack_tcp_be_liberal": "1"})
}

func hasActiveLink(links []net.Interface) bool {
	return slices.ContainsFunc(links, func(link net.Interface) bool { return link.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp })
}

// checkKernel tries the features that only later calls would use, so that a kernel without them fails at the start.
func (b *Bridge) checkKernel() error {
	// The pair stays down. Deleting it would take longer than all the rest of the setup.
	trial := netlink.NewVeth(netlink.NewLinkAttrs())
	trial.Name, trial.PeerName = "trial0", "trial1"
	if err := b.netlink.LinkAdd(trial); err != nil {
		return missingFeature("veth pairs", "veth", err)
	}
	if err := b.netlink.ConntrackTableFlush(netlink.ConntrackTable); err != nil {
		return missingFeature("connection tracking", "nf_conntrack and nf_conntrack_netlink", err)
	}
	return nil
}

func missingFeature(feature, modules string, err error) error {
	return fmt.Errorf("the Pod network cannot use %s (%w): install and load these kernel modules: %s", feature, err, modules)
}

func (b *Bridge) setUp() error {
	// A new namespace inherits some of these from the host.
	err := SetSysctls(map[string]string{
		"ipv4/ip_forward": "1", "ipv4/conf/all/forwarding": "1", "ipv4/conf/default/forwarding": "1",
		"ipv4/conf/all/send_redirects": "0", "ipv4/conf/default/send_redirects": "0",
		"ipv4/conf/all/route_localnet": "0", "ipv4/conf/default/route_localnet": "0",
		"ipv4/icmp_ratelimit":             "0",
		"ipv4/ip_unprivileged_port_start": "0",
		"ipv6/conf/default/disable_ipv6":  "1",
		"bridge/bridge-nf-call-iptables":  "0",
	})
	if err != nil {
		return fmt.Errorf("configure the Pod network: %w", err)
	}
	b.link = &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: bridgeName, HardwareAddr: macOf(0), Flags: net.FlagUp}}
	if err := b.netlink.LinkAdd(b.link); err != nil {
		return missingFeature("a bridge", "bridge", err)
	}
	index := b.link.Attrs().Index
	err = errors.Join(
		b.netlink.LinkSetUp(loopback()),
		b.netlink.AddrAdd(b.link, &netlink.Addr{IPNet: hostNet(Gateway)}),
		b.netlink.RouteAdd(localRoute(ClusterDNS)),
		b.netlink.RouteAdd(&netlink.Route{LinkIndex: index, Dst: ipNet(podRange), Scope: netlink.SCOPE_LINK}),
		// A socket in this namespace needs a route to a cluster IP before NAT can translate it.
		b.netlink.RouteAdd(&netlink.Route{LinkIndex: index, Dst: ipNet(serviceRange), Scope: netlink.SCOPE_LINK}),
		b.netlink.RouteAdd(&netlink.Route{Dst: ipNet(linkLocal), Type: unix.RTN_UNREACHABLE}),
		b.netlink.RouteAdd(&netlink.Route{Dst: hostNet(uplinkGateway), Type: unix.RTN_UNREACHABLE}),
	)
	if err != nil {
		return fmt.Errorf("set up the bridge: %w", err)
	}
	return nil
}

// AddPod connects a new network namespace to the bridge, and returns an ID for RemovePod. After an error, discard the namespace.
func (b *Bridge) AddPod(pod Pod, namespace *os.File) (id uint32, err error) {
	if !podRange.Contains(pod.Address) || pod.Address == Gateway {
		return 0, fmt.Errorf("%s is not a Pod address in %s", pod.Address, podRange)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lastID++
	id = b.lastID
	if err := b.addVeth(id, namespace); err != nil {
		return 0, err
	}
	if err := configurePod(namespace, pod.Address); err != nil {
		return 0, fmt.Errorf("configure the Pod's interface: %w", err)
	}
	if err := errors.Join(b.waitUntilUp(vethName(id)), b.waitUntilUp(bridgeName)); err != nil {
		return 0, err
	}
	if err := errors.Join(b.netlink.NeighSet(neighbor(b.link, pod.Address, id)), b.table.setClient(pod.Address, pod.Node)); err != nil {
		return 0, fmt.Errorf("register the Pod's address: %w", err)
	}
	b.pods[pod.Address] = id
	return id, nil
}

func (b *Bridge) addVeth(id uint32, namespace *os.File) error {
	veth := netlink.NewVeth(netlink.NewLinkAttrs())
	veth.Name, veth.Flags, veth.MasterIndex = vethName(id), net.FlagUp, b.link.Attrs().Index
	veth.PeerName, veth.PeerHardwareAddr, veth.PeerNamespace = podLink, macOf(id), netlink.NsFd(namespace.Fd())
	// With no number given, the kernel makes a queue for each CPU.
	veth.NumTxQueues, veth.NumRxQueues = 1, 1
	switch err := b.netlink.LinkAdd(veth); {
	case errors.Is(err, unix.EXFULL):
		return fmt.Errorf("the Pod network is full: its bridge holds %d Pods", maxPods)
	case err != nil:
		return fmt.Errorf("add a veth pair: %w", err)
	}
	// If br_netfilter is loaded later, it bridges translated packets, which may have to leave by the port that they came in on.
	return b.netlink.LinkSetHairpin(veth, true)
}

func vethName(id uint32) string { return fmt.Sprintf("veth%x", id) }

// waitUntilUp waits for a link to carry packets. The kernel enables a link in the background, and a SYN that is lost meanwhile costs 1 s.
func (b *Bridge) waitUntilUp(name string) error {
	isUp := func(context.Context) (bool, error) {
		link, err := b.netlink.LinkByName(name)
		return err == nil && (link.Attrs().OperState == netlink.OperUp || link.Attrs().OperState == netlink.OperUnknown), err
	}
	if err := wait.PollUntilContextTimeout(context.Background(), time.Millisecond, linkTimeout, true, isUp); err != nil {
		return fmt.Errorf("wait for the link %s to come up: %w", name, err)
	}
	return nil
}

func configurePod(namespace *os.File, address netip.Addr) error {
	inPod, err := netlink.NewHandleAt(netns.NsHandle(namespace.Fd()), unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer inPod.Close()
	link, err := inPod.LinkByName(podLink)
	if err != nil {
		return err
	}
	return errors.Join(
		inPod.LinkSetUp(link),
		inPod.AddrAdd(link, &netlink.Addr{IPNet: hostNet(address)}),
		inPod.NeighSet(neighbor(link, Gateway, 0)),
		inPod.RouteAdd(&netlink.Route{LinkIndex: link.Attrs().Index, Gw: Gateway.AsSlice(), Flags: int(netlink.FLAG_ONLINK)}),
	)
}

// RemovePod forgets a Pod, unless a later one has taken its address. The kernel removes the veth pair with the Pod's namespace.
func (b *Bridge) RemovePod(address netip.Addr, id uint32) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.pods[address] != id {
		return nil
	}
	delete(b.pods, address)
	err := b.netlink.NeighDel(neighbor(b.link, address, id))
	if errors.Is(err, unix.ENOENT) {
		err = nil
	}
	return errors.Join(err, b.table.deleteClient(address))
}

// SetNodeAddress says whether an address is a node's, and so has node ports.
func (b *Bridge) SetNodeAddress(address netip.Addr, present bool) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if present == b.nodeAddresses[address] || podRange.Contains(address) || serviceRange.Contains(address) {
		return nil
	}
	change := b.netlink.RouteDel
	if present {
		change = b.netlink.RouteReplace
	}
	if err := change(localRoute(address)); err != nil {
		return fmt.Errorf("route the node address %s: %w", address, err)
	}
	b.nodeAddresses[address] = present
	return nil
}

// SetRule replaces a frontend's rule in one transaction, or removes the frontend if the rule is nil.
// Established TCP connections keep their endpoint.
func (b *Bridge) SetRule(frontend Frontend, rule *Rule) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.table.setRule(frontend, rule); err != nil {
		return fmt.Errorf("program nftables for %s port %d of %s: %w", frontend.Protocol, frontend.Port, frontend.Address, err)
	}
	return b.deleteStaleFlows(frontend, rule)
}

func loopback() netlink.Link {
	return &netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo", Index: 1}}
}

func localRoute(address netip.Addr) *netlink.Route {
	return &netlink.Route{
		LinkIndex: loopback().Attrs().Index, Dst: hostNet(address), Table: unix.RT_TABLE_LOCAL, Type: unix.RTN_LOCAL, Scope: netlink.SCOPE_HOST,
	}
}

// neighbor returns a permanent ARP entry. Learned entries would count against a limit that the whole host shares.
func neighbor(link netlink.Link, address netip.Addr, id uint32) *netlink.Neigh {
	return &netlink.Neigh{LinkIndex: link.Attrs().Index, IP: address.AsSlice(), HardwareAddr: macOf(id), State: netlink.NUD_PERMANENT}
}

// macOf returns the locally administered MAC address for a Pod's ID. The bridge's ID is 0.
func macOf(id uint32) net.HardwareAddr { return binary.BigEndian.AppendUint32([]byte{0x0a, 0x58}, id) }

func ipNet(prefix netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), 32)}
}

func hostNet(address netip.Addr) *net.IPNet { return ipNet(netip.PrefixFrom(address, 32)) }

// SetSysctls sets values below /proc/sys/net, in the calling thread's namespace. It skips those of features that the kernel lacks.
func SetSysctls(values map[string]string) error {
	for name, value := range values {
		if err := os.WriteFile("/proc/sys/net/"+name, []byte(value), 0); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}
