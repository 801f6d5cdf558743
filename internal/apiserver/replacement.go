package apiserver

import (
	"context"
	"net/http"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/endpoints/request"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

const (
	// replacementTimeout limits the wait for the controllers, which may be busy with unrelated work.
	replacementTimeout = 500 * time.Millisecond
	removalPoll        = 2 * time.Millisecond
)

// Controllers is what the API server needs to know of the controllers in its own process.
type Controllers struct {
	// Runs reports whether the named controller runs in this process now.
	Runs func(name string) bool
	// Settle waits for them.
	Settle func(context.Context) error
}

// A replaceable is a kind whose objects a controller recreates under the same name. Such an object is named after its
// owner, followed by a dash and a suffix.
type replaceable struct {
	kind, owner *catalog.Kind
	controller  string
}

func replaceableOf(info *request.RequestInfo) (replaceable, bool) {
	switch {
	case info.APIGroup == "" && info.Resource == "pods":
		return replaceable{catalog.For[*corev1.Pod](), catalog.For[*appsv1.StatefulSet](), "statefulset"}, true
	case info.APIGroup == appsv1.GroupName && info.Resource == "replicasets":
		return replaceable{catalog.For[*appsv1.ReplicaSet](), catalog.For[*appsv1.Deployment](), "deployment"}, true
	}
	return replaceable{}, false
}

// awaitReplacements delays the response to a DELETE if a controller may recreate the object under the same name. If that
// controller runs in this process, it waits for the controllers to settle. Otherwise it waits for the object to be removed.
// Only kubectl gets that second wait, because in a cluster with no controllers it can run to the timeout on every delete.
//
// After the response, `kubectl delete` gets the object. If it is still the old one, kubectl lists and watches it by name
// alone. If it is removed between the get and the list, kubectl before 1.36 takes the replacement for it, and waits forever.
// Kubernetes is too slow for that to be likely, but Kinship removes an object in about that much time.
func awaitReplacements(next http.Handler, cluster client.Client, controllers Controllers) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		next.ServeHTTP(w, req) // The response is not complete until this function returns.
		info, _ := request.RequestInfoFrom(req.Context())
		dash := strings.LastIndexByte(info.Name, '-')
		if info.Verb != "delete" || dash < 1 {
			return
		}
		deleted, found := replaceableOf(info)
		if !found {
			return
		}
		ctx, cancel := context.WithTimeout(req.Context(), replacementTimeout)
		defer cancel()
		if _, err := cluster.Get(ctx, deleted.owner, info.Namespace, info.Name[:dash]); err != nil {
			return
		}
		// The delete has succeeded, however the wait ends.
		if controllers.Runs(deleted.controller) {
			_ = controllers.Settle(ctx)
			return
		}
		if !strings.HasPrefix(req.UserAgent(), "kubectl") {
			return
		}
		_ = wait.PollUntilContextCancel(ctx, removalPoll, true, func(ctx context.Context) (bool, error) {
			obj, err := cluster.Get(ctx, deleted.kind, info.Namespace, info.Name)
			return err == nil && obj.GetDeletionTimestamp() == nil, err // NotFound ends the wait too.
		})
	})
}
