package live

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// reply is a body, or a status code if that is not zero.
type reply struct {
	code int
	body string
}

var (
	forbidden = reply{code: http.StatusForbidden}
	broken    = reply{code: http.StatusInternalServerError}
)

// script maps a path and query to its replies in turn. The last is repeated.
type script map[string][]reply

func resources(groupVersion string, kinds ...string) reply {
	list := metav1.APIResourceList{GroupVersion: groupVersion}
	for _, kind := range kinds {
		list.APIResources = append(list.APIResources, metav1.APIResource{
			Name: strings.ToLower(kind) + "s", Kind: kind, Namespaced: kind != "Namespace", Verbs: []string{"get", "list", "delete"},
		})
	}
	body, _ := json.Marshal(list)
	return reply{body: string(body)}
}

func page(next string, items ...string) reply {
	return reply{body: fmt.Sprintf(`{"metadata": {"continue": %q}, "items": [%s]}`, next, strings.Join(items, ","))}
}

// object is in the namespace shop. Its owners are written "Kind name", and UIDs are names.
func object(name string, owners ...string) string {
	for i, owner := range owners {
		kind, name, _ := strings.Cut(owner, " ")
		apiVersion := "v1"
		if kind == "Widget" {
			apiVersion = "example.com/v1"
		}
		owners[i] = fmt.Sprintf(`{"apiVersion": %q, "kind": %q, "name": %q, "uid": %[3]q}`, apiVersion, kind, name)
	}
	references := strings.Join(owners, ",")
	return fmt.Sprintf(`{"metadata": {"name": %q, "uid": %[1]q, "namespace": "shop", "ownerReferences": [%s]}}`, name, references)
}

const (
	configMaps = "/api/v1/configmaps?limit=500"
	secrets    = "/api/v1/secrets?limit=500"
	namespaces = "/api/v1/namespaces?limit=500"
)

// mock is a server with Namespaces, ConfigMaps, Secrets and Widgets, and none of any by default.
type mock struct {
	mu      sync.Mutex
	replies script
	// accepted holds each request's Accept header.
	accepted map[string]string
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	query := r.URL.Query()
	query.Del("timeout")
	key := strings.TrimSuffix(r.URL.Path+"?"+query.Encode(), "?")
	m.accepted[key] = r.Header.Get("Accept")
	next := reply{code: http.StatusNotFound}
	switch replies := m.replies[key]; {
	case r.Method != http.MethodGet:
		panic("a request that is not a GET")
	case len(replies) > 0:
		next, m.replies[key] = replies[0], replies[min(1, len(replies)-1):]
	case query.Has("limit"):
		next = page("")
	}
	w.Header().Set("Content-Type", "application/json")
	if next.code != 0 {
		w.WriteHeader(next.code)
		const status = `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d, "message": "%s"}`
		next.body = fmt.Sprintf(status, next.code, http.StatusText(next.code))
	}
	fmt.Fprint(w, next.body)
}

func tryRead(t *testing.T, replies script, needs snapshot.Needs) (*snapshot.Snapshot, *mock, error) {
	const groups = `{"groups": [{"name": "example.com", "versions": [{"groupVersion": "example.com/v1", "version": "v1"}]}]}`
	for path, answer := range map[string]reply{
		"/api":                 {body: `{"versions": ["v1"]}`},
		"/apis":                {body: groups},
		"/api/v1":              resources("v1", "Namespace", "ConfigMap", "Secret"),
		"/apis/example.com/v1": resources("example.com/v1", "Widget"),
	} {
		if replies[path] == nil {
			replies[path] = []reply{answer}
		}
	}
	m := &mock{replies: replies, accepted: map[string]string{}}
	server := httptest.NewServer(m)
	defer server.Close()
	snap, err := Read(t.Context(), &rest.Config{Host: server.URL}, Options{Needs: needs, Namespace: "shop"})
	return snap, m, err
}

