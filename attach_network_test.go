package kinship_test

import (
	"io"
	"net/http"
	"strings"
	"sync"
)

// network stands between attached controllers and their server, and makes it misbehave.
type network struct {
	next http.RoundTripper

	mu sync.Mutex
	// held is the resource whose watches deliver nothing until released closes.
	held     string
	released chan struct{}
	watches  []io.Closer
	// intercept, if set, may answer a request with a status code and a body.
	intercept func(*http.Request) (int, string)
}

func (n *network) wrap(next http.RoundTripper) http.RoundTripper {
	n.next = next
	return n
}

func (n *network) answer(intercept func(*http.Request) (int, string)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.intercept = intercept
}

func (n *network) hold(resource string) (release func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	released := make(chan struct{})
	n.held, n.released = resource, released
	return sync.OnceFunc(func() { close(released) })
}

func (n *network) cutWatches() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, body := range n.watches {
		body.Close()
	}
}

func isWatch(req *http.Request) bool { return req.URL.Query().Has("watch") }

func (n *network) RoundTrip(req *http.Request) (*http.Response, error) {
	n.mu.Lock()
	intercept := n.intercept
	n.mu.Unlock()
	if intercept != nil {
		if code, body := intercept(req); code != 0 {
			header := http.Header{"Content-Type": {"application/json"}}
			return &http.Response{StatusCode: code, Header: header, Body: io.NopCloser(strings.NewReader(body))}, nil
		}
	}
	response, err := n.next.RoundTrip(req)
	if err == nil && isWatch(req) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.watches, response.Body = append(n.watches, response.Body), slowBody{response.Body, n, req}
	}
	return response, err
}

type slowBody struct {
	io.ReadCloser
	network *network
	req     *http.Request
}

func (b slowBody) Read(into []byte) (int, error) {
	count, err := b.ReadCloser.Read(into)
	b.network.mu.Lock()
	held, released := b.network.held, b.network.released
	b.network.mu.Unlock()
	if held != "" && strings.HasSuffix(b.req.URL.Path, "/"+held) {
		select {
		case <-released:
		case <-b.req.Context().Done():
		}
	}
	return count, err
}
