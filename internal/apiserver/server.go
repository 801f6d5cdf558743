// Package apiserver serves the Kubernetes API over HTTPS, backed by a registry.
package apiserver

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/apiserver/activity"
	"kinship.dev/kinship/internal/apiserver/aggregator"
	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/base/stack"
)

// Server is one cluster's HTTPS server.
type Server struct {
	listener    net.Listener
	address     *net.TCPAddr
	credentials *credentials
	http        *http.Server
	cancel      context.CancelFunc

	// running counts the accept loop, the connections and the handlers.
	running sync.WaitGroup
	// closing keeps a handler from being added to running once Close has started to wait for it.
	closing sync.RWMutex
	closed  bool
}

// Listen binds the address. Connections are not answered until Serve is called.
func Listen(address string, identity Identity) (*Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err // The error already names the address and the cause.
	}
	bound := *listener.Addr().(*net.TCPAddr)
	hosts, err := hostsOf(address, bound.IP)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("find the addresses for the serving certificate: %w", err), listener.Close())
	}
	if bound.IP.IsUnspecified() {
		bound.IP = net.IPv4(127, 0, 0, 1)
	}
	creds, err := newCredentials(identity, bound.IP, hosts)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return &Server{listener: listener, address: &bound, credentials: creds}, nil
}

// Address returns where clients reach the server.
func (s *Server) Address() *net.TCPAddr { return s.address }

// Config returns a new configuration for a client that acts as the administrator.
func (s *Server) Config() *rest.Config {
	return &rest.Config{
		Host:            "https://" + s.address.String(),
		BearerToken:     s.credentials.token,
		TLSClientConfig: rest.TLSClientConfig{CAData: append([]byte(nil), s.credentials.caBundle...), ServerName: s.credentials.serverName},
		// A client's own rate limit would be the slowest part of a test.
		QPS: -1,
	}
}

// Backend holds everything that a server needs to answer requests.
type Backend struct {
	Registry *registry.Registry
	Store    Store
	// Aggregator serves the APIServices that name a Service.
	Aggregator  *aggregator.Aggregator
	Controllers Controllers
	// Awaited, if set, is told when a client that has deleted an object starts to wait for it to go.
	Awaited       func(schema.GroupResource, types.NamespacedName)
	Authenticator authenticator.Request
	// Authorizer is not asked about the group system:masters, which may do anything.
	Authorizer authorizer.Authorizer
	// Filters wrap the handling of each authorized request.
	Filters []func(http.Handler) http.Handler
	// Activity records each client's requests.
	Activity *activity.Tracker
	// Controls serves ControlsPrefix, to administrators alone.
	Controls http.Handler
	// Documents holds extra GET handlers, by path.
	Documents map[string]http.HandlerFunc
	// Processes is nil if Pods are simulated.
	Processes Processes
	Log       *slog.Logger
}

// Serve answers requests, in the background, until Close.
func (s *Server) Serve(backend Backend) {
	ctx, cancel := context.WithCancel(context.Background())
	handler, log := newHandler(backend, s.address.String()), backend.Log
	s.cancel = cancel
	s.http = &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			stack.Grow()
			if !s.join() {
				panic(http.ErrAbortHandler)
			}
			defer s.running.Done()
			handler.ServeHTTP(w, req)
		}),
		TLSConfig: &tls.Config{
			Certificates: []tls.Certificate{s.credentials.serving}, MinVersion: tls.VersionTLS12,
			// The authenticator checks the certificate, so that a bad one gets 401 and not a broken handshake.
			ClientAuth: tls.RequestClientCert,
		},
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ConnState:         s.countConnections,
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: readHeaderTimeout,
		ReadTimeout:       requestTimeout, // This limits reading the request, so it does not end watches.
		IdleTimeout:       idleTimeout,
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams: 1000, MaxReadFrameSize: http2BufferBytes, MaxReceiveBufferPerStream: http2BufferBytes,
		},
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	s.running.Go(func() {
		if err := s.http.ServeTLS(s.listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the API server has stopped", "error", err)
		}
	})
}

func (s *Server) join() bool {
	s.closing.RLock()
	defer s.closing.RUnlock()
	if !s.closed {
		s.running.Add(1)
	}
	return !s.closed
}

func (s *Server) countConnections(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.running.Add(1) // The accept loop calls this, and is itself counted.
	case http.StateClosed, http.StateHijacked:
		s.running.Done()
	}
}

// Close closes every connection, and returns once all handlers have returned.
func (s *Server) Close() error {
	s.closing.Lock()
	s.closed = true
	s.closing.Unlock()
	var err error
	if s.http != nil {
		s.cancel()
		err = s.http.Close()
		s.running.Wait()
	}
	// The HTTP server closes the listener only if it has started to serve on it.
	if closeErr := s.listener.Close(); !errors.Is(closeErr, net.ErrClosed) {
		err = errors.Join(err, closeErr)
	}
	if err != nil {
		return fmt.Errorf("close the API server: %w", err)
	}
	return nil
}
