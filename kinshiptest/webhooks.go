package kinshiptest

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/keyutil"

	"kinship.dev/kinship/internal/apiserver"
	"kinship.dev/kinship/internal/controlplane/manifest"
)

const loopback = "127.0.0.1"

// WebhookServer is where the cluster expects the operator to serve its webhooks. The fields are those of
// controller-runtime's webhook.Options.
type WebhookServer struct {
	Host string
	// Port is reserved for the test: the operating system will not hand it out as a free port.
	Port int
	// CertDir contains a self-signed tls.crt, and tls.key.
	CertDir string
}

func (s WebhookServer) address() string { return net.JoinHostPort(s.Host, strconv.Itoa(s.Port)) }

// WebhookServer returns the address at which the cluster calls the webhooks of [WithManifests]. Every call returns the
// same value, so a test can restart its operator.
func (c *Cluster) WebhookServer(t testing.TB) WebhookServer {
	t.Helper()
	check(t, "prepare for a webhook server", c.webhooks.open())
	return c.webhooks.server
}

// WaitForWebhooks waits until a server accepts TLS connections at WebhookServer, with the certificate from CertDir.
// Until then, a request that needs a webhook is handled according to that webhook's failurePolicy.
func (c *Cluster) WaitForWebhooks(t testing.TB) {
	t.Helper()
	address := c.WebhookServer(t).address()
	config := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	config.RootCAs.AppendCertsFromPEM(c.webhooks.certificate)
	err := c.poll(t, func() error {
		conn, err := tls.DialWithDialer(&net.Dialer{Timeout: c.timeout}, "tcp", address, config)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	check(t, fmt.Sprintf("no webhook server after %v (start yours with the Host, Port and CertDir of WebhookServer)", c.timeout), err)
}

// webhookEndpoint is the port and certificate for the operator's webhook server. They are created on first use.
type webhookEndpoint struct {
	once        sync.Once
	err         error
	server      WebhookServer
	certificate []byte
	// reservation holds both ends of a connection to the port: see reservePort.
	reservation []net.Conn
}

func (w *webhookEndpoint) open() error {
	w.once.Do(func() { w.err = errors.Join(w.reservePort(), w.writeCertificate()) })
	return w.err
}

func (w *webhookEndpoint) close() error {
	w.once.Do(func() { w.err = errors.New("the cluster has stopped") })
	errs := []error{os.RemoveAll(w.server.CertDir)}
	for _, conn := range w.reservation {
		errs = append(errs, conn.Close())
	}
	return errors.Join(errs...)
}

// reservePort reserves a port without listening on it, because controller-runtime's webhook server opens its own listener.
// While an accepted connection is open on a port, the kernel does not hand that port out as a free one. A server can still
// bind it explicitly, as any server that restarts does.
func (w *webhookEndpoint) reservePort() error {
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return err
	}
	defer listener.Close()
	w.server.Host, w.server.Port = loopback, listener.Addr().(*net.TCPAddr).Port
	client, err := net.Dial("tcp", w.server.address())
	if err != nil {
		return err
	}
	w.reservation = append(w.reservation, client)
	// Accept only our own connection. A client of an earlier cluster may still be retrying this port, and would soon disconnect.
	for {
		accepted, err := listener.Accept()
		if err != nil {
			return err
		}
		if accepted.RemoteAddr().String() == client.LocalAddr().String() {
			w.reservation = append(w.reservation, accepted)
			return nil
		}
		_ = accepted.Close()
	}
}

func (w *webhookEndpoint) writeCertificate() error {
	pair, err := apiserver.SelfSigned(net.ParseIP(loopback))
	if err != nil {
		return err
	}
	w.certificate = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(pair.PrivateKey)
	if err != nil {
		return err
	}
	if w.server.CertDir, err = os.MkdirTemp("", "kinshiptest-"); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(w.server.CertDir, "tls.crt"), w.certificate, 0o600),
		os.WriteFile(filepath.Join(w.server.CertDir, "tls.key"), keyPEM, 0o600))
}

// redirect points the object's webhooks, if it has any, at the endpoint. It leaves a malformed clientConfig unchanged, for
// the API server to reject.
func (w *webhookEndpoint) redirect(obj *manifest.Object) error {
	var webhooks []any
	if obj.IsWebhookConfiguration() {
		webhooks, _ = obj.Object["webhooks"].([]any)
	} else if obj.IsCRD() {
		conversion, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "conversion", "webhook")
		webhooks = []any{conversion}
	}
	for _, webhook := range webhooks {
		fields, _ := webhook.(map[string]any)
		config, _ := fields["clientConfig"].(map[string]any)
		path, ok := webhookPath(config)
		if !ok {
			continue
		}
		if err := w.open(); err != nil {
			return err
		}
		delete(config, "service")
		config["url"] = (&url.URL{Scheme: "https", Host: w.server.address(), Path: path}).String()
		config["caBundle"] = base64.StdEncoding.EncodeToString(w.certificate)
	}
	return nil
}

// webhookPath returns the path of a clientConfig. ok is false unless it has exactly one of a valid Service and an HTTPS URL.
func webhookPath(config map[string]any) (path string, ok bool) {
	service, byService := config["service"].(map[string]any)
	address, byURL := config["url"].(string)
	if byService {
		path, _ = service["path"].(string)
		return path, !byURL && (path == "" || path[0] == '/')
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "https" {
		return "", false
	}
	return parsed.Path, true
}
