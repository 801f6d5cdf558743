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

// namesakeWait bounds the wait in a cluster that is busy with other things.
const namesakeWait = 500 * time.Millisecond

// replacerOf returns the kind that replaces a deleted object with a namesake, or nil. The object's name
// is its replacer's, a dash and a suffix.
func replacerOf(info *request.RequestInfo) *catalog.Kind {
	switch {
	case info.APIGroup == "" && info.Resource == "pods":
		return catalog.For[*appsv1.StatefulSet]()
	case info.APIGroup == appsv1.GroupName && info.Resource == "replicasets":
		return catalog.For[*appsv1.Deployment]()
	}
	return nil
}

// awaitNamesakes holds the answer to the deletion of an object that a namesake may replace, until the
// controllers have settled. `kubectl delete` then reads the object, and if that is still the old one,
// lists and watches it by name alone: were it replaced between the read and the list, kubectl would wait
// for ever. Kubernetes takes too long for that to be likely, but Kinship takes just about that long.
func awaitNamesakes(next http.Handler, cluster client.Client, settle func(context.Context) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		next.ServeHTTP(w, req) // The answer is not complete until this function returns.
		info, _ := request.RequestInfoFrom(req.Context())
		dash := strings.LastIndexByte(info.Name, '-')
		if info.Verb != "delete" || dash < 1 || replacerOf(info) == nil {
			return
		}
		ctx, cancel := context.WithTimeout(req.Context(), namesakeWait)
		defer cancel()
		if _, err := cluster.Get(ctx, replacerOf(info), info.Namespace, info.Name[:dash]); err == nil {
			_ = settle(ctx) // The answer stands either way.
		}
	})
}
