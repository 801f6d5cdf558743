package serviceproxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship/internal/kubelet/network"
	"kinship.dev/kinship/internal/reconcile"
)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func describeRule(f network.Frontend, rule *network.Rule) string {
	text := strings.TrimSuffix(fmt.Sprintf("%s %s:%d@%s", f.Protocol, f.Address, f.Port, f.Node), "@")
	switch {
	case rule == nil:
		return text + " removed"
	case rule.Drop:
		return text + " dropped"
	}
	text += fmt.Sprint(" ", rule.Endpoints)
	if rule.Masquerade {
		text += " masqueraded"
	}
	if rule.Affinity > 0 {
		text += " for " + rule.Affinity.String()
	}
	return text
}

func (r routing) describe() (lines []string) {
	for frontend, rule := range r.rules {
		lines = append(lines, describeRule(frontend, &rule))
	}
	for f := range r.forwards {
		lines = append(lines, fmt.Sprintf("host %s %s %s", f.protocol, f.from, f.to))
	}
	slices.Sort(lines)
	return lines
}

func TestRouteService(t *testing.T) {
	const (
		web      = "clusterIP: 10.96.0.7, ports: [{name: http, protocol: TCP, port: 80}]"
		nodePort = "clusterIP: 10.96.0.7, ports: [{name: http, protocol: TCP, port: 80, nodePort: 30080}]"
		ready    = "{addresses: [10.244.0.2], nodeName: one}"
		unready  = "{addresses: [10.244.0.3], nodeName: one, conditions: {ready: false, serving: false, terminating: true}}"
		draining = "{addresses: [10.244.0.4], nodeName: two, conditions: {ready: false, serving: true, terminating: true}}"
	)
	nodes := parse[[]*corev1.Node](t, `[{metadata: {name: one, labels: {topology.kubernetes.io/zone: east}}},
		{metadata: {name: two, labels: {topology.kubernetes.io/zone: west}}}, {metadata: {name: three}}]`)
	for name, c := range map[string]struct {
		service   string
		endpoints []string
		want      []string
	}{
		"ready endpoints, once each": {
			"spec: {" + web + "}", []string{ready, unready, draining, ready}, []string{"TCP 10.96.0.7:80 [10.244.0.2:8080]"},
		},
		"terminating ones as a fallback": {"spec: {" + web + "}", []string{unready, draining}, []string{"TCP 10.96.0.7:80 [10.244.0.4:8080]"}},
		"ports match by name and protocol": {
			"spec: {clusterIP: 10.96.0.7, ports: [{name: other, protocol: TCP, port: 8080}, {name: http, protocol: UDP, port: 80}]}",
			[]string{ready}, []string{"TCP 10.96.0.7:8080 []", "UDP 10.96.0.7:80 []"},
		},
		"headless":      {"spec: {clusterIP: None, ports: [{name: http, protocol: TCP, port: 80}]}", []string{ready}, nil},
		"another proxy": {"metadata: {labels: {" + labelOtherProxy + ": x}}, spec: {" + web + "}", []string{ready}, nil},
		"affinity": {
			"spec: {" + web + ", sessionAffinity: ClientIP, sessionAffinityConfig: {clientIP: {timeoutSeconds: 60}}}",
			[]string{ready}, []string{"TCP 10.96.0.7:80 [10.244.0.2:8080] for 1m0s"},
		},
		"internal policy Local": {"spec: {" + web + ", internalTrafficPolicy: Local}", []string{ready, draining}, []string{
			"TCP 10.96.0.7:80 dropped", "TCP 10.96.0.7:80@(host) [10.244.0.2:8080]",
			"TCP 10.96.0.7:80@one [10.244.0.2:8080]", "TCP 10.96.0.7:80@two [10.244.0.4:8080]",
		}},
		"zone hints": {
			"spec: {" + web + "}",
			[]string{"{addresses: [10.244.0.2], hints: {forZones: [{name: east}]}}", "{addresses: [10.244.0.3], hints: {forZones: [{name: x}]}}"},
			[]string{"TCP 10.96.0.7:80 [10.244.0.2:8080 10.244.0.3:8080]", "TCP 10.96.0.7:80@one [10.244.0.2:8080]"},
		},
		"load balancer": {
			"spec: {type: LoadBalancer, " + nodePort + "}, status: {loadBalancer: {ingress: [{ip: 127.97.0.7}, {ip: 192.0.2.7}]}}",
			[]string{ready}, []string{
				"TCP 0.0.0.0:30080 [10.244.0.2:8080] masqueraded", "TCP 10.96.0.7:80 [10.244.0.2:8080]",
				"TCP 192.0.2.7:80 [10.244.0.2:8080] masqueraded", "host TCP 127.0.0.1:30080 10.96.0.7:80", "host TCP 127.97.0.7:80 10.96.0.7:80",
			},
		},
		"the API server": {
			"metadata: {namespace: default, name: kubernetes}, spec: {" + web + "}", []string{"{addresses: [192.0.2.1]}"},
			[]string{"TCP 10.96.0.7:80 [10.244.0.1:6443]", "TCP 192.0.2.1:8080 [10.244.0.1:6443]"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			endpointSlices := parse[[]*discoveryv1.EndpointSlice](t,
				"[{addressType: IPv4, ports: [{name: http, port: 8080}], endpoints: ["+strings.Join(c.endpoints, ", ")+"]}]")
			got := routeService(parse[*corev1.Service](t, "{"+c.service+"}"), endpointSlices, func() []*corev1.Node { return nodes })
			if diff := cmp.Diff(c.want, got.describe()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestRouteHostPorts(t *testing.T) {
	pod := parse[*corev1.Pod](t, `{status: {podIP: 10.244.0.2, hostIP: 10.0.0.1}, spec: {
		initContainers: [{ports: [{protocol: TCP, containerPort: 1, hostPort: 8001}]}],
		containers: [{ports: [{protocol: TCP, containerPort: 2}, {protocol: TCP, containerPort: 3, hostPort: 8003},
			{protocol: UDP, containerPort: 4, hostPort: 8004, hostIP: 127.0.0.4},
			{protocol: TCP, containerPort: 5, hostPort: 8005, hostIP: 192.0.2.5}]}]}}`)
	want := []string{
		"TCP 10.0.0.1:8003 [10.244.0.2:3] masqueraded", "TCP 192.0.2.5:8005 [10.244.0.2:5] masqueraded",
		"host TCP 127.0.0.1:8003 10.244.0.2:3", "host UDP 127.0.0.4:8004 10.244.0.2:4",
	}
	if diff := cmp.Diff(want, routeHostPorts(pod).describe()); diff != "" {
		t.Error(diff)
	}
}

// recorder is a Network that notes the rules that it is given.
type recorder struct {
	calls []string
	err   error
}

func (r *recorder) SetRule(frontend network.Frontend, rule *network.Rule) error {
	r.calls = append(r.calls, describeRule(frontend, rule))
	return r.err
}

func (*recorder) SetNodeAddress(netip.Addr, bool) error { return errors.ErrUnsupported }

func (*recorder) Dial(context.Context, string, netip.AddrPort) (net.Conn, error) {
	return nil, errors.ErrUnsupported
}

func TestRulesSendOnlyChanges(t *testing.T) {
	n := &recorder{}
	rules := NewRules(n)
	frontend := network.Frontend{Address: netip.MustParseAddr("192.0.2.7"), Protocol: corev1.ProtocolTCP, Port: 80}
	for i, step := range []struct {
		owner, endpoint string
		err             error
		want            string
	}{
		{owner: "first", endpoint: "10.244.0.2:1", want: "TCP 192.0.2.7:80 [10.244.0.2:1]"},
		{owner: "first", endpoint: "10.244.0.2:1"},
		{owner: "second", endpoint: "10.244.0.3:1"},
		{owner: "first", want: "TCP 192.0.2.7:80 [10.244.0.3:1]"},
		{owner: "second", err: errors.New("busy"), want: "TCP 192.0.2.7:80 removed"},
		{owner: "second", want: "TCP 192.0.2.7:80 removed"},
		{owner: "second"},
	} {
		n.calls, n.err = nil, step.err
		wanted := map[network.Frontend]network.Rule{}
		if step.endpoint != "" {
			wanted[frontend] = network.Rule{Endpoints: []netip.AddrPort{netip.MustParseAddrPort(step.endpoint)}}
		}
		err := rules.set(owner{key: reconcile.Key{Name: step.owner}}, wanted)
		if got := strings.Join(n.calls, "; "); got != step.want || !errors.Is(err, step.err) {
			t.Errorf("step %d: sent %q (%v), want %q", i, got, err, step.want)
		}
	}
	if left := len(rules.claims) + len(rules.frontends) + len(rules.applied); left > 0 {
		t.Errorf("%d entries are left", left)
	}
}
