package main

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// shape is what the reference's OpenAPI says of a value.
type shape struct {
	// name is a named type's, such as "PodSpec".
	name string
	// form is a JSON type, or "map", "quantity", "int-or-string", "date-time", "byte" or "any".
	// An "alias" stands for its elem.
	form   string
	enum   []any
	fields []field
	// elem is the shape of a list's or a map's values.
	elem *shape
}

type field struct {
	name string
	// id is "Type.field".
	id       string
	shape    *shape
	required bool
	// mentions are the words that the description quotes. Many enumerations are listed only there.
	mentions []any
}

// schemas holds the OpenAPI document of each API version.
type schemas map[string]*document

type document struct {
	definitions object
	shapes      map[string]*shape
}

// describe gives a kind its shape.
func (all schemas) describe(ctx context.Context, reference *server, k *kind) error {
	if all[k.apiVersion] == nil {
		var text object
		if err := reference.call(ctx, http.MethodGet, "/openapi/v3"+groupPath(k.apiVersion), nil, &text); err != nil {
			return err
		}
		all[k.apiVersion] = &document{dig[object](text, "components", "schemas"), map[string]*shape{}}
	}
	d := all[k.apiVersion]
	for name, definition := range d.definitions {
		for _, gvk := range dig[[]any](definition, "x-kubernetes-group-version-kind") {
			apiVersion := strings.TrimPrefix(dig[string](gvk, "group")+"/"+dig[string](gvk, "version"), "/")
			if apiVersion == k.apiVersion && dig[string](gvk, "kind") == k.name {
				k.shape = d.named(name)
				return nil
			}
		}
	}
	delete(all, k.apiVersion)
	return fmt.Errorf("the reference's OpenAPI lacks %s", k)
}

func (d *document) named(name string) *shape {
	if d.shapes[name] == nil {
		s := &shape{name: name[strings.LastIndexByte(name, '.')+1:]}
		d.shapes[name] = s
		d.fill(s, d.definitions[name], s.name)
	}
	return d.shapes[name]
}

func (d *document) shapeOf(schema any, id string) *shape {
	if all := dig[[]any](schema, "allOf"); len(all) == 1 && dig[string](all[0], "$ref") != "" {
		schema = all[0]
	}
	if ref := dig[string](schema, "$ref"); ref != "" {
		return d.named(strings.TrimPrefix(ref, "#/components/schemas/"))
	}
	s := &shape{}
	d.fill(s, schema, id)
	return s
}

var quoted = regexp.MustCompile("[\"'`]([\\w*/.:-]{1,40})[\"'`]")

func (d *document) fill(s *shape, schema any, id string) {
	s.form, s.enum = dig[string](schema, "type"), dig[[]any](schema, "enum")
	properties, format := dig[object](schema, "properties"), dig[string](schema, "format")
	switch {
	case s.name == "Quantity":
		s.form = "quantity"
	case s.name == "JSONSchemaPropsOrArray" || s.name == "JSONSchemaPropsOrBool":
		s.form, s.elem = "alias", d.named("io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.v1.JSONSchemaProps")
	case format == "int-or-string" || dig[bool](schema, "x-kubernetes-int-or-string"):
		s.form = "int-or-string"
	case format == "date-time" || format == "byte":
		s.form = format
	case s.form == "array":
		s.elem = d.shapeOf(dig[object](schema, "items"), id)
	case dig[object](schema, "additionalProperties") != nil:
		s.form, s.elem = "map", d.shapeOf(dig[object](schema, "additionalProperties"), id)
	case s.form == "" || s.form == "object" && len(properties) == 0:
		s.form = "any"
	}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		f := field{name: name, id: id + "." + name, required: slices.Contains(dig[[]any](schema, "required"), any(name))}
		if f.shape = d.shapeOf(properties[name], f.id); f.shape.form == "alias" {
			f.shape = f.shape.elem
		}
		for _, match := range quoted.FindAllStringSubmatch(dig[string](properties[name], "description"), -1) {
			f.mentions = append(f.mentions, match[1])
		}
		s.fields = append(s.fields, f)
	}
}
