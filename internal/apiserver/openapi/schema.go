package openapi

import (
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/cel/openapi/resolver"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"kinship.dev/kinship/internal/kube/release"
)

// Schema returns a built-in kind's schema, with every $ref resolved.
func Schema(rel release.Release, gvk schema.GroupVersionKind) (*spec.Schema, error) {
	m := newModels(rel, v3RefPrefix)
	if err := m.addKind(gvk); err != nil {
		return nil, err
	}
	return withoutRefs(m.schemas(), modelName(gvk))
}

// CustomSchema is Schema for one version of a CustomResourceDefinition.
func CustomSchema(crd *apiextensionsv1.CustomResourceDefinition, version string) (*spec.Schema, error) {
	shared, err := sharedByCustomKinds()
	if err != nil {
		return nil, err
	}
	validation, err := apihelpers.GetSchemaForVersion(crd, version)
	if err != nil {
		return nil, err
	}
	schemas := shared.schemas()
	metadata := spec.Schema{SchemaProps: spec.SchemaProps{Ref: shared.refs[metav1.ObjectMeta{}.OpenAPIModelName()]}}
	schemas[crd.Name], err = customModel(validation, metadata)
	if err != nil {
		return nil, err
	}
	return withoutRefs(schemas, crd.Name)
}

func withoutRefs(schemas map[string]*spec.Schema, root string) (*spec.Schema, error) {
	return resolver.PopulateRefs(func(ref string) (*spec.Schema, bool) {
		s, ok := schemas[strings.TrimPrefix(ref, v3RefPrefix)]
		return s, ok
	}, root)
}
