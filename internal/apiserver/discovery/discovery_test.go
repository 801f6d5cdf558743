package discovery_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/yaml"

	"kinship.dev/kinship/internal/apiserver/discovery"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

const acceptAggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"

// recording is what Kubernetes said once it had testdata/definitions.yaml. testdata/record writes it.
type recording struct {
	Groups     []metav1.APIGroup
	Resources  []metav1.APIResourceList
	Aggregated []apidiscoveryv2.APIGroupDiscovery
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func decode[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	if err := yaml.Unmarshal(data, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func reference(t *testing.T) (r recording) {
	t.Helper()
	if err := json.Unmarshal(must(os.ReadFile("testdata/reference.json")), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

func withDefinitions(t *testing.T) *catalog.Catalog {
	t.Helper()
	var kinds []*catalog.Kind
	for text := range strings.SplitSeq(string(must(os.ReadFile("testdata/definitions.yaml"))), "\n---\n") {
		crd := decode[apiextensionsv1.CustomResourceDefinition](t, []byte(text))
		crd.Status.AcceptedNames = crd.Spec.Names
		crd.Status.Conditions = []apiextensionsv1.CustomResourceDefinitionCondition{{Type: apiextensionsv1.Established, Status: "True"}}
		kinds = append(kinds, catalog.Defined(&crd)...)
	}
	return catalog.BuiltinIn(release.Oldest()).WithCustom(kinds)
}

func serving(kinds *catalog.Catalog) http.Handler {
	return discovery.NewHandler("127.0.0.1:6443", func() *catalog.Catalog { return kinds })
}

// send takes headers as a name, then its value.
func send(h http.Handler, method, path string, headers ...string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
	for header := range slices.Chunk(headers, 2) {
		request.Header.Set(header[0], header[1])
	}
	h.ServeHTTP(reply, request)
	return reply
}

func get[T any](t *testing.T, h http.Handler, path, accept string) T {
	t.Helper()
	reply := send(h, http.MethodGet, path, "Accept", accept)
	if reply.Code != http.StatusOK {
		t.Fatalf("GET %s: %d %s", path, reply.Code, reply.Body)
	}
	return decode[T](t, reply.Body.Bytes())
}

// only returns those of all that share a name with one of ours.
func only[T any](all, ours []T, name func(T) string) []T {
	return slices.DeleteFunc(slices.Clone(all), func(a T) bool {
		return !slices.ContainsFunc(ours, func(b T) bool { return name(a) == name(b) })
	})
}

func TestGroupsMatchKubernetes(t *testing.T) {
	h := serving(withDefinitions(t))
	got := get[metav1.APIGroupList](t, h, "/apis", "").Groups
	want := reference(t).Groups
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("/apis (-Kubernetes +Kinship):\n%s", diff)
	}
	for _, name := range []string{"apps", "autoscaling", "shop.example.com", "farm.example.com"} {
		group := get[metav1.APIGroup](t, h, "/apis/"+name, "")
		group.TypeMeta = metav1.TypeMeta{}
		if !slices.ContainsFunc(want, func(g metav1.APIGroup) bool { return cmp.Equal(g, group) }) {
			t.Errorf("/apis/%s is not its entry in /apis: %+v", name, group)
		}
	}
}

func TestResourcesMatchKubernetes(t *testing.T) {
	kinds := withDefinitions(t)
	h, recorded := serving(kinds), map[string]metav1.APIResourceList{}
	for _, list := range reference(t).Resources {
		recorded[list.GroupVersion] = list
	}
	paths := map[string]string{}
	for _, kind := range kinds.Served() {
		paths[kind.APIVersion()] = "/apis/" + kind.APIVersion()
	}
	paths["v1"] = "/api/v1"
	for groupVersion, path := range paths {
		got, want := get[metav1.APIResourceList](t, h, path, ""), recorded[groupVersion]
		want.APIResources = only(want.APIResources, got.APIResources, func(r metav1.APIResource) string { return r.Name })
		// Kubernetes lists custom resources in no fixed order.
		slices.SortStableFunc(want.APIResources, func(a, b metav1.APIResource) int {
			return strings.Compare(strings.Split(a.Name, "/")[0], strings.Split(b.Name, "/")[0])
		})
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-Kubernetes +Kinship):\n%s", path, diff)
		}
	}
}

func TestAggregatedDiscoveryMatchesKubernetes(t *testing.T) {
	type resource = apidiscoveryv2.APIResourceDiscovery
	h := serving(withDefinitions(t))
	got := slices.Concat(
		get[apidiscoveryv2.APIGroupDiscoveryList](t, h, "/api", acceptAggregated).Items,
		get[apidiscoveryv2.APIGroupDiscoveryList](t, h, "/apis", acceptAggregated).Items)
	want := reference(t).Aggregated
	if len(want) != len(got) {
		t.Fatalf("Kubernetes has %d of the %d groups", len(want), len(got))
	}
	for g := range got {
		for v := range min(len(got[g].Versions), len(want[g].Versions)) {
			ours, theirs := &got[g].Versions[v].Resources, &want[g].Versions[v].Resources
			*theirs = only(*theirs, *ours, func(r resource) string { return r.Resource })
			for r := range min(len(*ours), len(*theirs)) {
				(*theirs)[r].Subresources = only((*theirs)[r].Subresources, (*ours)[r].Subresources,
					func(s apidiscoveryv2.APISubresourceDiscovery) string { return s.Subresource })
			}
		}
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-Kubernetes +Kinship):\n%s", diff)
	}
}

func TestETagFollowsTheCatalog(t *testing.T) {
	kinds := catalog.Builtin()
	h := discovery.NewHandler("", func() *catalog.Catalog { return kinds })
	etag := send(h, http.MethodGet, "/apis", "Accept", acceptAggregated).Header().Get("ETag")
	again := func() int {
		return send(h, http.MethodGet, "/apis", "Accept", acceptAggregated, "If-None-Match", etag).Code
	}
	kinds = catalog.Builtin().WithCustom(nil)
	if code := again(); code != http.StatusNotModified {
		t.Errorf("with the same kinds: got %d, want 304", code)
	}
	kinds = withDefinitions(t)
	if code := again(); code != http.StatusOK {
		t.Errorf("with new kinds: got %d, want 200", code)
	}
}

func TestEveryEncodingSaysTheSame(t *testing.T) {
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, metav1.Unversioned)
	if err := apidiscoveryv2.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	decoder, h := serializer.NewCodecFactory(scheme).UniversalDeserializer(), serving(catalog.Builtin())
	accepts := map[string]string{"/apis": strings.TrimPrefix(acceptAggregated, "application/json"), "/apis/": "", "/apis/apps/v1": ""}
	for path, as := range accepts {
		var first runtime.Object
		for _, mediaType := range []string{runtime.ContentTypeJSON, runtime.ContentTypeYAML, runtime.ContentTypeProtobuf} {
			reply := send(h, http.MethodGet, path, "Accept", mediaType+as)
			if got := reply.Header().Get("Content-Type"); got != mediaType+as {
				t.Errorf("%s: got %s, want %s", path, got, mediaType+as)
			}
			object := must(runtime.Decode(decoder, reply.Body.Bytes()))
			if first == nil {
				first = object
			} else if diff := cmp.Diff(first, object); diff != "" {
				t.Errorf("%s (-JSON +%s):\n%s", path, mediaType, diff)
			}
		}
	}
}

