package definitions

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// lines has a line for each definition, sorted by name: the name, a space, and its JSON. As Go code they would take far longer
// to compile.
//
//go:embed definitions.txt
var lines string

// Lookup returns the function that builds the definition with that name, or nil.
func Lookup(name string) func(common.ReferenceCallback) common.OpenAPIDefinition {
	encoded, found := find(name)
	if !found {
		return nil
	}
	return func(ref common.ReferenceCallback) common.OpenAPIDefinition {
		var definition struct {
			Schema       schema
			Dependencies []string
		}
		// Not looking for duplicates saves time.
		if err := json.Unmarshal([]byte(encoded), &definition, jsontext.AllowDuplicateNames(true)); err != nil {
			panic(fmt.Errorf("decode the embedded definition of %s: %w", name, err))
		}
		return common.OpenAPIDefinition{Schema: *definition.Schema.build(ref), Dependencies: definition.Dependencies}
	}
}

// find searches by bisection, so that few pages of the file are ever read.
func find(name string) (encoded string, found bool) {
	for rest := lines; rest != ""; {
		start := len(rest) / 2
		if start += strings.IndexByte(rest[start:], '\n') + 1; start == len(rest) {
			start = 0
		}
		line, after, _ := strings.Cut(rest[start:], "\n")
		switch key, encoded, _ := strings.Cut(line, " "); {
		case name < key:
			rest = rest[:start]
		case name > key:
			rest = after
		default:
			return encoded, true
		}
	}
	return "", false
}

// schema has the keywords that openapi-gen writes. It decodes much faster than spec.Schema, which parses each reference as a URL.
type schema struct {
	Description          string             `json:"description"`
	Type                 string             `json:"type"`
	Format               string             `json:"format"`
	Default              any                `json:"default"`
	Enum                 []any              `json:"enum"`
	Required             []string           `json:"required"`
	Ref                  string             `json:"$ref"`
	Items                *schema            `json:"items"`
	OneOf                []*schema          `json:"oneOf"`
	Properties           map[string]*schema `json:"properties"`
	AdditionalProperties *schema            `json:"additionalProperties"`
	V2                   *schema            `json:"x-kubernetes-v2-schema"`
	Extensions           map[string]any     `json:",embed"` //nolint:staticcheck // It does not know this option of JSON v2.
}

func (s *schema) build(ref common.ReferenceCallback) *spec.Schema {
	built := &spec.Schema{SchemaProps: spec.SchemaProps{
		Description: s.Description, Format: s.Format, Default: s.Default, Enum: s.Enum, Required: s.Required,
	}}
	built.Extensions = s.Extensions
	if number, ok := s.Default.(float64); ok && s.Type == "integer" {
		built.Default = int(number)
	}
	if s.Type != "" {
		built.Type = spec.StringOrArray{s.Type}
	}
	if s.Ref != "" {
		built.Ref = ref(s.Ref)
	}
	if s.Items != nil {
		built.Items = &spec.SchemaOrArray{Schema: s.Items.build(ref)}
	}
	for _, choice := range s.OneOf {
		built.OneOf = append(built.OneOf, *choice.build(ref))
	}
	if s.Properties != nil {
		built.Properties = make(map[string]spec.Schema, len(s.Properties))
	}
	for name, property := range s.Properties {
		built.Properties[name] = *property.build(ref)
	}
	if s.AdditionalProperties != nil {
		built.AdditionalProperties = &spec.SchemaOrBool{Allows: true, Schema: s.AdditionalProperties.build(ref)}
	}
	if s.V2 != nil {
		built.AddExtension(common.ExtensionV2Schema, *s.V2.build(ref))
	}
	return built
}
