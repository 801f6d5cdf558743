package apiserver

import (
	"crypto/x509"
	"net"
	"testing"

	"kinship.dev/kinship/internal/apiserver/authn"
)

func TestACertificateCoversTheNameAndTheAddressOfItsListener(t *testing.T) {
	shared, err := authn.NewServingCA()
	if err != nil {
		t.Fatal(err)
	}
	bound := net.ParseIP("192.0.2.7")
	hosts, err := hostsOf("api.example.test:6443", bound)
	if err != nil {
		t.Fatal(err)
	}
	for _, identity := range []Identity{{}, {CA: shared}} {
		c, err := newCredentials(identity, bound, hosts)
		if err != nil {
			t.Fatal(err)
		}
		leaf, err := x509.ParseCertificate(c.serving.Certificate[0])
		if err != nil {
			t.Fatal(err)
		}
		trusted := x509.NewCertPool()
		trusted.AppendCertsFromPEM(c.caBundle)
		for _, host := range []string{"api.example.test", "192.0.2.7", "127.0.0.1"} {
			if _, err := leaf.Verify(x509.VerifyOptions{Roots: trusted, DNSName: host}); err != nil {
				t.Errorf("%s: %v", host, err)
			}
		}
	}
}
