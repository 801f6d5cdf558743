package network

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/vishvananda/netns"
	corev1 "k8s.io/api/core/v1"
)

const (
	insideVariable = "KINSHIP_TEST_IN_NAMESPACE"
	serverPort     = 8080
	timeout        = 30 * time.Second
)

var clusterIP = netip.MustParseAddrPort("10.96.3.4:80")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// withBridge runs a test again in new user and network namespaces, with a real bridge. No address is dialled anywhere else.
func withBridge(t *testing.T, test func(*Bridge)) {
	if os.Getenv(insideVariable) != "" {
		b, err := NewBridge()
		must(t, err)
		test(b)
		return
	}
	t.Parallel()
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), insideVariable+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v (this test needs user namespaces)\n%s", err, output)
	}
}

// testPod answers over TCP and UDP with its name and its client's address.
type testPod struct {
	t         *testing.T
	namespace netns.NsHandle
	endpoint  netip.AddrPort
	id        uint32
}

func (p testPod) inside(do func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := netns.Get()
	must(p.t, err)
	defer func() { must(p.t, errors.Join(netns.Set(home), home.Close())) }()
	if p.namespace.IsOpen() {
		must(p.t, netns.Set(p.namespace))
	}
	do()
}

func addPod(t *testing.T, b *Bridge, name, node string) testPod {
	address := netip.AddrFrom4([4]byte{10, 244, 1, byte(b.lastID + 1)})
	p := testPod{t: t, namespace: netns.None(), endpoint: netip.AddrPortFrom(address, serverPort)}
	var err error
	p.inside(func() { p.namespace, err = netns.New() })
	must(t, err)
	file := os.NewFile(uintptr(p.namespace), name)
	t.Cleanup(func() { _ = file.Close() })
	p.id, err = b.AddPod(Pod{Address: address, Node: node}, file)
	must(t, err)
	p.inside(func() {
		tcp, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(p.endpoint))
		must(t, err)
		udp, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(p.endpoint))
		must(t, err)
		go func() {
			for conn, err := tcp.Accept(); err == nil; conn, err = tcp.Accept() {
				_, _ = fmt.Fprint(conn, name, " ", conn.RemoteAddr().(*net.TCPAddr).IP)
				_ = conn.Close()
			}
		}()
		go func() {
			for _, client, err := udp.ReadFrom(make([]byte, 1)); err == nil; _, client, err = udp.ReadFrom(make([]byte, 1)) {
				_, _ = udp.WriteTo([]byte(name), client)
			}
		}()
	})
	return p
}

func (p testPod) dial(transport string, to netip.AddrPort, limit time.Duration) (conn net.Conn, err error) {
	p.inside(func() { conn, err = net.DialTimeout(transport, to.String(), limit) })
	return conn, err
}

// ask returns who answers a new TCP connection and whom they see, or else "refused".
func (p testPod) ask(to netip.AddrPort) (server, client string) {
	conn, err := p.dial("tcp4", to, timeout)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return "refused", ""
	}
	must(p.t, err)
	defer conn.Close()
	answer, err := io.ReadAll(conn)
	must(p.t, err)
	server, client, _ = strings.Cut(string(answer), " ")
	return server, client
}

// servers returns all who answer. With three endpoints, one is missed less than once in 10^16 runs.
func (p testPod) servers(to netip.AddrPort) string {
	seen := map[string]bool{}
	for range 100 {
		server, _ := p.ask(to)
		seen[server] = true
	}
	return strings.Join(slices.Sorted(maps.Keys(seen)), " ")
}

func (p testPod) wantServers(to netip.AddrPort, want string) {
	p.t.Helper()
	if got := p.servers(to); got != want {
		p.t.Errorf("%s is answered by %q, want %q", to, got, want)
	}
}

func (p testPod) wantSeenAs(to netip.AddrPort, want netip.Addr) {
	p.t.Helper()
	if server, got := p.ask(to); got != want.String() {
		p.t.Errorf("through %s, %s sees the client as %q, want %s", to, server, got, want)
	}
}

