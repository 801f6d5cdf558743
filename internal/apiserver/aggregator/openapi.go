package aggregator

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/util/responsewriter"
	"k8s.io/kube-openapi/pkg/handler3"

	"kinship.dev/kinship/internal/apiserver/webhook"
)

const openAPIRoot = "/openapi/v3"

// WithOpenAPI adds the aggregated APIs' documents to those that local serves under /openapi/v3.
func (a *Aggregator) WithOpenAPI(local http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		path, isV3 := strings.CutPrefix(req.URL.Path, openAPIRoot)
		switch target := a.at(path); {
		case isV3 && target != nil && path == pathOf(target.gv):
			target.serveOpenAPI(w, req)
		case isV3 && path == "" && len(a.all()) > 0:
			a.serveOpenAPIIndex(w, req, local)
		default:
			local.ServeHTTP(w, req)
		}
	})
}

// serveOpenAPI drops the hash from the request, since the backend would answer an old one with a redirect.
func (t *api) serveOpenAPI(w http.ResponseWriter, req *http.Request) {
	req = req.Clone(req.Context())
	req.URL.RawQuery = ""
	t.ServeHTTP(w, req)
}

func (a *Aggregator) serveOpenAPIIndex(w http.ResponseWriter, req *http.Request, local http.Handler) {
	// Without its headers, the request cannot be answered with "not modified".
	plain, own := req.Clone(req.Context()), responsewriter.NewInMemoryResponseWriter()
	plain.Header = http.Header{}
	local.ServeHTTP(own, plain)
	var index handler3.OpenAPIV3Discovery
	if err := json.Unmarshal(own.Data(), &index); err != nil {
		local.ServeHTTP(w, req) // It has failed, and will say why.
		return
	}
	for gv, target := range a.all() {
		key := strings.TrimPrefix(pathOf(gv), "/")
		if entry, listed := target.openAPIIndex(req.Context()).Paths[key]; listed {
			_, query, _ := strings.Cut(entry.ServerRelativeURL, "?")
			entry.ServerRelativeURL = openAPIRoot + "/" + key + "?" + query
			index.Paths[key] = entry
		}
	}
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	_ = json.NewEncoder(w).Encode(index) // This fails only if the client has disconnected.
}

// openAPIIndex returns the backend's index, which is empty if it serves none.
func (t *api) openAPIIndex(ctx context.Context) (none handler3.OpenAPIV3Discovery) {
	endpoint, err := t.resolve()
	if err != nil || !t.available || webhook.IsAssumed(endpoint) {
		return none
	}
	var index handler3.OpenAPIV3Discovery
	response, err := t.get(ctx, endpoint, openAPIRoot, runtime.ContentTypeJSON)
	if err != nil || response.code != http.StatusOK || json.Unmarshal(response.body, &index) != nil {
		return none
	}
	return index
}
