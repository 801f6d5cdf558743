package dns

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// shop is a cluster with one namespace, of that name.
type shop struct {
	services  map[string]corev1.ServiceSpec
	endpoints map[string][]discoveryv1.Endpoint
}

func (shop) HasNamespace(name string) bool { return name == "shop" || name == "kube-system" }

func (s shop) Service(key types.NamespacedName) *corev1.Service {
	if spec, found := s.services[key.Name]; found && key.Namespace == "shop" {
		return &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: key.Name}, Spec: spec}
	}
	return nil
}

func (s shop) SlicesOf(key types.NamespacedName) []*discoveryv1.EndpointSlice {
	slice := &discoveryv1.EndpointSlice{Endpoints: s.endpoints[key.Name]}
	if len(s.services[key.Name].Ports) > 0 {
		slice.Ports = []discoveryv1.EndpointPort{{Name: ptr.To("http"), Port: ptr.To[int32](8080)}}
	}
	return []*discoveryv1.EndpointSlice{slice}
}

func (s shop) ServicesAt(netip.Addr) (all []*corev1.Service) {
	for name := range s.services {
		all = append(all, s.Service(types.NamespacedName{Namespace: "shop", Name: name}))
	}
	return all
}

func newShop() Cluster {
	ports := []corev1.ServicePort{{Name: "http", Protocol: corev1.ProtocolTCP, Port: 80}}
	alias := func(target string) corev1.ServiceSpec {
		return corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: target}
	}
	s := shop{
		services: map[string]corev1.ServiceSpec{
			"web": {ClusterIP: "10.96.0.7", Ports: ports}, "db": {ClusterIP: "None", Ports: ports},
			"portless": {ClusterIP: "None"}, "empty": {ClusterIP: "None"}, "many": {ClusterIP: "None"},
			"alias": alias("web.shop.svc.cluster.local."), "away": alias("example.com"), "loop": alias("loop.shop.svc.cluster.local"),
		},
		endpoints: map[string][]discoveryv1.Endpoint{
			"db": {
				{Addresses: []string{"10.244.0.2"}, Hostname: ptr.To("db-0")},
				{Addresses: []string{"10.244.0.3"}},
				{Addresses: []string{"10.244.0.4"}, Hostname: ptr.To("db-2"), Conditions: discoveryv1.EndpointConditions{Ready: ptr.To(false)}},
			},
			"portless": {{Addresses: []string{"10.244.0.5"}}, {Addresses: []string{"2001:db8::5"}}},
		},
	}
	for i := range 200 {
		s.endpoints["many"] = append(s.endpoints["many"], discoveryv1.Endpoint{Addresses: []string{fmt.Sprint("10.244.1.", i)}})
	}
	return s
}

// summary returns a reply's sorted answers, or else its code.
func summary(reply *dns.Msg) string {
	var answers []string
	for _, record := range reply.Answer {
		answers = append(answers, strings.TrimPrefix(record.String(), record.Header().String()))
	}
	slices.Sort(answers)
	switch {
	case len(answers) > 0:
		return strings.ReplaceAll(strings.Join(slices.Compact(answers), ", "), ".shop.svc.cluster.local.", ".~")
	case reply.Rcode == dns.RcodeSuccess && len(reply.Ns) == 1:
		return "NODATA"
	}
	return dns.RcodeToString[reply.Rcode]
}

func queryOf(question string) *dns.Msg {
	kind, name, _ := strings.Cut(strings.ReplaceAll(question, "~", "shop.svc.cluster.local"), " ")
	return new(dns.Msg).SetQuestion(name+".", dns.StringToType[kind])
}

func check(t *testing.T, r Resolver, wants map[string]string) {
	t.Helper()
	for question, want := range wants {
		if got := summary(r.Resolve(t.Context(), queryOf(question))); got != want {
			t.Errorf("%s: got %q, want %q", question, got, want)
		}
	}
}

