package aggregator

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/transport"
	certutil "k8s.io/client-go/util/cert"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/apiservices"
)

const (
	// ownRequestTimeout limits the aggregator's own requests, on the wall clock.
	ownRequestTimeout = 5 * time.Second
	idleTimeout       = 90 * time.Second
	maxDocumentBytes  = 32 << 20
)

// backend is the server behind an APIService.
type backend struct {
	config     *Config
	gv         schema.GroupVersion
	reference  apiregistrationv1.ServiceReference
	transports func() (transports, error)
	discovered discovered
}

type transports struct {
	usual *http.Transport
	// upgrading speaks only HTTP/1.1, since HTTP/2 has no Upgrade header.
	upgrading *http.Transport
}

func (a *Aggregator) newBackend(service *apiregistrationv1.APIService) *backend {
	b := &backend{config: &a.config, gv: apiservices.GroupVersionOf(service), reference: *service.Spec.Service}
	b.transports = sync.OnceValues(func() (transports, error) { return b.newTransports(service.Spec) })
	return b
}

func (b *backend) newTransports(spec apiregistrationv1.APIServiceSpec) (none transports, err error) {
	secure := &tls.Config{
		ServerName: b.reference.Name + "." + b.reference.Namespace + ".svc", MinVersion: tls.VersionTLS12,
		InsecureSkipVerify:   spec.InsecureSkipTLSVerify, //nolint:gosec // The APIService asks for it.
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return b.config.Certificate() },
	}
	if len(spec.CABundle) > 0 {
		if secure.RootCAs, err = certutil.NewPoolFromBytes(spec.CABundle); err != nil {
			return none, fmt.Errorf("unable to load root certificates: %w", err)
		}
	}
	build := func(http2 bool) *http.Transport {
		return &http.Transport{
			DialContext: b.config.Registry.Webhooks().DialEndpoint, TLSClientConfig: secure.Clone(), ForceAttemptHTTP2: http2,
			TLSHandshakeTimeout: 2 * ownRequestTimeout, IdleConnTimeout: idleTimeout, MaxIdleConnsPerHost: 25, DisableCompression: true,
		}
	}
	return transports{usual: build(true), upgrading: build(false)}, nil
}

func (b *backend) port() int32 { return ptr.Deref(b.reference.Port, 443) }

func (b *backend) resolve() (*url.URL, error) {
	return b.config.Registry.Webhooks().ResolveEndpoint(b.reference.Namespace, b.reference.Name, b.port())
}

// send sends a request to the endpoint, as the user in its context. It replaces any X-Remote-* headers that the request has.
func (b *backend) send(req *http.Request, endpoint *url.URL) (*http.Response, error) {
	via, err := b.transports()
	if err != nil {
		return nil, err
	}
	who, _ := request.UserFrom(req.Context())
	req = req.Clone(req.Context())
	req.URL.Scheme, req.URL.Host, req.Host = endpoint.Scheme, endpoint.Host, ""
	req.Header.Del("Authorization")
	transport.SetAuthProxyHeaders(req, who.GetName(), who.GetUID(), who.GetGroups(), who.GetExtra())
	if req.Header.Get("Upgrade") != "" {
		return via.upgrading.RoundTrip(req)
	}
	return via.usual.RoundTrip(req)
}

// document is a response to one of the aggregator's own requests.
type document struct {
	code        int
	contentType string
	body        []byte
}

// get sends a request of the aggregator's own.
func (b *backend) get(ctx context.Context, endpoint *url.URL, path, accept string) (document, error) {
	ctx, cancel := context.WithTimeout(ctx, ownRequestTimeout)
	defer cancel()
	ctx = request.WithUser(ctx, &user.DefaultInfo{Name: "system:kube-aggregator", Groups: []string{user.SystemPrivilegedGroup}})
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint.String()+path, nil)
	if err != nil {
		return document{}, err
	}
	req.Header.Set("Accept", accept)
	response, err := b.send(req, endpoint)
	if err != nil {
		return document{}, &url.Error{Op: "Get", URL: req.URL.String(), Err: err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxDocumentBytes))
	return document{response.StatusCode, response.Header.Get("Content-Type"), body}, err
}

// probe returns an error unless the server answers for its group version.
func (b *backend) probe(ctx context.Context, endpoint *url.URL) error {
	location := endpoint.String() + pathOf(b.gv)
	answer, err := b.get(ctx, endpoint, pathOf(b.gv), "*/*")
	if err == nil && answer.code/100 != 2 {
		err = fmt.Errorf("bad status from %s: %d", location, answer.code)
	}
	if err != nil {
		return fmt.Errorf("failing or missing response from %s: %w", location, err)
	}
	return nil
}
