// Package localhooks points the webhooks of manifests at an operator that runs on this machine, outside the cluster.
package localhooks

import (
	"encoding/base64"
	"encoding/pem"
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/keyutil"

	"kinship.dev/kinship/internal/apiserver"
	"kinship.dev/kinship/internal/controlplane/manifest"
)

// Host is where the operator must serve.
const Host = "127.0.0.1"

// Endpoint is the port and certificate for the operator's webhook server. They are created on first use.
type Endpoint struct {
	// Port is reserved by Open, unless it is set before.
	Port int
	// CertDir gets tls.crt and tls.key. Open makes a temporary one, unless it is set before. Close removes it.
	CertDir string
	// Certificate is self-signed, in PEM. It is nil until Open.
	Certificate []byte
	// InUse is set once Redirect has met a webhook.
	InUse atomic.Bool

	once sync.Once
	err  error
	// reservation holds both ends of a connection to the port: see reservePort.
	reservation []net.Conn
}

// Address returns the host and the port.
func (w *Endpoint) Address() string { return net.JoinHostPort(Host, strconv.Itoa(w.Port)) }

// Open prepares the port and the certificate, once.
func (w *Endpoint) Open() error {
	w.once.Do(func() { w.err = errors.Join(w.reservePort(), w.writeCertificate()) })
	return w.err
}

// Close frees the port, and removes the certificate.
func (w *Endpoint) Close() error {
	w.once.Do(func() { w.err = errors.New("the cluster has stopped") })
	errs := []error{os.RemoveAll(w.CertDir)}
	for _, conn := range w.reservation {
		errs = append(errs, conn.Close())
	}
	return errors.Join(errs...)
}

// reservePort reserves a port without listening on it, because controller-runtime's webhook server opens its own listener.
// While an accepted connection is open on a port, the kernel does not hand that port out as a free one. A server can still
// bind it explicitly, as any server that restarts does.
func (w *Endpoint) reservePort() error {
	if w.Port != 0 {
		return nil
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(Host, "0"))
	if err != nil {
		return err
	}
	defer listener.Close()
	w.Port = listener.Addr().(*net.TCPAddr).Port
	client, err := net.Dial("tcp", w.Address())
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

func (w *Endpoint) writeCertificate() error {
	pair, err := apiserver.SelfSigned(net.ParseIP(Host))
	if err != nil {
		return err
	}
	w.Certificate = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(pair.PrivateKey)
	if err != nil {
		return err
	}
	if w.CertDir == "" {
		w.CertDir, err = os.MkdirTemp("", "kinshiptest-")
	} else {
		err = os.MkdirAll(w.CertDir, 0o700)
	}
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(w.CertDir, "tls.crt"), w.Certificate, 0o600),
		os.WriteFile(filepath.Join(w.CertDir, "tls.key"), keyPEM, 0o600))
}

// Redirect points the object's webhooks, if it has any, at the endpoint. It leaves a malformed clientConfig unchanged, for
// the API server to reject.
func (w *Endpoint) Redirect(obj *manifest.Object) error {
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
		if err := w.Open(); err != nil {
			return err
		}
		w.InUse.Store(true)
		delete(config, "service")
		config["url"] = (&url.URL{Scheme: "https", Host: w.Address(), Path: path}).String()
		config["caBundle"] = base64.StdEncoding.EncodeToString(w.Certificate)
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
