package openapi

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"

	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

// fieldsOf returns the paths that a manager who applied the YAML would own, one a line.
func fieldsOf(converter managedfields.TypeConverter, gvk schema.GroupVersionKind, text string) (string, error) {
	object := &unstructured.Unstructured{Object: *fromYAML[map[string]any](text)}
	object.SetGroupVersionKind(gvk)
	typed, err := converter.ObjectToTyped(object)
	if err != nil {
		return "", err
	}
	fields, err := typed.ToFieldSet()
	return fields.String(), err
}

func TestEveryBuiltinKindHasAConverter(t *testing.T) {
	for _, kind := range catalog.EveryVersion() {
		gvks := []schema.GroupVersionKind{kind.GVK()}
		if kind.ViewOf != nil {
			gvks = append(gvks, kind.ViewOf.GVK())
		}
		if _, scales := kind.Subresource("scale"); scales {
			gvks = append(gvks, scaleKind)
		}
		for _, gvk := range gvks {
			fields, err := fieldsOf(must(TypeConverter(release.Release{}, kind)), gvk, "{metadata: {finalizers: [a]}}")
			if err != nil || !strings.Contains(fields, `.metadata.finalizers[="a"]`) {
				t.Errorf("%s as %s: got %q, %v", kind, gvk, fields, err)
			}
		}
	}
	if _, err := TypeConverter(release.Release{}, catalog.Defined(established(pets))[0]); err == nil {
		t.Error("a custom kind got a built-in converter")
	}
}

func TestConvertersKnowHowFieldsMerge(t *testing.T) {
	deployment := schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"}
	pet := schema.GroupVersionKind{Group: "zoo.example.com", Version: "v1", Kind: "Pet"}
	builtin := must(TypeConverter(release.Release{}, catalog.Builtin().ByKind(deployment)))
	custom := must(CustomTypeConverter(established(pets)))
	for _, c := range []struct {
		converter    managedfields.TypeConverter
		gvk          schema.GroupVersionKind
		object, want string
	}{
		{builtin, deployment, "{spec: {template: {spec: {containers: [{name: a, ports: [{containerPort: 80}]}]}}}}",
			`.containers[name="a"].ports[containerPort=80,protocol="TCP"].containerPort`},
		{builtin, deployment, "{spec: {strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 10%}}}}", ".rollingUpdate.maxSurge"},
		{builtin, deployment, "{spec: {replica: 1}}", ".spec.replica: field not declared in schema"},
		{custom, pet, "{spec: {toys: [{name: ball}]}}", `.spec.toys[name="ball"].name`},
		{custom, pet, "{metadata: {ownerReferences: [{uid: u, name: ann}]}}", `.metadata.ownerReferences[uid="u"]`},
		{custom, pet, "{spec: {cage: {kind: Cage, metadata: {finalizers: [a]}}}}", `.spec.cage.metadata.finalizers[="a"]`},
		{custom, pet, "{spec: {wings: 2}}", ".spec.wings: field not declared in schema"},
		{custom, pet.GroupKind().WithVersion("v2"), "{metadata: {labels: {a: b}}}", ".metadata.labels.a"},
		{custom, scaleKind, "{spec: {replicas: 2}}", ".spec.replicas"},
	} {
		got, err := fieldsOf(c.converter, c.gvk, c.object)
		if err != nil {
			got = err.Error()
		}
		if (err != nil) != strings.Contains(c.want, "not declared") || !strings.Contains(got, c.want) {
			t.Errorf("%s %s: got\n%s\nwant %s", c.gvk.Kind, c.object, got, c.want)
		}
	}
}
