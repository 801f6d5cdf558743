package authn

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/go-jose/go-jose/v4"
	"k8s.io/apimachinery/pkg/util/sets"
)

const keysPath = "/openid/v1/jwks"

// providerMetadata is the part of OpenID provider metadata that is needed to verify tokens.
type providerMetadata struct {
	Issuer        string   `json:"issuer"`
	KeysURL       string   `json:"jwks_uri"`
	ResponseTypes []string `json:"response_types_supported"`
	SubjectTypes  []string `json:"subject_types_supported"`
	Algorithms    []string `json:"id_token_signing_alg_values_supported"`
}

// OpenID returns the handlers, by path, of the OpenID discovery document and the JWKS. server is the API server's URL.
// As in Kubernetes, they are served only if the issuer is an HTTPS URL.
func (t *Tokens) OpenID(server string) map[string]http.HandlerFunc {
	issuer := t.config.Issuers[0]
	if !strings.HasPrefix(issuer, "https://") {
		return nil
	}
	return map[string]http.HandlerFunc{
		keysPath: t.document("application/jwk-set+json", func(keys []jose.JSONWebKey) any { return jose.JSONWebKeySet{Keys: keys} }),
		"/.well-known/openid-configuration": t.document("application/json", func(keys []jose.JSONWebKey) any {
			used := sets.New[string]()
			for _, key := range keys {
				used.Insert(key.Algorithm)
			}
			return providerMetadata{issuer, server + keysPath, []string{"id_token"}, []string{"public"}, sets.List(used)}
		}),
	}
}

func (t *Tokens) document(contentType string, build func([]jose.JSONWebKey) any) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		keys, err := t.keys()
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Cache-Control", "public, max-age=3600")
		_ = json.NewEncoder(w).Encode(build(keys.public)) // This fails only if the client has disconnected.
	}
}
