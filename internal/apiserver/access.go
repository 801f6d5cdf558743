package apiserver

import (
	"net/http"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/filters"
	"k8s.io/apiserver/pkg/endpoints/filters/impersonation"
	"k8s.io/apiserver/pkg/endpoints/request"

	"kinship.dev/kinship/internal/apiserver/registry"
)

// PublicPaths returns the routes of health and version, which tell nothing of a cluster's objects.
func PublicPaths() []string { return append([]string{"/version", "/version/"}, healthPaths...) }

// withAccess authenticates, impersonates and authorizes, in that order.
func withAccess(next http.Handler, backend Backend) http.Handler {
	checked := sync.OnceValue(func() http.Handler { return filters.WithAuthorization(next, backend.Authorizer, registry.Serializer()) })
	authorize := http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if who, _ := request.UserFrom(req.Context()); slices.Contains(who.GetGroups(), user.SystemPrivilegedGroup) {
			next.ServeHTTP(w, req)
		} else {
			checked().ServeHTTP(w, req)
		}
	})
	return withAuthentication(impersonation.WithImpersonation(authorize, backend.Authorizer, registry.Serializer()), backend)
}

// withAuthentication stands in for the library's filter, which logs each refusal to the process's klog.
func withAuthentication(next http.Handler, backend Backend) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		response, ok, err := backend.Authenticator.AuthenticateRequest(req)
		if req.ProtoMajor == 2 && (!ok || response.User.GetName() == user.Anonymous) {
			// Like Kubernetes, give a client with no credentials one request for each connection, against floods of HTTP/2 streams.
			w.Header().Set("Connection", "close")
		}
		if !ok {
			backend.Log.Info("a request was not authenticated", "method", req.Method, "path", req.URL.Path, "error", err)
			writeError(w, req, apierrors.NewUnauthorized("Unauthorized"))
			return
		}
		next.ServeHTTP(w, req.WithContext(request.WithUser(req.Context(), response.User)))
	})
}
