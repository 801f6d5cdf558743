// Package activity follows the requests of each client of an API server, to tell when one has gone quiet and to report what it did.
package activity

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/endpoints/responsewriter"

	"kinship.dev/kinship/internal/storage/memory"
)

// maxClients limits how many users are told apart. Any more count as OtherClients.
const maxClients = 256

// OtherClients is the name under which the users beyond the limit are counted.
const OtherClients = "(others)"

// Tracker records requests for objects by user name. Its zero value is ready to use.
type Tracker struct {
	mu      sync.Mutex
	clients map[string]*client
}

type client struct {
	groups []string
	open   map[*exchange]struct{}
	// lastActive is when a request last ended, or a watch began.
	lastActive time.Time
	tallies    tallies
}

// exchange is one request, and its response so far.
type exchange struct {
	http.ResponseWriter
	info       *request.RequestInfo
	probe      memory.Probe
	code       int
	authorized bool
	// lastSent is when a watch last wrote to its client, in Unix nanoseconds.
	lastSent atomic.Int64
}

type exchangeKey struct{}

func (e *exchange) Unwrap() http.ResponseWriter { return e.ResponseWriter }

func (e *exchange) WriteHeader(code int) {
	e.code = code
	e.ResponseWriter.WriteHeader(code)
}

func (e *exchange) Write(data []byte) (int, error) {
	if e.isWatch() {
		e.lastSent.Store(time.Now().UnixNano())
	}
	return e.ResponseWriter.Write(data)
}

func (e *exchange) isWatch() bool { return e.info.Verb == "watch" }

// isWork is false for the requests that a client makes whether or not it is busy: those for Leases, and streams such as a log.
func (e *exchange) isWork() bool {
	return e.info.Resource != "leases" && !slices.Contains([]string{"log", "exec", "attach", "portforward"}, e.info.Subresource)
}

// Around records the requests that reach next, which must be authenticated and not yet authorized.
func (t *Tracker) Around(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		ctx := req.Context()
		info, _ := request.RequestInfoFrom(ctx)
		if !info.IsResourceRequest {
			next.ServeHTTP(w, req)
			return
		}
		who, _ := request.UserFrom(ctx)
		e := &exchange{ResponseWriter: w, info: info, code: http.StatusOK}
		defer t.end(t.begin(who, e), e)
		ctx = memory.WithProbe(context.WithValue(ctx, exchangeKey{}, e), &e.probe)
		next.ServeHTTP(responsewriter.WrapForHTTP1Or2(e), req.WithContext(ctx))
	})
}

// Authorized marks the requests that reach next as allowed, so that a 403 from admission is not taken for one from RBAC.
func Authorized(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if e, ok := req.Context().Value(exchangeKey{}).(*exchange); ok {
			e.authorized = true
		}
		next.ServeHTTP(w, req)
	})
}

func (t *Tracker) begin(who user.Info, e *exchange) *client {
	t.mu.Lock()
	defer t.mu.Unlock()
	name := who.GetName()
	if t.clients[name] == nil && len(t.clients) >= maxClients {
		name = OtherClients
	}
	if t.clients == nil {
		t.clients = map[string]*client{}
	}
	c := t.clients[name]
	if c == nil {
		c = &client{groups: who.GetGroups(), open: map[*exchange]struct{}{}}
		t.clients[name] = c
	}
	now := time.Now()
	c.tallies.begin(e.info)
	if e.isWork() {
		c.open[e], c.lastActive = struct{}{}, now
	}
	return c
}

func (t *Tracker) end(c *client, e *exchange) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	c.tallies.end(e, now)
	if e.isWork() {
		delete(c.open, e)
		c.lastActive = now
	}
}

// Clients returns the names of the users that have made a request for an object, sorted.
func (t *Tracker) Clients() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Sorted(maps.Keys(t.clients))
}

// QuietFor returns how long a client has had no request open, and no watch event sent or pending. The empty name stands for all
// clients. seen is false if the named client has never made a request.
func (t *Tracker) QuietFor(name string) (quiet time.Duration, seen bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var last time.Time
	for other, c := range t.clients {
		if name != "" && other != name {
			continue
		}
		last = later(last, c.lastActive)
		for e := range c.open {
			if !e.isWatch() || e.probe.HasBacklog() {
				return 0, true
			}
			last = later(last, time.Unix(0, e.lastSent.Load()))
		}
	}
	return time.Since(last), name == "" || t.clients[name] != nil
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
