package apiserver_test

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/url"
	"os"
	"testing"

	"k8s.io/client-go/rest"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

func TestAServerOnEveryAddressCertifiesEachAndStillNeedsCredentials(t *testing.T) {
	config := clustertest.Start(t, kinship.WithControllers(), kinship.WithListen("0.0.0.0:0")).Config()
	address := clustertest.Must(url.Parse(config.Host))
	if address.Hostname() != "127.0.0.1" {
		t.Fatalf("its own clients are sent to %s", address)
	}
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(config.CAData)
	conn := clustertest.Must(tls.Dial("tcp", address.Host, &tls.Config{RootCAs: trusted}))
	defer conn.Close()

	hosts := []string{"localhost", clustertest.Must(os.Hostname())}
	for _, own := range clustertest.Must(net.InterfaceAddrs()) {
		hosts = append(hosts, own.(*net.IPNet).IP.String())
	}
	for _, host := range hosts {
		if err := conn.VerifyHostname(host); err != nil {
			t.Error(err)
		}
	}
	if conn.VerifyHostname("elsewhere.example") == nil {
		t.Error("the certificate is good for any name")
	}
	exchange{request: "GET /api/v1/secrets", code: 403}.check(t, rest.AnonymousClientConfig(config))
}