func TestRecords(t *testing.T) {
	cluster := newShop()
	check(t, Resolver{Cluster: func() Cluster { return cluster }}, map[string]string{
		"A web.~":                      "10.96.0.7",
		"A WEB.Shop.svc.CLUSTER.local": "10.96.0.7",
		"AAAA web.~":                   "NODATA",
		"A missing.~":                  "NXDOMAIN",
		"A a.b.c.web.~":                "NXDOMAIN",
		"SRV _http._tcp.web.~":         "0 100 80 web.~",
		"SRV _http._udp.web.~":         "NXDOMAIN",
		"PTR 7.0.96.10.in-addr.arpa":   "web.~",

		"A db.~":                      "10.244.0.2, 10.244.0.3",
		"A db-0.db.~":                 "10.244.0.2",
		"A 10-244-0-3.db.~":           "10.244.0.3",
		"A db-2.db.~":                 "NXDOMAIN",
		"SRV _http._tcp.db.~":         "0 50 8080 10-244-0-3.db.~, 0 50 8080 db-0.db.~",
		"PTR 2.0.244.10.in-addr.arpa": "db-0.db.~",
		"PTR 4.0.244.10.in-addr.arpa": "NXDOMAIN",
		"PTR 244.10.in-addr.arpa":     "NXDOMAIN",
		"A portless.~":                "10.244.0.5",
		"AAAA portless.~":             "2001:db8::5",
		"A empty.~":                   "NXDOMAIN",

		"A alias.~":     "10.96.0.7, web.~",
		"CNAME alias.~": "web.~",
		"A away.~":      "example.com.",
		"A loop.~":      "loop.~",

		"A 10-1-2-3.shop.pod.cluster.local": "10.1.2.3",
		"A 10-1-2-3.none.pod.cluster.local": "NXDOMAIN",
		"A name.shop.pod.cluster.local":     "NXDOMAIN",
		"A ~":                               "NODATA",
		"A none.svc.cluster.local":          "NXDOMAIN",
		"A svc.cluster.local":               "NODATA",
		"A cluster.local":                   "NODATA",
		"TXT dns-version.cluster.local":     `"1.1.0"`,
		"A example.com":                     "SERVFAIL",

		"A kube-dns.kube-system.svc.cluster.local": "10.96.0.10",
	})
}

func TestNoNameIsDeniedBeforeTheClusterIsKnown(t *testing.T) {
	check(t, Resolver{Cluster: func() Cluster { return nil }}, map[string]string{"A web.~": "SERVFAIL"})
}

func TestOnlyOutsideNamesAreForwarded(t *testing.T) {
	forward := func(_ context.Context, query *dns.Msg) (*dns.Msg, error) {
		reply := new(dns.Msg).SetReply(query)
		reply.Answer = []dns.RR{addressRecord(query.Question[0].Name, netip.MustParseAddr("192.0.2.9"))}
		return reply, nil
	}
	check(t, Resolver{Cluster: newShop, Forward: forward}, map[string]string{
		"A example.com": "192.0.2.9", "A away.~": "192.0.2.9, example.com.", "PTR 9.2.0.192.in-addr.arpa": "192.0.2.9",
		"A example.com.~": "NXDOMAIN", "A example.com.cluster.local": "NXDOMAIN", "PTR 7.0.96.10.in-addr.arpa": "web.~",
	})
	check(t, Resolver{Forward: forward}, map[string]string{"A web.~": "192.0.2.9"})
}

// serve returns the loopback address at which the shop's records are served.
func serve(t *testing.T) string {
	for range 100 {
		tcp, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		udp, err := net.ListenPacket("udp", tcp.Addr().String())
		if err != nil {
			_ = tcp.Close()
			continue
		}
		stopped := make(chan struct{})
		go func() {
			Resolver{Cluster: newShop}.Serve(t.Context(), tcp, udp)
			close(stopped)
		}()
		t.Cleanup(func() { <-stopped })
		return tcp.Addr().String()
	}
	t.Fatal("no port is free for both TCP and UDP")
	return ""
}

func TestLongAnswerIsTruncatedOnlyWhereItDoesNotFit(t *testing.T) {
	address := serve(t)
	for _, c := range []struct {
		transport string
		size      uint16
		truncated bool
	}{{"udp", 0, true}, {"udp", 1232, true}, {"udp", 4096, false}, {"tcp", 0, false}} {
		query := queryOf("A many.~")
		if c.size > 0 {
			query.SetEdns0(c.size, false)
		}
		reply, _, err := (&dns.Client{Net: c.transport}).Exchange(query, address)
		if err != nil {
			t.Fatal(err)
		}
		if reply.Truncated != c.truncated || (len(reply.Answer) == 200) == c.truncated {
			t.Errorf("%+v: truncated is %t, with %d records", c, reply.Truncated, len(reply.Answer))
		}
	}
	reply, err := forwardTo(t.Context(), []string{address}, queryOf("A many.~"))
	if err != nil || len(reply.Answer) != 200 {
		t.Errorf("the forwarder did not get the whole answer: %v, %v", reply, err)
	}
}
