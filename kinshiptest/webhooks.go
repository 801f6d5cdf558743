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
	"strings"
	"sync"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/keyutil"

	"kinship.dev/kinship/internal/apiserver"
	"kinship.dev/kinship/internal/manifest"
)

const loopback = "127.0.0.1"

// WebhookServer is where the cluster expects the operator to serve its webhooks. The fields are those of
// controller-runtime's webhook.Options.
type WebhookServer struct {
	Host string
	// Port is reserved for the test, so the system gives it to no one who asks for a free one.
	Port int
	// CertDir holds tls.crt, which signs itself, and tls.key.
	CertDir string
}

func (s WebhookServer) address() string { return net.JoinHostPort(s.Host, strconv.Itoa(s.Port)) }

// WebhookServer returns where the webhooks of [WithManifests] are called. It is the same on every call, so
// an operator can be stopped and started again.
func (c *Cluster) WebhookServer(t testing.TB) WebhookServer {
	t.Helper()
	check(t, "prepare for a webhook server", c.webhooks.open())
	return c.webhooks.server
}

// WaitForWebhooks returns when something serves TLS at WebhookServer, with its certificate. Until then, a
// request that needs a webhook follows that webhook's failurePolicy.
func (c *Cluster) WaitForWebhooks(t testing.TB) {
	t.Helper()
	address := c.WebhookServer(t).address()
	config := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	config.RootCAs.AppendCertsFromPEM(c.webhooks.certificate)
	check(t, fmt.Sprintf("no webhook server after %v (give yours the Host, Port and CertDir of WebhookServer)", c.timeout), c.poll(t, func() error {
		conn, err := tls.DialWithDialer(&net.Dialer{Timeout: c.timeout}, "tcp", address, config)
		if err != nil {
			return err
		}
		return conn.Close()
	}))
}

// webhookAddress is a port and a certificate, made on first use.
type webhookAddress struct {
	once        sync.Once
	err         error
	server      WebhookServer
	certificate []byte
	// reservation is the two ends of a connection to the port.
	reservation []net.Conn
}

func (w *webhookAddress) open() error {
	w.once.Do(func() { w.err = errors.Join(w.reservePort(), w.writeCertificate()) })
	return w.err
}

func (w *webhookAddress) close() error {
	w.once.Do(func() { w.err = errors.New("the cluster has stopped") })
	errs := []error{os.RemoveAll(w.server.CertDir)}
	for _, conn := range w.reservation {
		errs = append(errs, conn.Close())
	}
	return errors.Join(errs...)
}

// reservePort keeps a port without listening on it, since controller-runtime's server insists on doing that
// itself. While a connection that was accepted there lasts, the system never picks the port as a free one,
// and yet lets a server bind it by number, as it does for any server that restarts.
func (w *webhookAddress) reservePort() error {
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return err
	}
	defer listener.Close()
	w.server.Host, w.server.Port = loopback, listener.Addr().(*net.TCPAddr).Port
	dialled, err := net.Dial("tcp", w.server.address())
	if err != nil {
		return err
	}
	w.reservation = append(w.reservation, dialled)
	// The client of a cluster that has stopped may still be trying this port, and would soon hang up.
	for {
		accepted, err := listener.Accept()
		if err != nil {
			return err
		}
		if accepted.RemoteAddr().String() == dialled.LocalAddr().String() {
			w.reservation = append(w.reservation, accepted)
			return nil
		}
		_ = accepted.Close()
	}
}

func (w *webhookAddress) writeCertificate() error {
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

func isWebhookConfiguration(obj *manifest.Object) bool {
	return obj.GroupVersionKind().Group == admissionregistrationv1.GroupName && strings.HasSuffix(obj.GetKind(), "WebhookConfiguration")
}

// redirect points the object's webhooks, if it has any, at the address. What is malformed is left for the
// server to refuse.
func (w *webhookAddress) redirect(obj *manifest.Object) error {
	var webhooks []any
	if isWebhookConfiguration(obj) {
		webhooks, _ = obj.Object["webhooks"].([]any)
	} else if obj.IsCRD() {
		conversion, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "conversion", "webhook")
		webhooks = []any{conversion}
	}
	for _, webhook := range webhooks {
		fields, _ := webhook.(map[string]any)
		config, _ := fields["clientConfig"].(map[string]any)
		path, ok := pathOf(config)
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

// pathOf returns the path in a clientConfig that has either a Service or a URL.
func pathOf(config map[string]any) (path string, ok bool) {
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
