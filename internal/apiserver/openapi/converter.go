// Package openapi describes a cluster's kinds: to clients as OpenAPI documents, and to server-side
// apply as type converters. Everything is built on first use, and the results for built-in
// kinds are shared by every cluster in the process.
package openapi

import (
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
)

var scaleKind = autoscalingv1.SchemeGroupVersion.WithKind("Scale")

type lazyConverter = func() (managedfields.TypeConverter, error)

// builtinConverters gives a stored kind and its views one converter.
var builtinConverters = sync.OnceValue(func() map[*catalog.Kind]lazyConverter {
	families := map[*catalog.Kind][]*catalog.Kind{}
	for _, kind := range catalog.Builtin().Served() {
		stored := kind
		if kind.ViewOf != nil {
			stored = kind.ViewOf
		}
		families[stored] = append(families[stored], kind)
	}
	converters := map[*catalog.Kind]lazyConverter{}
	for _, family := range families {
		converter := sync.OnceValues(func() (managedfields.TypeConverter, error) { return newBuiltinConverter(family) })
		for _, kind := range family {
			converters[kind] = converter
		}
	}
	return converters
})

// TypeConverter returns the schema that managedFields and server-side apply need for a built-in kind. It also covers the
// other versions of the same objects, and Scale if they have that subresource.
func TypeConverter(kind *catalog.Kind) (managedfields.TypeConverter, error) {
	converter := builtinConverters()[kind]
	if converter == nil {
		return nil, fmt.Errorf("%s is not a built-in kind", kind)
	}
	return converter()
}

func newBuiltinConverter(family []*catalog.Kind) (managedfields.TypeConverter, error) {
	m := newModels(v3RefPrefix)
	for _, kind := range family {
		if err := m.addKind(kind.GVK()); err != nil {
			return nil, err
		}
		if _, scales := kind.Subresource("scale"); scales {
			if err := m.addKind(scaleKind); err != nil {
				return nil, err
			}
		}
	}
	return managedfields.NewTypeConverter(m.schemas(), false)
}

// sharedByCustomKinds holds the schemas of Scale and ObjectMeta. They must not be changed.
var sharedByCustomKinds = sync.OnceValues(func() (*models, error) {
	m := newModels(v3RefPrefix)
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
