// Package webhook connects the API server to admission and conversion webhooks, by URL or through a Service.
package webhook

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"k8s.io/apimachinery/pkg/types"
	webhookutil "k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/client"
)

// Dialer connects to admission and conversion webhooks. It tracks its connections so that Close can close them.
// k8s.io/apiserver never closes its own, and calls conversion webhooks without the request's context, so nothing else would
// end a call that hangs, or the goroutines of an idle connection.
type Dialer struct {
	services client.Client
	open     context.Context
	close    context.CancelCauseFunc
	onStall  func() (ended func())
	// dialService is nil if Pods are simulated.
	dialService ServiceDialer
	simulation  Simulation
}

// ServiceDialer connects to one of the Pods behind a Service's port.
type ServiceDialer func(ctx context.Context, service types.NamespacedName, port int32) (net.Conn, error)

var errClosed = errors.New("the cluster has stopped")

// NewDialer returns a Dialer that reads Services through the given client. If onStall is set, it is called for each request
// that is waiting on an unresponsive webhook, and the function that it returns is called when that request ends.
// dialService is nil if Pods are simulated.
func NewDialer(services client.Client, dialService ServiceDialer, simulation Simulation, onStall func() (ended func())) *Dialer {
	open, cancel := context.WithCancelCause(context.Background())
	return &Dialer{services: services, open: open, close: cancel, onStall: onStall, dialService: dialService, simulation: simulation}
}

// Close cancels the webhook calls in flight, and makes all later ones fail.
func (w *Dialer) Close() { w.close(errClosed) }

// Configure makes webhook clients connect through w. It ignores the library's default resolver, which would send a webhook
// the credentials of the Pod that this process runs in.
func (w *Dialer) Configure(webhookutil.AuthenticationInfoResolver) webhookutil.AuthenticationInfoResolver {
	return &webhookutil.AuthenticationInfoResolverDelegator{
		ClientConfigForFunc: func(string) (*rest.Config, error) { return w.config(routeToURL, dialHost), nil },
		ClientConfigForServiceFunc: func(name, namespace string, _ int) (*rest.Config, error) {
			config := w.config(w.routeToService, w.dialPodOrHost)
			config.Wrap(func(next http.RoundTripper) http.RoundTripper {
				return standIn{next, types.NamespacedName{Namespace: namespace, Name: name}}
			})
			return config, nil
		},
	}
}

// config installs route as the proxy function, because that sees every request, including redirects, before any DNS lookup.
func (w *Dialer) config(route func(*http.Request) (*url.URL, error), dial dialFunc) *rest.Config {
	config := &rest.Config{UserAgent: "kube-apiserver-admission", Timeout: 30 * time.Second, Proxy: route}
	config.Dial = func(ctx context.Context, _, address string) (net.Conn, error) { return w.dial(ctx, dial, address) }
	if w.onStall != nil {
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return &stallWatch{next: next, onStall: w.onStall} })
	}
	return config
}

// simulated is the range of the addresses of nodes, Services and Pods.
var simulated = netip.MustParsePrefix("10.0.0.0/8")

func routeToURL(req *http.Request) (*url.URL, error) {
	if ip, err := netip.ParseAddr(req.URL.Hostname()); err == nil && simulated.Contains(ip.Unmap()) {
		return nil, fmt.Errorf("kinship: %s is not dialled, since the addresses in %s are simulated", ip, simulated)
	}
	return http.ProxyFromEnvironment(req)
}

func (w *Dialer) routeToService(req *http.Request) (*url.URL, error) {
	if _, _, inPod := w.serviceAt(req.URL.Host); inPod {
		return nil, nil
	}
	if ip, err := netip.ParseAddr(req.URL.Hostname()); err != nil || !ip.IsLoopback() {
		return nil, fmt.Errorf("kinship: a webhook behind a Service must be on loopback, and %q is not", req.URL.Host)
	}
	return nil, nil
}

type dialFunc func(ctx context.Context, address string) (net.Conn, error)

func dialHost(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func (w *Dialer) dialPodOrHost(ctx context.Context, address string) (net.Conn, error) {
	if service, port, inPod := w.serviceAt(address); inPod {
		return w.dialService(ctx, service, port)
	}
	return dialHost(ctx, address)
}

func (w *Dialer) dial(ctx context.Context, dial dialFunc, address string) (net.Conn, error) {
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
	// Close's error is dropped, since whoever is using the connection gets one too.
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
