package openapi

import (
	"encoding/json"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/controller/openapi/builder"
	builderutil "k8s.io/kube-openapi/pkg/builder3/util"
	"k8s.io/kube-openapi/pkg/common"
	openapihandler "k8s.io/kube-openapi/pkg/handler"
	"k8s.io/kube-openapi/pkg/handler3"
	"k8s.io/kube-openapi/pkg/openapiconv"
	"k8s.io/kube-openapi/pkg/spec3"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// dialect is what differs between OpenAPI v2 and v3.
type dialect interface {
	// name is "v2" or "v3".
	name() string
	// layout is the format string of a whole document. Its arguments are the info object, and the members of
	// the paths, schemas and parameters objects.
	layout() string
	refPrefix() string
	path(spec.PathItem) json.Marshaler
	parameter(spec.Parameter) json.Marshaler
	builtinSchemas(*models) map[string]*spec.Schema
	// customSchemas also returns built-in schemas.
	customSchemas(crd *apiextensionsv1.CustomResourceDefinition, version string) (map[string]*spec.Schema, error)
	toProtobuf(document []byte) ([]byte, error)
}

type v2 struct{}

func (v2) name() string                                      { return "v2" }
func (v2) refPrefix() string                                 { return v2RefPrefix }
func (v2) path(item spec.PathItem) json.Marshaler            { return item }
func (v2) parameter(parameter spec.Parameter) json.Marshaler { return parameter }
func (v2) toProtobuf(document []byte) ([]byte, error)        { return openapihandler.ToProtoBinary(document) }

func (v2) layout() string {
	return `{"swagger":"2.0","info":%s,"paths":{%s},"definitions":{%s},"parameters":{%s}}`
}

func (v2) builtinSchemas(m *models) map[string]*spec.Schema {
	schemas := spec.Definitions{}
	for name, schema := range m.schemas() {
		schemas[name] = *schema
		if simpler, ok := schema.Extensions[common.ExtensionV2Schema].(spec.Schema); ok {
			schemas[name] = simpler
		}
	}
	return withoutDefaults(schemas)
}

func (v2) customSchemas(crd *apiextensionsv1.CustomResourceDefinition, version string) (map[string]*spec.Schema, error) {
	document, err := builder.BuildOpenAPIV2(crd, version, builder.Options{V2: true, IncludeSelectableFields: true})
	if err != nil {
		return nil, err
	}
	return withoutDefaults(document.Definitions), nil
}

// withoutDefaults follows Kubernetes, which publishes defaults only in v3.
func withoutDefaults(definitions spec.Definitions) map[string]*spec.Schema {
	schemas := make(map[string]*spec.Schema, len(definitions))
	for name, schema := range openapihandler.PruneDefaults(definitions) {
		schemas[name] = &schema
	}
	return schemas
}

type v3 struct{}

func (v3) name() string                               { return "v3" }
func (v3) refPrefix() string                          { return v3RefPrefix }
func (v3) toProtobuf(document []byte) ([]byte, error) { return handler3.ToV3ProtoBinary(document) }

func (v3) layout() string {
	return `{"openapi":"3.0.0","info":%s,"paths":{%s},"components":{"schemas":{%s},"parameters":{%s}}}`
}

func (v3) parameter(parameter spec.Parameter) json.Marshaler { return v3Parameter(parameter) }

func (v3) path(item spec.PathItem) json.Marshaler {
	path := openapiconv.ConvertPathItem(item)
	path.Parameters = v3Parameters(item.Parameters)
	for from, to := range map[*spec.Operation]*spec3.Operation{
		item.Get: path.Get, item.Put: path.Put, item.Post: path.Post, item.Patch: path.Patch, item.Delete: path.Delete,
	} {
		if from == nil {
			continue
		}
		to.Parameters = v3Parameters(from.Parameters)
		if to.RequestBody != nil {
			to.RequestBody.Required = from != item.Delete
		}
	}
	return path
}

func v3Parameters(all []spec.Parameter) []*spec3.Parameter {
	var converted []*spec3.Parameter
	for _, parameter := range all {
		if parameter.In != "body" {
			converted = append(converted, v3Parameter(parameter))
		}
	}
	return converted
}

// v3Parameter keeps a reference bare: the library would give it an empty schema.
func v3Parameter(parameter spec.Parameter) *spec3.Parameter {
	if parameter.Name == "" {
		return &spec3.Parameter{Refable: openapiconv.ConvertRefableParameter(parameter.Refable)}
	}
	return openapiconv.ConvertParameter(parameter)
}

func (v3) builtinSchemas(m *models) map[string]*spec.Schema {
	schemas := m.schemas()
	for name, schema := range schemas {
		delete(schema.Extensions, common.ExtensionV2Schema)
		schemas[name] = builderutil.WrapRefs(schema)
	}
	return schemas
}

func (v3) customSchemas(crd *apiextensionsv1.CustomResourceDefinition, version string) (map[string]*spec.Schema, error) {
	document, err := builder.BuildOpenAPIV3(crd, version, builder.Options{IncludeSelectableFields: true})
	if err != nil {
		return nil, err
	}
	return document.Components.Schemas, nil
}
