package openapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/munnerz/goautoneg"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/kube-openapi/pkg/handler3"

	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/kube/version"
)

const v3Root = "/openapi/v3"

type handler struct {
	release release.Release
	version string
	crds    func() []*apiextensionsv1.CustomResourceDefinition
	custom  customCache
}

// NewHandler serves /openapi/v2, the index /openapi/v3 and the documents below it. crds returns the
// established CRDs, and must return a new pointer for a CRD that has changed.
func NewHandler(rel release.Release, crds func() []*apiextensionsv1.CustomResourceDefinition) http.Handler {
	return &handler{release: rel, version: version.Kubernetes(rel).GitVersion, crds: crds}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	custom, err := h.custom.versions(h.crds())
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	switch path, belowV3 := strings.CutPrefix(r.URL.Path, v3Root+"/"); {
	case r.URL.Path == "/openapi/v2":
		serveDocument(w, r, h.v2Document(custom))
	case r.URL.Path == v3Root:
		serveIndex(w, r, h.v3Documents(custom))
	case belowV3:
		serveGroupVersion(w, r, path, h.v3Documents(custom))
	default:
		http.NotFound(w, r)
	}
}

func (h *handler) v2Document(custom []customVersion) document {
	fragments := []*fragment{builtinOf(h.release).v2}
	for _, version := range custom {
		fragments = append(fragments, version.v2)
	}
	return document{dialect: v2{}, version: h.version, fragments: fragments}
}

// v3Documents returns each group and version's document, still unbuilt, under its groupVersionPath.
func (h *handler) v3Documents(custom []customVersion) map[string]document {
	documents := map[string]document{}
	for path, f := range builtinOf(h.release).v3 {
		documents[path] = document{dialect: v3{}, version: h.version, fragments: []*fragment{f}}
	}
	for _, version := range custom {
		d, known := documents[version.path]
		if !known {
			d = document{dialect: v3{}, version: h.version, fragments: []*fragment{builtinOf(h.release).v3Common}}
		}
		d.fragments = append(d.fragments, version.v3)
		documents[version.path] = d
	}
	return documents
}

func hashedURL(path string, d document) string { return v3Root + "/" + path + "?hash=" + d.hash() }

func serveIndex(w http.ResponseWriter, r *http.Request, documents map[string]document) {
	index := handler3.OpenAPIV3Discovery{Paths: map[string]handler3.OpenAPIV3DiscoveryGroupVersion{}}
	for path, d := range documents {
		index.Paths[path] = handler3.OpenAPIV3DiscoveryGroupVersion{ServerRelativeURL: hashedURL(path, d)}
	}
	body, err := json.Marshal(index)
	respond(w, r, runtime.ContentTypeJSON, digestOf(body), body, err)
}

func serveGroupVersion(w http.ResponseWriter, r *http.Request, path string, documents map[string]document) {
	d, known := documents[path]
	if !known {
		http.NotFound(w, r)
		return
	}
	if hash := r.URL.Query().Get("hash"); hash == d.hash() {
		w.Header().Set("Cache-Control", "public, immutable")
		// kubectl's cache does not know "immutable".
		w.Header().Set("Expires", time.Now().AddDate(1, 0, 0).UTC().Format(http.TimeFormat))
	} else if hash != "" {
		http.Redirect(w, r, hashedURL(path, d), http.StatusMovedPermanently)
		return
	}
	serveDocument(w, r, d)
}

func serveDocument(w http.ResponseWriter, r *http.Request, d document) {
	protobuf := "application/com.github.proto-openapi.spec." + d.dialect.name() + ".v1.0+protobuf"
	// client-go asks for this name, which is not a valid media type for a response.
	protobufAlias := strings.Replace(protobuf, ".v1.0", "@v1.0", 1)
	accept := cmp.Or(r.Header.Get("Accept"), "*/*")
	w.Header().Set("Vary", "Accept")
	switch goautoneg.Negotiate(accept, []string{runtime.ContentTypeJSON, protobuf, protobufAlias}) {
	case runtime.ContentTypeJSON:
		body, err := d.json()
		respond(w, r, runtime.ContentTypeJSON, d.hash(), body, err)
	case protobuf, protobufAlias:
		body, err := d.protobuf()
		respond(w, r, protobuf, d.hash(), body, err)
	default:
		fail(w, "only these media types are served: "+runtime.ContentTypeJSON+", "+protobuf, http.StatusNotAcceptable)
	}
}

func respond(w http.ResponseWriter, r *http.Request, contentType, etag string, body []byte, err error) {
	if err != nil {
		fail(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Etag", strconv.Quote(etag))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
}

// fail removes the caching headers of a hashed URL, so that no client caches the error.
func fail(w http.ResponseWriter, message string, code int) {
	w.Header().Del("Cache-Control")
	w.Header().Del("Expires")
	http.Error(w, message, code)
}
