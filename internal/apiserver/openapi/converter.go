// Package openapi describes a cluster's kinds: to clients as OpenAPI documents, and to server-side
// apply as type converters. Everything is built on first use, and the results for built-in
// kinds are shared by every cluster in the process.
package openapi

import (
	"cmp"
	"fmt"
	"sync"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

var scaleKind = autoscalingv1.SchemeGroupVersion.WithKind("Scale")

type converterKey struct {
	minor  int
	stored *catalog.Kind
}

// builtinConverters holds, for each converterKey, a function that builds the converter once.
var builtinConverters sync.Map

// TypeConverter returns the schema that managedFields and server-side apply need for a built-in kind. It also covers the
// other versions of the same objects, and Scale if they have that subresource.
func TypeConverter(rel release.Release, kind *catalog.Kind) (managedfields.TypeConverter, error) {
	if kind.Custom {
		return nil, fmt.Errorf("%s is not a built-in kind", kind)
	}
	stored := cmp.Or(kind.ViewOf, kind)
	build, _ := builtinConverters.LoadOrStore(converterKey{rel.Minor(), stored},
		sync.OnceValues(func() (managedfields.TypeConverter, error) { return newBuiltinConverter(rel, stored) }))
	return build.(func() (managedfields.TypeConverter, error))()
}

func newBuiltinConverter(rel release.Release, stored *catalog.Kind) (managedfields.TypeConverter, error) {
	m := newModels(rel, v3RefPrefix)
	for _, kind := range catalog.EveryVersion() {
		if kind != stored && kind.ViewOf != stored {
			continue
		}
		if err := m.addKind(kind.GVK()); err != nil {
			return nil, err
		}
		if _, scales := kind.Subresource("scale"); scales {
			if err := m.addKind(scaleKind); err != nil {
				return nil, err
			}
		}
	}
	converter, err := managedfields.NewTypeConverter(m.schemas(), false)
	if err != nil || rel.IsNewest() {
		return converter, err
	}
	return olderConverter{converter, rel}, nil
}

// sharedByCustomKinds holds the schemas of Scale and ObjectMeta. They must not be changed.
var sharedByCustomKinds = sync.OnceValues(func() (*models, error) {
	m := newModels(release.Release{}, v3RefPrefix)
	return m, m.addKind(scaleKind)
})

// CustomTypeConverter is TypeConverter for every version of a CustomResourceDefinition. It builds a
// new converter on each call.
func CustomTypeConverter(crd *apiextensionsv1.CustomResourceDefinition) (managedfields.TypeConverter, error) {
	shared, err := sharedByCustomKinds()
	if err != nil {
		return nil, err
	}
	schemas := shared.schemas()
	metadata := spec.Schema{SchemaProps: spec.SchemaProps{Ref: shared.refs[metav1.ObjectMeta{}.OpenAPIModelName()]}}
	for _, version := range crd.Spec.Versions {
		gvk := schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind}
		model, err := customModel(version.Schema, metadata)
		if err != nil {
			return nil, fmt.Errorf("read the schema of %s: %w", gvk, err)
		}
		markKind(model, gvk)
		schemas[gvk.String()] = model
	}
	return managedfields.NewTypeConverter(schemas, crd.Spec.PreserveUnknownFields)
}

// customModel builds the same schema as Kubernetes' OpenAPI builder, but skips the paths and
// unrelated definitions on which that builder spends nearly all of its time.
func customModel(validation *apiextensionsv1.CustomResourceValidation, metadata spec.Schema) (*spec.Schema, error) {
	if validation == nil || validation.OpenAPIV3Schema == nil {
		return new(spec.Schema).Typed("object", ""), nil
	}
	var props apiextensions.JSONSchemaProps
	err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(validation.OpenAPIV3Schema, &props, nil)
	if err != nil {
		return nil, err
	}
	structural, err := structuralschema.NewStructural(&props)
	if err != nil {
		return nil, err
	}
	model := structural.ToKubeOpenAPI()
	declareObjectFields(model, true, metadata)
	return model, nil
}

// declareObjectFields adds apiVersion, kind and metadata wherever s describes a whole object.
func declareObjectFields(s *spec.Schema, isRoot bool, metadata spec.Schema) {
	if s == nil {
		return
	}
	for name, property := range s.Properties {
		declareObjectFields(&property, false, metadata)
		s.Properties[name] = property
	}
	if s.Items != nil {
		declareObjectFields(s.Items.Schema, false, metadata)
	}
	if s.AdditionalProperties != nil {
		declareObjectFields(s.AdditionalProperties.Schema, false, metadata)
	}
	if embedded, _ := s.Extensions.GetBool("x-kubernetes-embedded-resource"); embedded || isRoot {
		s.SetProperty("apiVersion", *spec.StringProperty())
		s.SetProperty("kind", *spec.StringProperty())
		s.SetProperty("metadata", metadata)
	}
}
