package apiserver

import (
	"errors"
	"net/http"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/filters"
	"k8s.io/apiserver/pkg/endpoints/filters/impersonation"
	"k8s.io/apiserver/pkg/endpoints/request"

	"kinship.dev/kinship/internal/apiserver/activity"
	"kinship.dev/kinship/internal/apiserver/registry"
)

// PublicPaths returns the health and version paths, which reveal nothing about a cluster's objects.
func PublicPaths() []string { return append([]string{"/version", "/version/"}, healthPaths...) }

// withAccess authenticates, impersonates and authorizes, in that order.
func withAccess(next http.Handler, backend Backend) http.Handler {
	next = activity.Authorized(next)
	checked := sync.OnceValue(func() http.Handler {
		return filters.WithAuthorization(next, backend.Authorizer, registry.Serializer())
	})
	authorize := http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if who, _ := request.UserFrom(req.Context()); slices.Contains(who.GetGroups(), user.SystemPrivilegedGroup) {
			next.ServeHTTP(w, req)
		} else {
			checked().ServeHTTP(w, req)
		}
	})
	tracked := backend.Activity.Around(authorize)
	return withAuthentication(impersonation.WithImpersonation(tracked, backend.Authorizer, registry.Serializer()), backend)
}

// ControlsPrefix starts the paths of the test controls.
const ControlsPrefix = "/kinship/v1/"

// forAdministrators refuses everyone outside system:masters, whatever their roles.
func forAdministrators(resource, action string, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		if who, _ := request.UserFrom(req.Context()); !slices.Contains(who.GetGroups(), user.SystemPrivilegedGroup) {
			cause := errors.New("only members of " + user.SystemPrivilegedGroup + " may " + action)
			WriteError(w, req, apierrors.NewForbidden(schema.GroupResource{Resource: resource}, "", cause))
			return
		}
		next.ServeHTTP(w, req)
	}
}

// withAuthentication replaces the library's filter, which logs each failure to the process-wide klog.
func withAuthentication(next http.Handler, backend Backend) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		response, ok, err := backend.Authenticator.AuthenticateRequest(req)
		if req.ProtoMajor == 2 && (!ok || response.User.GetName() == user.Anonymous) {
			// Like Kubernetes, allow an unauthenticated client one request per connection, to stop HTTP/2 stream floods.
			w.Header().Set("Connection", "close")
		}
		if !ok {
			backend.Log.Info("a request was not authenticated", "method", req.Method, "path", req.URL.Path, "error", err)
			WriteError(w, req, apierrors.NewUnauthorized("Unauthorized"))
			return
		}
		next.ServeHTTP(w, req.WithContext(request.WithUser(req.Context(), response.User)))
	})
}
