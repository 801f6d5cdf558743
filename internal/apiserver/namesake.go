package apiserver

import (
	"context"
	"net/http"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apiserver/pkg/endpoints/request"

	"kinship.dev/kinship/internal/client"
)

// namesakeWait bounds the wait in a cluster that is busy with other things.
const namesakeWait = 500 * time.Millisecond

// awaitNamesakes holds the answer to the deletion of a StatefulSet's Pod until the controllers have
// settled. `kubectl delete` then reads the Pod, and if that is still the old one, lists and watches it
// by name alone: were it replaced between the read and the list, kubectl would wait for ever. A real
// Pod takes too long to stop for that to be likely, but a simulated one takes just about that long.
func awaitNamesakes(next http.Handler, cluster client.Client, settle func(context.Context) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		next.ServeHTTP(w, req) // The answer is not complete until this function returns.
		info, _ := request.RequestInfoFrom(req.Context())
		dash := strings.LastIndexByte(info.Name, '-')
		if info.Verb != "delete" || info.APIGroup != "" || info.Resource != "pods" || dash < 1 {
			return
		}
		ctx, cancel := context.WithTimeout(req.Context(), namesakeWait)
		defer cancel()
		if _, err := client.Get[*appsv1.StatefulSet](ctx, cluster, info.Namespace, info.Name[:dash]); err == nil {
			_ = settle(ctx) // The answer stands either way.
		}
	})
}
