package apiserver

import (
	"context"
	"net/http"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apiserver/pkg/endpoints/request"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

// replacementTimeout limits the wait for the controllers, which may be busy with unrelated work.
const replacementTimeout = 500 * time.Millisecond

// replacerOf returns the kind whose controller recreates the requested resource under the same name, or nil. Such an object
// is named after its owner, followed by a dash and a suffix.
func replacerOf(info *request.RequestInfo) *catalog.Kind {
	switch {
	case info.APIGroup == "" && info.Resource == "pods":
		return catalog.For[*appsv1.StatefulSet]()
	case info.APIGroup == appsv1.GroupName && info.Resource == "replicasets":
		return catalog.For[*appsv1.Deployment]()
	}
	return nil
}

// awaitReplacements delays the response to a DELETE until the controllers have settled, if a controller may recreate the
// object under the same name.
//
// After the response, `kubectl delete` gets the object. If it is still the old one, kubectl lists and watches it by name
// alone. If it is replaced between the get and the list, kubectl waits forever. Kubernetes is too slow for that to be
// likely, but Kinship replaces an object in about that much time.
func awaitReplacements(next http.Handler, cluster client.Client, settle func(context.Context) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		next.ServeHTTP(w, req) // The response is not complete until this function returns.
		info, _ := request.RequestInfoFrom(req.Context())
		dash := strings.LastIndexByte(info.Name, '-')
		if info.Verb != "delete" || dash < 1 || replacerOf(info) == nil {
			return
		}
		ctx, cancel := context.WithTimeout(req.Context(), replacementTimeout)
		defer cancel()
		if _, err := cluster.Get(ctx, replacerOf(info), info.Namespace, info.Name[:dash]); err == nil {
			_ = settle(ctx) // The delete has succeeded either way.
		}
	})
}
