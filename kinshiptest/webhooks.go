package kinshiptest

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"testing"

	"kinship.dev/kinship/internal/controlplane/localhooks"
)

// WebhookServer is where the cluster expects the operator to serve its webhooks. The fields are those of
// controller-runtime's webhook.Options.
type WebhookServer struct {
	Host string
	// Port is reserved for the test: the operating system will not hand it out as a free port.
	Port int
	// CertDir contains a self-signed tls.crt, and tls.key.
	CertDir string
}

// WebhookServer returns the address at which the cluster calls the webhooks of [WithManifests]. Every call returns the
// same value, so a test can restart its operator.
func (c *Cluster) WebhookServer(t testing.TB) WebhookServer {
	t.Helper()
	check(t, "prepare for a webhook server", c.webhooks.Open())
	return WebhookServer{Host: localhooks.Host, Port: c.webhooks.Port, CertDir: c.webhooks.CertDir}
}

// WaitForWebhooks waits until a server accepts TLS connections at WebhookServer, with the certificate from CertDir.
// Until then, a request that needs a webhook is handled according to that webhook's failurePolicy.
func (c *Cluster) WaitForWebhooks(t testing.TB) {
	t.Helper()
	c.WebhookServer(t)
	address := c.webhooks.Address()
	config := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	config.RootCAs.AppendCertsFromPEM(c.webhooks.Certificate)
	err := c.poll(t, func() error {
		conn, err := tls.DialWithDialer(&net.Dialer{Timeout: c.timeout}, "tcp", address, config)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	check(t, fmt.Sprintf("no webhook server after %v (start yours with the Host, Port and CertDir of WebhookServer)", c.timeout), err)
}
