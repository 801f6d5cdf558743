package webhook

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/kube/podscript"
)

// These tests only ask where a call would go. They make none.

func TestAddressOfAService(t *testing.T) {
	check := func(servedAt string, spec corev1.ServiceSpec, want string) {
		t.Helper()
		svc := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "hook"}, Spec: spec}
		if servedAt != "-" {
			svc.Annotations = map[string]string{podscript.ServedAtAnnotation: servedAt}
		}
		address, err := addressOf(svc, 443)
		if err == nil && address.String() != want || err != nil && !strings.Contains(err.Error(), " "+want) {
			t.Errorf("%q: got %v, %v, want %s", servedAt, address, err, want)
		}
	}
	usual := corev1.ServiceSpec{Type: corev1.ServiceTypeClusterIP, ClusterIP: "10.96.0.7", Ports: []corev1.ServicePort{{Port: 443}}}
	for servedAt, want := range map[string]string{
		"127.0.0.1:9443":                  "127.0.0.1:9443",
		" localhost:9443\r\n":             "127.0.0.1:9443",
		"[::1]:9443":                      "[::1]:9443",
		"127.0.0.1:1, 443 = 127.0.0.2:2":  "127.0.0.2:2",
		"80=127.0.0.1:1,127.0.0.1:2":      "127.0.0.1:2",
		"80=127.0.0.1:1":                  "no address for port 443",
		"https=127.0.0.1:1":               `"https" is not a port number`,
		"443=127.0.0.1:1,443=127.0.0.1:2": "two addresses",
		"-":                               "say which loopback address serves it",
	} {
		check(servedAt, usual, want)
	}
	invalid := []string{
		"", "127.0.0.1", "127.0.0.1:0", ":9443", "0.0.0.0:9443", "10.96.0.7:443",
		"example.com:443", "localhost.example.com:443", "https://127.0.0.1:9443",
	}
	for _, servedAt := range invalid {
		check(servedAt, usual, "is not a loopback address and port")
	}
	headless := usual
	headless.ClusterIP = corev1.ClusterIPNone
	check("127.0.0.1:9443", headless, `ClusterIP "None"`)
	check("-", corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "localhost"}, "127.0.0.1:443")
	check("-", corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "example.com"}, "say which loopback address serves it")
}

func TestRoutesToWebhooks(t *testing.T) {
	for host, want := range map[string]struct{ byURL, byService bool }{
		"127.0.0.1:9443":          {true, true},
		"[::1]:9443":              {true, true},
		"hook.default.svc:443":    {true, false},
		"10.96.0.7":               {false, false},
		"[::ffff:10.244.0.2]:443": {false, false},
	} {
		req := &http.Request{URL: &url.URL{Scheme: "https", Host: host}}
		if _, err := routeToURL(req); (err == nil) != want.byURL {
			t.Errorf("%s, by URL: %v", host, err)
		}
		if proxy, err := new(Dialer).routeToService(req); (err == nil) != want.byService || proxy != nil {
			t.Errorf("%s, behind a Service: %v, %v", host, proxy, err)
		}
	}
}