func TestRoutes(t *testing.T) {
	const plain404, status404, status405 = "404 page not found", `"reason":"NotFound"`, `"reason":"MethodNotAllowed"`
	h := serving(withDefinitions(t))
	for _, c := range []struct {
		method, path, accept string
		code                 int
		body                 string
	}{
		{"GET", "/api/", "", 200, `"serverAddress":"127.0.0.1:6443"`},
		{"GET", "/api/v1/", "", 200, `{"kind":"APIResourceList","groupVersion":"v1"`},
		{"GET", "/apis/", "", 200, `{"kind":"APIGroupList","apiVersion":"v1"`},
		{"GET", "/apis/apps/", "", 200, `{"kind":"APIGroup","apiVersion":"v1"`},
		{"GET", "/apis", "application/json;g=apidiscovery.k8s.io;v=v9;as=APIGroupDiscoveryList,application/json", 200, `"APIGroupList"`},
		{"GET", "/apis", "text/html", 406, "NotAcceptable"},
		{"POST", "/api", "", 405, status405},
		{"POST", "/api/v1", "", 405, status405},
		{"GET", "/api/v2", "", 404, status404},
		{"GET", "/apis/apps/v9", "", 404, status404},
		{"POST", "/apis/apps/v1/nothing", "", 404, status404},
		{"GET", "/apis/nothing", "", 404, plain404},
		{"GET", "/apis/nothing/v1", "", 404, plain404},
		{"GET", "/apis//v1", "", 404, plain404},
		{"GET", "/apis/shop.example.com/v1alpha1", "", 404, plain404},
		{"GET", "/apis/hidden.example.com/v1", "", 404, plain404},
		{"GET", "/", "", 404, plain404},
	} {
		reply := send(h, c.method, c.path, "Accept", c.accept)
		if reply.Code != c.code || !strings.Contains(reply.Body.String(), c.body) {
			t.Errorf("%s %s: got %d %.200s, want %d with %s", c.method, c.path, reply.Code, reply.Body, c.code, c.body)
		}
	}
}
