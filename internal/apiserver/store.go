package apiserver

import (
	"context"
	"net/http"
	"slices"
	"time"

	"k8s.io/apiserver/pkg/server/healthz"
)

// Store holds the server's checks on etcd. Both are nil for a cluster in memory.
type Store struct {
	// Ready returns an error while etcd is unavailable.
	Ready func(context.Context) error
	// CatchUp waits until the watch cache has every write that any replica has acknowledged. It is nil if etcd is not shared.
	CatchUp func(context.Context) error
}

// readyTimeout is kube-apiserver's timeout for its etcd check.
const readyTimeout = 2 * time.Second

// caughtUp runs CatchUp before each request. It must come before authentication, since tokens, roles and CRDs are stored
// too.
func (s Store) caughtUp(next http.Handler) http.Handler {
	if s.CatchUp == nil {
		return next
	}
	public := PublicPaths()
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if !slices.Contains(public, req.URL.Path) {
			if err := s.CatchUp(req.Context()); err != nil {
				WriteError(w, req, err)
				return
			}
		}
		next.ServeHTTP(w, req)
	})
}

// checks returns the health checks for a path. /livez does not check etcd, since restarting the server would not fix etcd.
func (s Store) checks(path string) []healthz.HealthChecker {
	if path == "/livez" {
		return []healthz.HealthChecker{healthz.PingHealthz}
	}
	return []healthz.HealthChecker{healthz.PingHealthz, healthz.NamedCheck("etcd", func(req *http.Request) error {
		if s.Ready == nil { // The store in memory stands for etcd, and is always available.
			return nil
		}
		ctx, cancel := context.WithTimeout(req.Context(), readyTimeout)
		defer cancel()
		return s.Ready(ctx)
	})}
}
