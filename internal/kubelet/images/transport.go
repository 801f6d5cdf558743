package images

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

// stallTimeout ends a request that makes no progress. Other clusters may be waiting for its layer.
const stallTimeout = 5 * time.Minute

var errStalled = fmt.Errorf("the registry sent nothing for %s", stallTimeout)

// guard is the transport of pulls. Like containerd, it speaks plain HTTP only to loopback; go-containerregistry would also send
// credentials that way to any private address.
type guard struct{ next http.RoundTripper }

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	host := request.URL.Hostname()
	if request.URL.Scheme != "https" && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, fmt.Errorf("%s must be reached by HTTPS", request.URL.Host)
	}
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
	defer timer.Stop()
	response, err := g.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		cancel(nil)
		return nil, err
	}
	response.Body = watchedBody{response.Body, timer, cancel}
	return response, nil
}

// watchedBody runs the stall timer during each read.
type watchedBody struct {
	body   io.ReadCloser
	timer  *time.Timer
	cancel context.CancelCauseFunc
}

func (w watchedBody) Read(p []byte) (int, error) {
	w.timer.Reset(stallTimeout)
	defer w.timer.Stop()
	return w.body.Read(p)
}

func (w watchedBody) Close() error {
	defer w.cancel(nil)
	return w.body.Close()
}
