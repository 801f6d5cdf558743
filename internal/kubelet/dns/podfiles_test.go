package dns

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

func podNamed(name string, spec corev1.PodSpec) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}, Spec: spec, Status: corev1.PodStatus{PodIP: "10.244.0.2"}}
}

func TestResolvConf(t *testing.T) {
	const searches = "search shop.svc.cluster.local svc.cluster.local cluster.local lan"
	own := &corev1.PodDNSConfig{
		Nameservers: []string{"192.0.2.1", "192.0.2.2", "192.0.2.3"}, Searches: []string{"lan", "example.com"},
		Options: []corev1.PodDNSConfigOption{{Name: "ndots", Value: ptr.To("1")}, {Name: "edns0"}},
	}
	const servers, options = "nameserver 192.0.2.1\nnameserver 192.0.2.2\n", "options ndots:1 edns0\n"
	for want, spec := range map[string]corev1.PodSpec{
		searches + "\nnameserver 10.96.0.10\noptions ndots:5\n":                   {DNSPolicy: corev1.DNSClusterFirst},
		searches + " example.com\nnameserver 10.96.0.10\n" + servers + options:    {DNSPolicy: corev1.DNSClusterFirst, DNSConfig: own},
		"search lan\nnameserver 10.244.0.1\n":                                     {DNSPolicy: corev1.DNSDefault},
		"search lan example.com\n" + servers + "nameserver 192.0.2.3\n" + options: {DNSPolicy: corev1.DNSNone, DNSConfig: own},
	} {
		if got := ResolvConf(podNamed("p", spec), []string{"lan"}); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
}

func TestHostnameAndHosts(t *testing.T) {
	const full = "ada.team.shop.svc.cluster.local"
	long := strings.Repeat("a", 62)
	for _, c := range []struct {
		pod             *corev1.Pod
		hostname, names string
	}{
		{podNamed("p", corev1.PodSpec{}), "p", "p"},
		{podNamed(long+"-b", corev1.PodSpec{}), long, long},
		{podNamed("p", corev1.PodSpec{Hostname: "ada", Subdomain: "team"}), "ada", full + "\tada"},
		{podNamed("ada", corev1.PodSpec{Subdomain: "team", SetHostnameAsFQDN: ptr.To(true)}), full, full + "\tada"},
		{podNamed("p", corev1.PodSpec{Subdomain: "team", HostnameOverride: ptr.To("a.example")}), "a.example", "a.example"},
	} {
		if got, err := Hostname(c.pod); got != c.hostname || err != nil {
			t.Errorf("the hostname is %q (%v), want %q", got, err, c.hostname)
		}
		if got := Hosts(c.pod); !strings.HasSuffix(got, "\n10.244.0.2\t"+c.names+"\n") {
			t.Errorf("the hosts file does not end with %q:\n%s", c.names, got)
		}
	}
	if _, err := Hostname(podNamed(long, corev1.PodSpec{Subdomain: "team", SetHostnameAsFQDN: ptr.To(true)})); err == nil {
		t.Error("a name too long for the kernel was accepted")
	}
}
