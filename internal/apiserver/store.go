package apiserver

import (
	"context"
	"net/http"
	"slices"
	"time"

	"k8s.io/apiserver/pkg/server/healthz"
)

// Store is what a server asks of the etcd behind its registry. A cluster in memory sets neither.
type Store struct {
	// Ready fails while etcd cannot be used.
	Ready func(context.Context) error
	// CatchUp, set if there are other replicas, returns once the registry shows all that they have answered.
	CatchUp func(context.Context) error
}

// readyTimeout is kube-apiserver's.
const readyTimeout = 2 * time.Second

// caughtUp comes before authentication, since tokens, roles and kinds are stored objects too.
func (s Store) caughtUp(next http.Handler) http.Handler {
	if s.CatchUp == nil {
		return next
	}
	public := PublicPaths()
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if !slices.Contains(public, req.URL.Path) {
			if err := s.CatchUp(req.Context()); err != nil {
				writeError(w, req, err)
				return
			}
		}
		next.ServeHTTP(w, req)
	})
}

// checks returns those of a health route. /livez leaves etcd out: to restart the server would not bring that back.
func (s Store) checks(path string) []healthz.HealthChecker {
	if s.Ready == nil || path == "/livez" {
		return []healthz.HealthChecker{healthz.PingHealthz}
	}
	return []healthz.HealthChecker{healthz.PingHealthz, healthz.NamedCheck("etcd", func(req *http.Request) error {
		ctx, cancel := context.WithTimeout(req.Context(), readyTimeout)
		defer cancel()
		return s.Ready(ctx)
	})}
}