// describe lists the objects, each reference that is not Found, and the gaps.
func describe(snap *snapshot.Snapshot) []string {
	var lines []string
	for _, obj := range snap.Objects() {
		lines = append(lines, obj.String())
		for _, owner := range snap.Owners(obj) {
			if owner.Verdict != snapshot.Found {
				lines = append(lines, "  "+owner.Reason)
			}
		}
	}
	return append(lines, snap.DescribeGaps()...)
}

func TestTroubledServers(t *testing.T) {
	for name, c := range map[string]struct {
		replies script
		needs   snapshot.Needs
		want    []string
	}{
		"pages, and too many requests": {
			replies: script{
				configMaps: {{code: http.StatusTooManyRequests}, page("2", object("a"))},
				"/api/v1/configmaps?continue=2&limit=500": {{code: http.StatusTooManyRequests}, page("", object("b"))},
			},
			want: []string{"ConfigMap/shop/a", "ConfigMap/shop/b"},
		},
		"an expired page token": {
			replies: script{
				configMaps: {page("2", object("deleted-since"))},
				"/api/v1/configmaps?continue=2&limit=500": {{code: http.StatusGone}},
				"/api/v1/configmaps":                      {page("", object("a"), object("b"))},
			},
			want: []string{"ConfigMap/shop/a", "ConfigMap/shop/b"},
		},
		"a forbidden kind": {
			replies: script{
				configMaps: {page("", object("a", "Secret s"))},
				secrets:    {forbidden}, "/api/v1/namespaces/shop/secrets?limit=500": {forbidden},
			},
			want: []string{
				"ConfigMap/shop/a", "  listing Secret objects in namespace shop is forbidden",
				"it is forbidden to list secrets across namespaces", "it is forbidden to list secrets in namespace shop",
			},
		},
		"a list that fails midway": {
			replies: script{
				namespaces: {page("2", object("shop", "Namespace other"))}, "/api/v1/namespaces?continue=2&limit=500": {broken},
			},
			want: []string{
				"Namespace//shop", "  listing Namespace objects failed: Internal Server Error",
				"listing Namespace objects failed: Internal Server Error",
			},
		},
		"a group whose discovery fails": {
			replies: script{configMaps: {page("", object("a", "Widget w"))}, "/apis/example.com/v1": {{code: http.StatusServiceUnavailable}}},
			want: []string{
				"ConfigMap/shop/a", "  the API example.com/v1 did not say which kinds it has: Service Unavailable",
				"the API example.com/v1 did not say which kinds it has: Service Unavailable",
			},
		},
		"owners created between two lists": {
			replies: script{
				configMaps: {page("", object("a", "Secret new", "Secret gone", "Secret unreadable", "Secret ../x", "Pod p"))},
				secrets:    {page("", strings.Replace(object("new"), `"uid": "new"`, `"uid": "old"`, 1))},

				"/api/v1/namespaces/shop/secrets/new":                {{body: object("new", "Widget newer")}},
				"/apis/example.com/v1/namespaces/shop/widgets/newer": {{body: object("newer")}},
				"/api/v1/namespaces/shop/secrets/unreadable":         {broken},
			},
			want: []string{
				"ConfigMap/shop/a", "  Secret gone does not exist", "  Secret unreadable was not listed, and could not be read again",
				"  Secret ../x does not exist", "  the cluster does not serve Pod as v1", "Secret/shop/new", "Widget/shop/newer",
			},
		},
		"a user who may list but not get": {
			replies: script{
				configMaps: {page("", object("a", "Secret new", "Secret gone"))},

				"/api/v1/namespaces/shop/secrets/new":                                {forbidden},
				"/api/v1/namespaces/shop/secrets/gone":                               {forbidden},
				"/api/v1/namespaces/shop/secrets?fieldSelector=metadata.name%3Dnew":  {page("", object("new"))},
				"/api/v1/namespaces/shop/secrets?fieldSelector=metadata.name%3Dgone": {page("")},
			},
			want: []string{"ConfigMap/shop/a", "  Secret gone does not exist", "Secret/shop/new"},
		},
		"a dead conversion webhook": {
			replies: script{
				"/apis": {{body: `{"groups": [{"name": "example.com", "versions": [
					{"groupVersion": "example.com/v2", "version": "v2"}, {"groupVersion": "example.com/v1", "version": "v1"}]}]}`}},
				"/apis/example.com/v2":                   {resources("example.com/v2", "Widget")},
				"/apis/example.com/v2/widgets?limit=500": {broken},
				"/apis/example.com/v1/widgets?limit=500": {page("", object("w"))},
			},
			want: []string{"Widget/shop/w", "listing Widget objects failed: Internal Server Error"},
		},
		"a user of one namespace": {
			replies: script{
				configMaps: {forbidden}, secrets: {forbidden}, namespaces: {forbidden},

				"/api/v1/namespaces/shop/configmaps?limit=500": {page("", object("a", "Secret gone", "Namespace blog"))},
				"/api/v1/namespaces/shop":                      {{body: object("shop")}},
			},
			want: []string{
				"ConfigMap/shop/a", "  Secret gone does not exist", "  listing Namespace objects is forbidden", "Namespace//shop",
				"it is forbidden to list configmaps or secrets across namespaces", "it is forbidden to list namespaces at cluster scope",
			},
		},
		"one namespace is enough": {
			replies: script{configMaps: {broken}, "/api/v1/namespaces/shop/configmaps?limit=500": {page("", object("a"))}},
			needs:   snapshot.Needs{OneNamespace: true, Targets: []string{"configmap/a"}},
			want:    []string{"ConfigMap/shop/a"},
		},
		"a cluster-scoped target widens the read": {
			replies: script{configMaps: {page("", object("a"))}},
			needs:   snapshot.Needs{OneNamespace: true, Targets: []string{"namespace", "blog"}},
			want:    []string{"ConfigMap/shop/a"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			snap, _, err := tryRead(t, c.replies, c.needs)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(c.want, describe(snap)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestOnlyWantedBodiesAreAskedFor(t *testing.T) {
	partial := `{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", ` + object("s")[1:]
	snap, m, err := tryRead(t, script{configMaps: {page("", object("a"))}, secrets: {page("", partial)}},
		snapshot.Needs{Bodies: snapshot.BodiesOf("ConfigMap")})
	if err != nil {
		t.Fatal(err)
	}
	if strings.Contains(m.accepted[configMaps], "as=") || !strings.Contains(m.accepted[secrets], "as=PartialObjectMetadataList") {
		t.Errorf("the requests accept %v", m.accepted)
	}
	if !snap.Get("a").HasBody() || snap.Get("s").HasBody() || snap.Get("s").Kind != "Secret" {
		t.Errorf("got %+v and %+v", snap.Get("a"), snap.Get("s"))
	}
	if gaps := snap.Gaps(""); len(gaps) > 0 {
		t.Errorf("a whole read has the gaps %v", gaps)
	}
}

func TestANarrowReadKnowsWhatItLeftOut(t *testing.T) {
	snap, _, err := tryRead(t, script{}, snapshot.Needs{OneNamespace: true})
	if err != nil {
		t.Fatal(err)
	}
	if got := snap.Unseen(snapshot.Secret, "").String(); got != "Secret objects in other namespaces were not read" {
		t.Errorf("the gap reads %q", got)
	}
	elsewhere := snap.Gaps("blog")
	otherCause := slices.ContainsFunc(elsewhere, func(g snapshot.Gap) bool { return g.Cause != snapshot.NotRead })
	if len(snap.Gaps("shop")) > 0 || len(elsewhere) != 3 || otherCause {
		t.Errorf("the gaps are %v in shop, and %v in blog", snap.Gaps("shop"), elsewhere)
	}
}

func TestRefusedCredentialsAreAnError(t *testing.T) {
	for _, path := range []string{"/api", secrets} {
		if _, _, err := tryRead(t, script{path: {{code: http.StatusUnauthorized}}}, snapshot.Needs{}); err == nil {
			t.Errorf("with 401 for %s, the read succeeds", path)
		}
	}
}
