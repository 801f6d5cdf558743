package webhook

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// DialEndpoint connects to the host of a URL from ResolveEndpoint, for an aggregated API. Close ends the connection.
func (w *Dialer) DialEndpoint(ctx context.Context, _, address string) (net.Conn, error) {
	if _, err := w.routeToService(&http.Request{URL: &url.URL{Host: address}}); err != nil {
		return nil, err
	}
	return w.dial(ctx, w.dialPodOrHost, address)
}

// IsAssumed reports whether a URL from ResolveEndpoint stands for simulated Pods that are assumed to work.
func IsAssumed(endpoint *url.URL) bool { return strings.HasSuffix(endpoint.Hostname(), assumedDomain) }