func frontendAt(protocol corev1.Protocol, address netip.AddrPort) Frontend {
	return Frontend{Address: address.Addr(), Protocol: protocol, Port: address.Port()}
}

func ruleFor(pods ...testPod) *Rule {
	rule := &Rule{}
	for _, p := range pods {
		rule.Endpoints = append(rule.Endpoints, p.endpoint)
	}
	return rule
}

func TestConnectionsFollowTheEndpoints(t *testing.T) {
	withBridge(t, func(bridge *Bridge) {
		a, b, c, client := addPod(t, bridge, "a", "n"), addPod(t, bridge, "b", "n"), addPod(t, bridge, "c", "n"), addPod(t, bridge, "x", "n")
		frontend, host := frontendAt(corev1.ProtocolTCP, clusterIP), testPod{t: t, namespace: netns.None()}
		for _, step := range []struct {
			rule *Rule
			want string
		}{
			{ruleFor(), "refused"}, {ruleFor(a, b, c), "a b c"}, {ruleFor(b, c), "b c"}, {ruleFor(a), "a"}, {ruleFor(), "refused"},
			{nil, ""}, {ruleFor(c, a), "a c"},
		} {
			must(t, bridge.SetRule(frontend, step.rule))
			if step.rule != nil {
				client.wantServers(clusterIP, step.want)
				host.wantServers(clusterIP, step.want)
			}
		}
	})
}

func TestClientKeepsItsAddressUnlessMasqueraded(t *testing.T) {
	withBridge(t, func(bridge *Bridge) {
		server, client := addPod(t, bridge, "server", "n"), addPod(t, bridge, "client", "n")
		must(t, bridge.SetRule(frontendAt(corev1.ProtocolTCP, clusterIP), ruleFor(server)))
		client.wantSeenAs(server.endpoint, client.endpoint.Addr())
		client.wantSeenAs(clusterIP, client.endpoint.Addr())
		server.wantSeenAs(clusterIP, Gateway)

		nodePort, rule := netip.MustParseAddrPort("10.0.0.1:30080"), ruleFor(server)
		rule.Masquerade = true
		must(t, bridge.SetNodeAddress(nodePort.Addr(), true))
		client.wantServers(nodePort, "refused")
		must(t, bridge.SetRule(Frontend{Address: netip.IPv4Unspecified(), Protocol: corev1.ProtocolTCP, Port: nodePort.Port()}, rule))
		client.wantSeenAs(nodePort, Gateway)
		client.wantServers(netip.AddrPortFrom(server.endpoint.Addr(), nodePort.Port()), "refused")
	})
}

func TestAffinityLastsWhileItsEndpointDoes(t *testing.T) {
	withBridge(t, func(bridge *Bridge) {
		a, b, c, client := addPod(t, bridge, "a", "n"), addPod(t, bridge, "b", "n"), addPod(t, bridge, "c", "n"), addPod(t, bridge, "x", "n")
		serve := func(pods ...testPod) {
			rule := ruleFor(pods...)
			rule.Affinity = time.Hour
			must(t, bridge.SetRule(frontendAt(corev1.ProtocolTCP, clusterIP), rule))
		}
		serve(a)
		client.wantServers(clusterIP, "a")
		serve(b, c, a)
		client.wantServers(clusterIP, "a")
		serve(b, c)
		chosen := client.servers(clusterIP)
		if chosen != "b" && chosen != "c" {
			t.Fatalf("without a, the client reaches %q", chosen)
		}
		serve(a, b, c)
		client.wantServers(clusterIP, chosen)
	})
}

func TestNodesRuleOverridesTheGeneralOne(t *testing.T) {
	withBridge(t, func(bridge *Bridge) {
		one, two := addPod(t, bridge, "one", "node-1"), addPod(t, bridge, "two", "node-2")
		general := frontendAt(corev1.ProtocolTCP, clusterIP)
		local := general
		local.Node = "node-1"
		must(t, errors.Join(bridge.SetRule(general, ruleFor(one)), bridge.SetRule(local, ruleFor(two))))
		one.wantServers(clusterIP, "two")
		two.wantServers(clusterIP, "one")

		must(t, bridge.SetRule(general, &Rule{Drop: true}))
		var silence net.Error
		if _, err := two.dial("tcp4", clusterIP, 100*time.Millisecond); !errors.As(err, &silence) || !silence.Timeout() {
			t.Errorf("a dropped connection ends with %v", err)
		}
		one.wantServers(clusterIP, "two")
	})
}

