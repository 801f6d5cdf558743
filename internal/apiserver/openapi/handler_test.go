package openapi

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	gnosticv2 "github.com/google/gnostic-models/openapiv2"
	gnosticv3 "github.com/google/gnostic-models/openapiv3"
	"google.golang.org/protobuf/proto"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/openapi3"
	"k8s.io/client-go/rest"
	"k8s.io/kube-openapi/pkg/handler3"
	"k8s.io/kube-openapi/pkg/spec3"
	openapiproto "k8s.io/kube-openapi/pkg/util/proto"
	"k8s.io/kube-openapi/pkg/util/proto/validation"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

var newest release.Release

const pets = `
metadata: {name: pets.zoo.example.com}
spec:
  group: zoo.example.com
  scope: Namespaced
  names: {plural: pets, singular: pet, kind: Pet, listKind: PetList}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}, scale: {specReplicasPath: .spec.legs, statusReplicasPath: .status.legs}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              legs: {type: integer, default: 4, description: How many it stands on.}
              toys:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items: {type: object, required: [name], properties: {name: {type: string}}}
              cage: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
  - {name: v2, served: false, schema: {openAPIV3Schema: {type: object}}}
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fromYAML[T any](text string) *T {
	value := new(T)
	return must(value, yaml.Unmarshal([]byte(text), value))
}

func established(text string) *apiextensionsv1.CustomResourceDefinition {
	crd := fromYAML[apiextensionsv1.CustomResourceDefinition](text)
	crd.Status.AcceptedNames = crd.Spec.Names
	crd.Status.Conditions = []apiextensionsv1.CustomResourceDefinitionCondition{{Type: apiextensionsv1.Established, Status: "True"}}
	return crd
}

// cluster has two custom kinds in one group, until a test changes crds.
type cluster struct {
	http.Handler
	crds []*apiextensionsv1.CustomResourceDefinition
}

func newCluster() *cluster {
	cats := strings.NewReplacer("pet", "cat", "Pet", "Cat", "Namespaced", "Cluster").Replace(pets)
	c := &cluster{crds: []*apiextensionsv1.CustomResourceDefinition{established(pets), established(cats)}}
	c.Handler = NewHandler(newest, func() []*apiextensionsv1.CustomResourceDefinition { return c.crds })
	return c
}

func (c *cluster) get(url string, header http.Header) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(http.MethodGet, url, nil), httptest.NewRecorder()
	request.Header = header
	c.ServeHTTP(reply, request)
	return reply
}

// urls returns the v3 index.
func (c *cluster) urls() map[string]string {
	urls := map[string]string{}
	for path, entry := range fromYAML[handler3.OpenAPIV3Discovery](c.get(v3Root, nil).Body.String()).Paths {
		urls[path] = entry.ServerRelativeURL
	}
	return urls
}

func (c *cluster) client(t *testing.T) *discovery.DiscoveryClient {
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	return discovery.NewDiscoveryClientForConfigOrDie(&rest.Config{Host: server.URL, QPS: -1})
}

func TestEveryReferenceResolves(t *testing.T) {
	c := newCluster()
	urls := c.urls()
	urls["v2"] = "/openapi/v2"
	reference := regexp.MustCompile(`"\$ref":"#/([^"]+)"`)
	for _, url := range urls {
		body := c.get(url, nil).Body.Bytes()
		var root map[string]any
		if err := json.Unmarshal(body, &root); err != nil {
			t.Fatalf("%s: %v", url, err)
		}
		references := reference.FindAllSubmatch(body, -1)
		if len(references) == 0 {
			t.Errorf("%s refers to nothing", url)
		}
		for _, match := range references {
			at := root
			for step := range strings.SplitSeq(string(match[1]), "/") {
				at, _ = at[step].(map[string]any)
			}
			if at == nil {
				t.Fatalf("%s lacks %s", url, match[1])
			}
		}
	}
}

