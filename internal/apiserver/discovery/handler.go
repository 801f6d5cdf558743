// Package discovery tells clients which groups, versions and resources a cluster serves, in both the
// legacy and the aggregated format. The responses are built from the catalog alone.
package discovery

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/endpoints/discovery"
	"k8s.io/apiserver/pkg/endpoints/discovery/aggregated"
	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"

	"kinship.dev/kinship/internal/kube/catalog"
)

var codecs = sync.OnceValue(func() serializer.CodecFactory {
	scheme := runtime.NewScheme()
	utilruntime.Must(apidiscoveryv2.AddToScheme(scheme))
	scheme.AddUnversionedTypes(metav1.Unversioned,
		&metav1.Status{}, &metav1.APIVersions{}, &metav1.APIGroupList{}, &metav1.APIGroup{}, &metav1.APIResourceList{})
	return serializer.NewCodecFactory(scheme)
})

type handler struct {
	addresses discovery.Addresses
	kinds     func() *catalog.Catalog
	latest    atomic.Pointer[index]
}

// NewHandler serves /api, /api/v1, /apis, /apis/GROUP and /apis/GROUP/VERSION. It calls kinds on each request for the current
// catalog. Any other path gets Kubernetes' 404 for an unknown route. serverAddress is the host and port that /api reports.
func NewHandler(serverAddress string, kinds func() *catalog.Catalog) http.Handler {
	return &handler{addresses: discovery.DefaultAddresses{DefaultAddress: serverAddress}, kinds: kinds}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	segments := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	switch root, rest := segments[0], segments[1:]; root {
	case "api":
		h.serveCore(w, r, h.index(), rest)
	case "apis":
		serveGroups(w, r, h.index(), rest)
	default:
		http.NotFound(w, r)
	}
}

// index returns the index of the current catalog. It needs no lock: requests that race to build one each use their own.
func (h *handler) index() *index {
	kinds := h.kinds()
	latest := h.latest.Load()
	if latest == nil || latest.catalog != kinds {
		latest = newIndex(kinds)
		h.latest.Store(latest)
	}
	return latest
}

func (h *handler) serveCore(w http.ResponseWriter, r *http.Request, all *index, rest []string) {
	switch {
	case len(rest) > 0:
		serveVersion(w, r, all.byName[""], rest)
	case r.Method != http.MethodGet:
		refuse(w, r, http.StatusMethodNotAllowed)
	case wantsAggregated(r):
		all.aggregatedCore().serve(w, r)
	default:
		discovery.NewLegacyRootAPIHandler(h.addresses, codecs(), "/api").ServeHTTP(w, r)
	}
}

// serveGroups ignores the HTTP method, as Kubernetes does for /apis and /apis/GROUP.
func serveGroups(w http.ResponseWriter, r *http.Request, all *index, rest []string) {
	if len(rest) == 0 {
		if wantsAggregated(r) {
			all.aggregatedGroups().serve(w, r)
		} else {
			respond(w, r, all.legacyGroups())
		}
		return
	}
	switch g := all.byName[rest[0]]; {
	case g == nil || g.name == "":
		http.NotFound(w, r)
	case len(rest) == 1:
		respond(w, r, new(g.legacy()))
	default:
		serveVersion(w, r, g, rest[1:])
	}
}

func serveVersion(w http.ResponseWriter, r *http.Request, g *group, rest []string) {
	kinds := g.kinds[rest[0]]
	exists := kinds != nil && len(rest) == 1
	switch {
	case !exists && g.custom:
		http.NotFound(w, r)
	case !exists:
		refuse(w, r, http.StatusNotFound)
	case r.Method != http.MethodGet && !g.custom:
		refuse(w, r, http.StatusMethodNotAllowed)
	default:
		list := discovery.APIResourceListerFunc(func() []metav1.APIResource { return g.legacyResources(kinds) })
		discovery.NewAPIVersionHandler(codecs(), kinds[0].GroupVersion(), list).ServeHTTP(w, r)
	}
}

func wantsAggregated(r *http.Request) bool {
	mediaType, _ := negotiation.NegotiateMediaTypeOptions(
		r.Header.Get("Accept"), codecs().SupportedMediaTypes(), aggregated.DiscoveryEndpointRestrictions)
	return aggregated.IsAggregatedDiscoveryGVK(mediaType.Convert)
}

func respond(w http.ResponseWriter, r *http.Request, body runtime.Object) {
	responsewriters.WriteObjectNegotiated(
		codecs(), negotiation.DefaultEndpointRestrictions, schema.GroupVersion{}, w, r, http.StatusOK, body, false)
}

func refuse(w http.ResponseWriter, r *http.Request, code int) {
	err := apierrors.NewGenericServerResponse(code, "", schema.GroupResource{}, "", "", 0, false)
	responsewriters.ErrorNegotiated(err, codecs(), schema.GroupVersion{}, w, r)
}
