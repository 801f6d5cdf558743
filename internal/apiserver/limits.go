package apiserver

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/filters"
	"k8s.io/apiserver/pkg/endpoints/request"

	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/kube/catalog"
)

// These limits are the defaults of k8s.io/apiserver. The limits on bodies and objects are in package registry.
const (
	maxPatchCopyBytes = 3 << 20
	maxHeaderBytes    = 1 << 20
	http2BufferBytes  = 256 << 10

	readHeaderTimeout = 32 * time.Second
	requestTimeout    = time.Minute
	idleTimeout       = 90 * time.Second

	maxReadsInFlight  = 400
	maxWritesInFlight = 200
	maxQueueWait      = requestTimeout / 4
)

// errorGrace is how long a request that has timed out may take to send its error.
const errorGrace = 5 * time.Second

// The JSON patch library has only this process-wide setting, which also covers the patches of mutating webhooks and
// policies. The library reads it without a lock, so init is the only safe place to set it.
func init() { jsonpatch.AccumulatedCopySizeLimit = maxPatchCopyBytes }

func isLongRunning(_ *http.Request, info *request.RequestInfo) bool {
	// As in Kubernetes, these subresources are long-running in an aggregated API too.
	streams := info.Verb == "watch" || info.Verb == "proxy" || hasStream(catalog.For[*corev1.Pod](), info.Subresource)
	return info.Path == LoadPath || strings.HasPrefix(info.Path, ControlsPrefix) || info.IsResourceRequest && streams
}

// withTimeout cancels a request's context after requestTimeout, or after its ?timeout= if that is shorter. After the grace
// period it also disconnects a client that is not reading the response. Unlike the library's timeout filter, it needs no
// extra goroutine.
func withTimeout(next http.Handler, grace time.Duration) http.Handler {
	cutOff := http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if deadline, ok := req.Context().Deadline(); ok {
			timer, done := cutOffAfter(w, time.Until(deadline)+grace)
			defer func() {
				if !timer.Stop() {
					<-done
				}
			}()
		}
		next.ServeHTTP(w, req)
	})
	return filters.WithRequestDeadline(cutOff, nil, nil, isLongRunning, registry.Serializer(), requestTimeout)
}

// withInFlightLimit bounds the reads and the writes that run at once. As under API Priority and Fairness,
// system:masters is exempt, and other users' requests queue for a while before they get 429.
func withInFlightLimit(next http.Handler, maxReads, maxWrites int, maxWait time.Duration) http.Handler {
	reads, writes := make(chan struct{}, maxReads), make(chan struct{}, maxWrites)
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		info, _ := request.RequestInfoFrom(req.Context())
		who, _ := request.UserFrom(req.Context())
		if !info.IsResourceRequest || isLongRunning(req, info) || slices.Contains(who.GetGroups(), user.SystemPrivilegedGroup) {
			next.ServeHTTP(w, req)
			return
		}
		seats := writes
		if info.Verb == "get" || info.Verb == "list" {
			seats = reads
		}
		if !takeSeat(req.Context(), seats, maxWait) {
			WriteError(w, req, apierrors.NewTooManyRequests("Too many requests, please try again later.", 1))
			return
		}
		defer func() { <-seats }()
		next.ServeHTTP(w, req)
	})
}

func takeSeat(ctx context.Context, seats chan<- struct{}, maxWait time.Duration) bool {
	select {
	case seats <- struct{}{}:
		return true
	default:
	}
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	select {
	case seats <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}
