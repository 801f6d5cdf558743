package openapi

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/kube/unknownfields"
)

// backdate turns the libraries' definition into that of an older release.
func (m *models) backdate(name string, definition *common.OpenAPIDefinition) {
	s := &definition.Schema
	m.removeMissing(name, definition)
	for _, field := range m.release.FlippedRequirements() {
		if !isIn(name, field) {
			continue
		}
		if i := slices.Index(s.Required, field.Name); i >= 0 {
			s.Required = slices.Delete(s.Required, i, i+1)
		} else {
			s.Required = append(s.Required, field.Name)
		}
	}
	for field, values := range m.release.MissingValues() {
		if property := s.Properties[field.Name]; isIn(name, field) {
			property.Enum = slices.DeleteFunc(property.Enum, func(value any) bool { return slices.Contains(values, value.(string)) })
			s.Properties[field.Name] = property
		}
	}
}

// isIn reports whether a field belongs to the definition with that name.
func isIn(name string, field release.Field) bool {
	pkg, isType := strings.CutSuffix(name, field.Type)
	return isType && strings.HasSuffix(pkg, "."+strings.ReplaceAll(field.Package, "/", ".")+".")
}

// removeMissing takes from a definition the fields that the release lacks, and the dependencies that only they had.
func (m *models) removeMissing(name string, definition *common.OpenAPIDefinition) {
	properties := definition.Schema.Properties
	for _, field := range m.release.MissingFields() {
		if !isIn(name, field) {
			continue
		}
		delete(properties, field.Name)
		definition.Schema.Required = slices.DeleteFunc(definition.Schema.Required, func(name string) bool { return name == field.Name })
		definition.Dependencies = slices.DeleteFunc(definition.Dependencies, func(dependency string) bool {
			for _, property := range properties {
				if refersTo(&property, m.refPrefix+dependency) {
					return false
				}
			}
			return true
		})
	}
}

func refersTo(s *spec.Schema, ref string) bool {
	switch {
	case s == nil:
		return false
	case s.Items != nil:
		return refersTo(s.Items.Schema, ref)
	case s.AdditionalProperties != nil:
		return refersTo(s.AdditionalProperties.Schema, ref)
	}
	return s.Ref.String() == ref
}

// olderConverter is the converter of a release that is not the newest. Its schema lacks some fields of the Go types.
type olderConverter struct {
	managedfields.TypeConverter
	release release.Release
}

// ObjectToTyped hides the unknown fields that a Go value shows even when they are empty.
func (c olderConverter) ObjectToTyped(obj runtime.Object, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	if unknown := unknownfields.In(c.release, obj); unknown.Encoded() {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
		if err != nil {
			return nil, err
		}
		unknown.Remove(content)
		obj = &unstructured.Unstructured{Object: content}
	}
	return c.TypeConverter.ObjectToTyped(obj, options...)
}
