package apiserver

import (
	"crypto/subtle"
	"errors"
	"net/http"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/filters"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"

	"kinship.dev/kinship/internal/registry"
)

var (
	administrator = &user.DefaultInfo{Name: "admin", Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated}}
	anonymous     = &user.DefaultInfo{Name: user.Anonymous, Groups: []string{user.AllUnauthenticated}}
)

// withAccess lets the holder of the token do anything, and others only ask for health and version.
func withAccess(next http.Handler, token string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		who := anonymous
		if header := req.Header.Get("Authorization"); header != "" {
			scheme, given, _ := strings.Cut(header, " ")
			if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1 {
				writeError(w, req, apierrors.NewUnauthorized("Unauthorized"))
				return
			}
			who = administrator
		}
		req = req.WithContext(request.WithUser(req.Context(), who))
		switch {
		case who == anonymous && !isPublic(req):
			forbid(w, req)
		case req.Header.Get(authenticationv1.ImpersonateUserHeader) != "":
			// Answering as the administrator would pass a test that Kubernetes might fail.
			writeError(w, req, apierrors.NewForbidden(schema.GroupResource{}, "",
				errors.New("kinship: impersonation is not supported, since RBAC is not enforced")))
		default:
			next.ServeHTTP(w, req)
		}
	})
}

func isPublic(req *http.Request) bool {
	path := req.URL.Path
	return req.Method == http.MethodGet && (path == "/version" || path == "/version/" || slices.Contains(healthPaths, path))
}

func forbid(w http.ResponseWriter, req *http.Request) {
	attributes, err := filters.GetAuthorizerAttributes(req.Context())
	if err != nil {
		writeError(w, req, err)
		return
	}
	responsewriters.Forbidden(attributes, w, req, "", registry.Serializer())
}
