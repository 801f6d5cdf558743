// Package web serves the web UI. The browser lays out and draws the graphs that package view computes.
// The UI's source is in page/, and page/build builds dist/ from it.
package web

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"time"
)

//go:embed dist
var built embed.FS

// Server serves the web UI on a loopback address.
type Server struct {
	http     http.Server
	listener net.Listener
	token    string
}

// Listen binds the address, so that a bad one is refused before any work is done.
func Listen(address string) (*Server, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("the web UI's address: %w", err)
	}
	if !IsLoopback(host) {
		return nil, fmt.Errorf("the web UI is served only on loopback, such as 127.0.0.1, and not on %q: "+
			"reach it from elsewhere through an SSH tunnel", address)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("serve the web UI: %w", err)
	}
	return &Server{listener: listener, token: rand.Text()}, nil
}

// URL returns the address to open, with the token and any parameters of the view.
func (s *Server) URL(view url.Values) string {
	address := "http://" + s.listener.Addr().String() + "/?token=" + s.token
	if len(view) > 0 {
		address += "&" + view.Encode()
	}
	return address
}

// Close frees the address of a server that has not served.
func (s *Server) Close() { _ = s.listener.Close() } // It fails only if Serve has closed it.

// Show serves the web UI for one cluster or dump until ctx ends.
func (s *Server) Show(ctx context.Context, source *Source) error {
	return s.serve(ctx, viewRoutes(func(*http.Request) (*Source, error) { return source, nil }))
}

// Teach serves the web UI with lessons until ctx ends.
func (s *Server) Teach(ctx context.Context, school *School) error {
	routes := viewRoutes(school.sourceFor)
	school.addRoutes(routes)
	return s.serve(ctx, routes)
}

func (s *Server) serve(ctx context.Context, data http.Handler) error {
	assets, err := fs.Sub(built, "dist")
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.Handle("/api/", requireToken(s.token, data))
	routes.Handle("/", onlyReads(http.FileServerFS(assets)))
	s.http.Handler, s.http.ReadHeaderTimeout = guard(routes), 10*time.Second
	s.http.BaseContext = func(net.Listener) context.Context { return ctx }
	defer context.AfterFunc(ctx, func() { _ = s.http.Close() })() // Serve reports how it ended.
	if err := s.http.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
