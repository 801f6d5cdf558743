package apiserver

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/filters"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/server/healthz"

	"kinship.dev/kinship/internal/apiserver/discovery"
	"kinship.dev/kinship/internal/apiserver/openapi"
	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/version"
)

func newHandler(backend Backend, address string) http.Handler {
	reg, counts := backend.Registry, &requestCounts{}
	counted := counts.around(resourceHandler{reg, backend.Processes, backend.Authorizer})
	resources := awaitReplacements(reportAwaits(counted, backend.Awaited), reg.As(client.APIServer()), backend.Controllers)
	others := sync.OnceValue(func() http.Handler { return otherRoutes(backend, address, counts) })
	var handler http.Handler = http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		info, _ := request.RequestInfoFrom(req.Context())
		switch proxy := backend.Aggregator.Proxy(req.URL.Path); {
		case proxy != nil && info.Verb == "watch":
			cutWhenStalled(proxy, stallLimit).ServeHTTP(w, req)
		case proxy != nil:
			proxy.ServeHTTP(w, req)
		case info.IsResourceRequest:
			resources.ServeHTTP(w, req)
		default:
			others().ServeHTTP(w, req)
		}
	})
	for _, filter := range backend.Filters {
		handler = filter(handler)
	}
	handler = withInFlightLimit(handler, maxReadsInFlight, maxWritesInFlight, maxQueueWait)
	handler = backend.Store.caughtUp(withAccess(handler, backend))
	handler = filters.WithWarningRecorder(handler)
	handler = withTimeout(handler, errorGrace)
	handler = filters.WithCacheControl(handler)
	handler = filters.WithRequestInfo(handler, &request.RequestInfoFactory{
		APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api"),
	})
	handler = filters.WithRequestReceivedTimestamp(handler)
	handler = filters.WithAuditInit(handler) // The patch handler panics without an audit context.
	return withRecovery(handler, backend.Log)
}

func otherRoutes(backend Backend, address string, counts *requestCounts) http.Handler {
	reg, mux := backend.Registry, http.NewServeMux()
	groups := discovery.NewHandler(address, reg.Kinds)
	groups = discovery.WithRemotes(groups, reg.Kinds, backend.Aggregator.Remotes)
	for _, pattern := range []string{"/api", "/api/", "/apis", "/apis/"} {
		mux.Handle(pattern, groups)
	}
	mux.Handle("/openapi/", backend.Aggregator.WithOpenAPI(openapi.NewHandler(reg.Release(), reg.CRDs)))
	mux.Handle("GET /version", asJSON(version.Kubernetes(reg.Release())))
	mux.Handle("GET /version/{$}", asJSON(version.Kubernetes(reg.Release())))
	metrics := sync.OnceValue(func() http.Handler { return metricsHandler(reg, counts) })
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, req *http.Request) { metrics().ServeHTTP(w, req) })
	mux.Handle("POST "+LoadPath, forAdministrators("images", "load images", loadHandler(backend.Processes)))
	mux.Handle(ControlsPrefix, forAdministrators("controls", "control the cluster", backend.Controls))
	for _, path := range healthPaths {
		healthz.InstallPathHandler(mux, path, backend.Store.checks(path)...)
	}
	paths := []string{"/api", "/api/v1", "/apis", "/healthz", "/livez", "/metrics", "/openapi/v2", "/openapi/v3", "/readyz", "/version"}
	for path, document := range backend.Documents {
		mux.Handle("GET "+path, document)
		mux.Handle("GET "+path+"/{$}", document)
		paths = append(paths, path)
	}
	slices.Sort(paths)
	mux.Handle("GET /{$}", asJSON(metav1.RootPaths{Paths: paths}))
	return mux
}

var healthPaths = []string{"/healthz", "/livez", "/readyz"}

func asJSON(value any) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		_ = encoder.Encode(value) // This fails only if the client has disconnected.
	})
}

// WriteError answers with the error as a Status.
func WriteError(w http.ResponseWriter, req *http.Request, err error) {
	responsewriters.ErrorNegotiated(err, registry.Serializer(), schema.GroupVersion{Version: "v1"}, w, req)
}

func withRecovery(next http.Handler, log *slog.Logger) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		defer func() {
			switch cause := recover(); cause {
			case nil:
			case http.ErrAbortHandler:
				panic(cause)
			default:
				log.Error("a request panicked", "method", req.Method, "path", req.URL.Path, "panic", cause, "stack", string(debug.Stack()))
				firstLine, _, _ := strings.Cut(fmt.Sprint(cause), "\n")
				WriteError(w, req, apierrors.NewInternalError(fmt.Errorf("kinship: %s", firstLine)))
			}
		}()
		next.ServeHTTP(w, req)
	})
}
