package registry

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/client"
)

// Webhooks connects to admission and conversion webhooks. The library keeps its connections, and calls
// a conversion webhook without the request's context, so only closing those ends a call that hangs, or
// an idle one's goroutines.
type Webhooks struct {
	services client.Client
	open     context.Context
	close    context.CancelCauseFunc
	onStall  func() (ended func())
	// dialService is nil if Pods are simulated.
	dialService ServiceDialer
}

// ServiceDialer connects to one of the Pods behind a Service's port.
type ServiceDialer func(ctx context.Context, service types.NamespacedName, port int32) (net.Conn, error)

// ReachPodsBy lets webhooks run in Pods. Call it before the registry is used.
func (w *Webhooks) ReachPodsBy(dial ServiceDialer) { w.dialService = dial }

var errClosed = errors.New("the cluster has stopped")

func newWebhooks(services client.Client) *Webhooks {
	open, cancel := context.WithCancelCause(context.Background())
	return &Webhooks{services: services, open: open, close: cancel}
}

// Webhooks returns the way to the cluster's webhooks.
func (r *Registry) Webhooks() *Webhooks { return r.webhooks }

// Close ends the calls to webhooks that are under way, and fails all later ones.
func (r *Registry) Close() { r.webhooks.close(errClosed) }

// OnStall registers a function to call for each call that waits on a silent webhook. Call it before
// the registry is used.
func (w *Webhooks) OnStall(handle func() (ended func())) { w.onStall = handle }

// Configure makes the clients of webhooks connect through w. It has no use for the library's defaults,
// which would lend a webhook the credentials of the Pod in which the process runs.
func (w *Webhooks) Configure(webhook.AuthenticationInfoResolver) webhook.AuthenticationInfoResolver {
	return &webhook.AuthenticationInfoResolverDelegator{
		ClientConfigForFunc: func(string) (*rest.Config, error) { return w.config(routeToURL, dialHost), nil },
		ClientConfigForServiceFunc: func(string, string, int) (*rest.Config, error) {
			return w.config(w.routeToService, w.dialPodOrHost), nil
		},
	}
}

// config takes route as the choice of a proxy, since that sees each request, redirected ones included,
// before any name is looked up.
func (w *Webhooks) config(route func(*http.Request) (*url.URL, error), dial dialer) *rest.Config {
	config := &rest.Config{UserAgent: "kube-apiserver-admission", Timeout: 30 * time.Second, Proxy: route}
	config.Dial = func(ctx context.Context, _, address string) (net.Conn, error) { return w.dial(ctx, dial, address) }
	if w.onStall != nil {
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return &stallWatch{next: next, onStall: w.onStall} })
	}
	return config
}

// simulated holds the addresses of nodes, Services and Pods.
var simulated = netip.MustParsePrefix("10.0.0.0/8")

func routeToURL(req *http.Request) (*url.URL, error) {
	if ip, err := netip.ParseAddr(req.URL.Hostname()); err == nil && simulated.Contains(ip.Unmap()) {
		return nil, fmt.Errorf("kinship: %s is not dialled, since the addresses in %s are simulated", ip, simulated)
	}
	return http.ProxyFromEnvironment(req)
}

func (w *Webhooks) routeToService(req *http.Request) (*url.URL, error) {
	if _, _, inPod := w.serviceAt(req.URL.Host); inPod {
		return nil, nil
	}
	if ip, err := netip.ParseAddr(req.URL.Hostname()); err != nil || !ip.IsLoopback() {
		return nil, fmt.Errorf("kinship: a webhook behind a Service must be on loopback, and %q is not", req.URL.Host)
	}
	return nil, nil
}

type dialer func(ctx context.Context, address string) (net.Conn, error)

func dialHost(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func (w *Webhooks) dialPodOrHost(ctx context.Context, address string) (net.Conn, error) {
	if service, port, inPod := w.serviceAt(address); inPod {
		return w.dialService(ctx, service, port)
	}
	return dialHost(ctx, address)
}

func (w *Webhooks) dial(ctx context.Context, dial dialer, address string) (net.Conn, error) {
	if err := context.Cause(w.open); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(w.open, cancel)()
	conn, err := dial(ctx, address)
	if err != nil {
		return nil, err
	}
	// Whoever uses the connection learns of its end.
	return webhookConn{conn, context.AfterFunc(w.open, func() { _ = conn.Close() })}, nil
}

type webhookConn struct {
	net.Conn
	forget func() bool
}

func (c webhookConn) Close() error {
	c.forget()
	return c.Conn.Close()
}

// patience is how long a webhook may answer nobody before its calls count as stalled. One that is only
// busy keeps answering, and must not be sent yet more at once. Like its timeout, this is real time.
const patience = 200 * time.Millisecond

// stallWatch is the transport to one webhook.
type stallWatch struct {
	next    http.RoundTripper
	onStall func() (ended func())
	answers atomic.Uint64
}

func (s *stallWatch) RoundTrip(req *http.Request) (*http.Response, error) {
	go s.watch(req.Context().Done(), s.answers.Load()) // The client ends the context once it has read the answer.
	response, err := s.next.RoundTrip(req)
	if err == nil {
		s.answers.Add(1)
	}
	return response, err
}

func (s *stallWatch) watch(done <-chan struct{}, answers uint64) {
	for {
		select {
		case <-done:
			return
		case <-time.After(patience):
		}
		before := answers
		if answers = s.answers.Load(); answers == before {
			break
		}
	}
	ended := s.onStall()
	<-done
	ended()
}