func TestUDPFlowLeavesARemovedEndpoint(t *testing.T) {
	withBridge(t, func(bridge *Bridge) {
		a, b, client := addPod(t, bridge, "a", "n"), addPod(t, bridge, "b", "n"), addPod(t, bridge, "x", "n")
		conn, err := client.dial("udp4", clusterIP, timeout)
		must(t, err)
		must(t, conn.SetDeadline(time.Now().Add(timeout)))
		for _, step := range []struct {
			rule *Rule
			want string
		}{{ruleFor(), "refused"}, {ruleFor(a), "a"}, {ruleFor(b, a), "a"}, {ruleFor(b), "b"}} {
			must(t, bridge.SetRule(frontendAt(corev1.ProtocolUDP, clusterIP), step.rule))
			_, err := conn.Write([]byte("?"))
			must(t, err)
			answer := make([]byte, 1)
			if _, err = conn.Read(answer); errors.Is(err, syscall.ECONNREFUSED) {
				answer, err = []byte("refused"), nil
			}
			if err != nil || string(answer) != step.want {
				t.Fatalf("with the endpoints %v the answer is %q (%v), want %q", step.rule.Endpoints, answer, err, step.want)
			}
		}
	})
}

func TestLargestRuleCanBeReplacedWhole(t *testing.T) {
	withBridge(t, func(bridge *Bridge) {
		frontend, server := frontendAt(corev1.ProtocolTCP, clusterIP), addPod(t, bridge, "server", "n")
		many := func(count int, port uint16) *Rule {
			rule := &Rule{}
			for i := range count {
				rule.Endpoints = append(rule.Endpoints, netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 245, byte(i >> 8), byte(i)}), port))
			}
			return rule
		}
		must(t, errors.Join(bridge.SetRule(frontend, many(MaxEndpoints, 1)), bridge.SetRule(frontend, many(MaxEndpoints, 2))))
		if bridge.SetRule(frontend, many(MaxEndpoints+1, 2)) == nil {
			t.Error("a rule past the limit was accepted")
		}
		must(t, bridge.SetRule(frontend, ruleFor(server)))
		server.wantServers(clusterIP, "server")
	})
}

func TestAddressGoesToItsLatestPod(t *testing.T) {
	withBridge(t, func(bridge *Bridge) {
		client, old := addPod(t, bridge, "client", "n"), addPod(t, bridge, "old", "n")
		client.wantServers(old.endpoint, "old")
		bridge.lastID += 255 // addPod then gives out the same address again.
		addPod(t, bridge, "new", "n")
		must(t, bridge.RemovePod(old.endpoint.Addr(), old.id))
		client.wantServers(old.endpoint, "new")
	})
}

func TestEndpointsKeepTheirSlots(t *testing.T) {
	ports := func(numbers ...uint16) (endpoints []netip.AddrPort) {
		for _, number := range numbers {
			endpoints = append(endpoints, netip.AddrPortFrom(Gateway, number))
		}
		return endpoints
	}
	for _, c := range []struct{ old, endpoints, want []netip.AddrPort }{
		{ports(), ports(1, 2), ports(1, 2)},
		{ports(2, 3), ports(1, 2, 3), ports(2, 3, 1)},
		{ports(1, 2, 3, 4), ports(2, 3, 4), ports(4, 2, 3)},
		{ports(1, 2, 3), ports(1, 3, 5), ports(1, 5, 3)},
	} {
		if got := assignSlots(c.old, c.endpoints); !slices.Equal(got, c.want) {
			t.Errorf("from %v to %v: got %v, want %v", c.old, c.endpoints, got, c.want)
		}
	}
}