func TestV3TellsKubectlHowToPatchEveryKind(t *testing.T) {
	c := newCluster()
	root, documents := openapi3.NewRoot(c.client(t).OpenAPIV3()), map[schema.GroupVersion]*spec3.OpenAPI{}
	custom := slices.Concat(catalog.Defined(c.crds[0]), catalog.Defined(c.crds[1]))
	for _, kind := range catalog.Builtin().WithCustom(custom).Served() {
		if !kind.Allows("patch") {
			continue
		}
		gv := kind.GroupVersion()
		if documents[gv] == nil {
			documents[gv] = must(root.GVSpec(gv))
		}
		scope := map[bool]string{true: "/namespaces/{namespace}/", false: "/"}[kind.Namespaced]
		patch := documents[gv].Paths.Paths["/"+groupVersionPath(gv)+scope+kind.Resource+"/{name}"].Patch
		var onRoute schema.GroupVersionKind
		var onSchema []schema.GroupVersionKind
		must(0, patch.Extensions.GetObject(gvkExtension, &onRoute))
		must(0, documents[gv].Components.Schemas[modelName(kind.GVK())].Extensions.GetObject(gvkExtension, &onSchema))
		if onRoute != kind.GVK() || !slices.Contains(onSchema, kind.GVK()) {
			t.Errorf("%s: the route is marked %v and the schema %v", kind, onRoute, onSchema)
		}
		for _, name := range []string{"fieldValidation", "dryRun"} {
			if !slices.ContainsFunc(patch.Parameters, func(p *spec3.Parameter) bool { return p.Name == name }) {
				t.Errorf("%s: patch does not take %s", kind, name)
			}
		}
		if strategic := patch.RequestBody.Content["application/strategic-merge-patch+json"] != nil; strategic == kind.Custom {
			t.Errorf("%s: offers strategic merge: %t", kind, strategic)
		}
	}
}

func TestV2ValidatesObjectsAsKubectlDoes(t *testing.T) {
	document := must(newCluster().client(t).OpenAPISchema())
	if got := document.GetInfo().GetVersion(); !strings.HasPrefix(got, "v1.37.") {
		t.Errorf("the version is %q", got)
	}
	models := must(openapiproto.NewOpenAPIData(document))
	for _, c := range []struct{ model, object, complaint string }{
		{"io.k8s.api.core.v1.Service", "{spec: {ports: [{port: 80, targetPort: 80}, {port: 81, targetPort: web}]}}", ""},
		{"io.k8s.api.core.v1.ResourceQuota", "{spec: {hard: {cpu: 1, memory: 1Gi}}}", ""},
		{"io.k8s.api.core.v1.ConfigMap", "{date: {}}", `unknown field "date"`},
		{"com.example.zoo.v1.Pet", "{metadata: {name: rex}, spec: {legs: 3}}", ""},
		{"com.example.zoo.v1.Cat", "{spec: {wings: 2}}", `unknown field "wings"`},
	} {
		errs := validation.ValidateModel(*fromYAML[map[string]any](c.object), models.LookupModel(c.model), "object")
		if (len(errs) > 0) != (c.complaint != "") || len(errs) > 0 && !strings.Contains(errs[0].Error(), c.complaint) {
			t.Errorf("%s %s: got %v, want %q", c.model, c.object, errs, c.complaint)
		}
	}
}

func TestDefaultsArePublishedOnlyInV3(t *testing.T) {
	c := newCluster()
	legs := func(pet spec.Schema) spec.Schema { return pet.Properties["spec"].Properties["legs"] }
	var old spec.Swagger
	var current spec3.OpenAPI
	must(0, old.UnmarshalJSON(c.get("/openapi/v2", nil).Body.Bytes()))
	must(0, current.UnmarshalJSON(c.get(v3Root+"/apis/zoo.example.com/v1", nil).Body.Bytes()))
	if got := legs(old.Definitions["com.example.zoo.v1.Pet"]); got.Default != nil || got.Description == "" {
		t.Errorf("v2 has the default %v and the description %q", got.Default, got.Description)
	}
	if got := legs(*current.Components.Schemas["com.example.zoo.v1.Pet"]); got.Default != 4.0 {
		t.Errorf("v3 has the default %v", got.Default)
	}
}

func TestJoinedProtobufHoldsWhatJSONDoes(t *testing.T) {
	c := newCluster()
	check := func(url, version string, joined, whole proto.Message) {
		accept := http.Header{"Accept": {"application/com.github.proto-openapi.spec." + version + "@v1.0+protobuf"}}
		if err := proto.Unmarshal(c.get(url, accept).Body.Bytes(), joined); err != nil || !proto.Equal(joined, whole) {
			t.Errorf("%s differs in protobuf (error: %v)", url, err)
		}
	}
	zoo := v3Root + "/apis/zoo.example.com/v1"
	check(zoo, "v3", &gnosticv3.Document{}, must(gnosticv3.ParseDocument(c.get(zoo, nil).Body.Bytes())))
	check("/openapi/v2", "v2", &gnosticv2.Document{}, must(gnosticv2.ParseDocument(c.get("/openapi/v2", nil).Body.Bytes())))
}

