package registry

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"

	"k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/client-go/rest"
)

// webhooks connects to conversion webhooks. The library calls them without the request's context and
// keeps its connections, so only closing those ends a call that hangs, or an idle one's goroutines.
type webhooks struct {
	open  context.Context
	close context.CancelCauseFunc
}

var errClosed = errors.New("the cluster has stopped")

func newWebhooks() webhooks {
	open, cancel := context.WithCancelCause(context.Background())
	return webhooks{open, cancel}
}

// Close ends the calls to conversion webhooks that are under way, and fails all later ones.
func (r *Registry) Close() { r.webhooks.close(errClosed) }

// ResolveEndpoint refuses a webhook's Service, whose address is only data.
func (webhooks) ResolveEndpoint(namespace, name string, _ int32) (*url.URL, error) {
	return nil, fmt.Errorf("kinship: nothing runs behind the Service %s/%s: give the webhook a URL", namespace, name)
}

// configure makes the clients of webhooks connect through w.
func (w webhooks) configure(defaults webhook.AuthenticationInfoResolver) webhook.AuthenticationInfoResolver {
	return &webhook.AuthenticationInfoResolverDelegator{
		ClientConfigForServiceFunc: defaults.ClientConfigForService,
		ClientConfigForFunc: func(hostPort string) (*rest.Config, error) {
			config, err := defaults.ClientConfigFor(hostPort)
			if err == nil {
				config.Dial = w.dial
			}
			return config, err
		},
	}
}

func (w webhooks) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if err := context.Cause(w.open); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(w.open, cancel)()
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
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