func TestURLsFollowTheDefinitions(t *testing.T) {
	const zoo, apps = "apis/zoo.example.com/v1", "apis/apps/v1"
	c := newCluster()
	before := c.urls()
	if url := before["apis/zoo.example.com/v2"]; url != "" {
		t.Errorf("an unserved version is at %s", url)
	}
	first := c.get(before[zoo], nil)
	if got := first.Header().Get("Cache-Control"); got != "public, immutable" {
		t.Errorf("a hashed URL has Cache-Control %q", got)
	}
	revalidate := func() int {
		return c.get(v3Root+"/"+zoo, http.Header{"If-None-Match": {first.Header().Get("Etag")}}).Code
	}

	c.crds[0] = established(strings.Replace(pets, "metadata: {", "metadata: {labels: {a: b}, ", 1))
	slices.Reverse(c.crds)
	if c.urls()[zoo] != before[zoo] || revalidate() != http.StatusNotModified {
		t.Error("a new label or order changed the document")
	}

	c.crds[1] = established(strings.Replace(pets, "toys:", "games:", 1))
	after := c.urls()
	if after[apps] != before[apps] || revalidate() != http.StatusOK || !strings.Contains(c.get(after[zoo], nil).Body.String(), `"games"`) {
		t.Error("a new schema did not change its own document, and that alone")
	}
	if stale := c.get(before[zoo], nil); stale.Code != http.StatusMovedPermanently || stale.Header().Get("Location") != after[zoo] {
		t.Errorf("the old URL gives %d %v", stale.Code, stale.Header())
	}

	c.crds = nil
	inV2 := strings.Contains(c.get("/openapi/v2", nil).Body.String(), "zoo.example")
	if c.urls()[zoo] != "" || c.get(after[zoo], nil).Code != http.StatusNotFound || inV2 {
		t.Error("deleted definitions are still described")
	}
}

func TestOnlyTheDocumentAskedForIsBuilt(t *testing.T) {
	c := newCluster()
	built := false
	c.urls()
	h := c.Handler.(*handler)
	h.custom.byName["pets.zoo.example.com"].versions[0].v3 = newFragment(v3{}, "", func() (content, error) {
		built = true
		return content{}, nil
	})
	urls := c.urls()
	if c.get(urls["apis/policy/v1"], nil); built {
		t.Error("the index or another group built the custom group")
	}
	if c.get(urls["apis/zoo.example.com/v1"], nil); !built {
		t.Error("the custom group was never built")
	}
}

func TestRefusals(t *testing.T) {
	c := newCluster()
	for _, url := range []string{"/openapi", "/openapi/v2/", v3Root + "/", v3Root + "/apis/nothing/v1"} {
		if code := c.get(url, nil).Code; code != http.StatusNotFound {
			t.Errorf("%s: got %d, want 404", url, code)
		}
	}
	reply := c.get(c.urls()["api/v1"], http.Header{"Accept": {"text/html"}})
	if reply.Code != http.StatusNotAcceptable || reply.Header().Get("Cache-Control") != "" {
		t.Errorf("HTML: got %d %v, want a 406 that is not cached", reply.Code, reply.Header())
	}
}

// BenchmarkFirstRequest measures what a process pays once for a document.
func BenchmarkFirstRequest(b *testing.B) {
	of := func(group string) []*catalog.Kind {
		return slices.DeleteFunc(slices.Clone(catalog.Builtin().Served()), func(k *catalog.Kind) bool { return k.Group != group })
	}
	crd := established(pets)
	for name, build := range map[string]func() error{
		"v3 core":   func() error { _, err := builtinFragment(newest, v3{}, of("")).json(); return err },
		"v3 apps":   func() error { _, err := builtinFragment(newest, v3{}, of("apps")).json(); return err },
		"v3 custom": func() error { _, err := customFragment(v3{}, "", crd, catalog.Defined(crd)[0]).json(); return err },
		"v2": func() error {
			_, err := builtinFragment(newest, v2{}, catalog.Builtin().Served()).protobuf()
			return err
		},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(0, build())
			}
		})
	}
}
