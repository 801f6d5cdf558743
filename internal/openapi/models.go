package openapi

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"kinship.dev/kinship/internal/catalog"
	"kinship.dev/kinship/internal/openapi/definitions"
)

const (
	v2RefPrefix  = "#/definitions/"
	v3RefPrefix  = "#/components/schemas/"
	gvkExtension = "x-kubernetes-group-version-kind"
)

// models is a set of built-in definitions that holds everything to which they refer.
type models struct {
	refPrefix string
	byName    map[string]common.OpenAPIDefinition
	refs      map[string]spec.Ref
}

func newModels(refPrefix string) *models {
	return &models{refPrefix: refPrefix, byName: map[string]common.OpenAPIDefinition{}, refs: map[string]spec.Ref{}}
}

// add builds the named definitions and those on which they depend.
func (m *models) add(names ...string) error {
	for _, name := range names {
		if _, known := m.byName[name]; known {
			continue
		}
		build := definitions.Lookup(name)
		if build == nil {
			return fmt.Errorf("no OpenAPI definition of %s was generated", name)
		}
		definition := build(m.ref)
		m.byName[name] = definition
		if err := m.add(definition.Dependencies...); err != nil {
			return err
		}
	}
	return nil
}

// addKind adds a kind's definition, marked as that kind's.
func (m *models) addKind(gvk schema.GroupVersionKind) error {
	name, err := catalog.Scheme.ToOpenAPIDefinitionName(gvk)
	if err != nil {
		return err
	}
	if err := m.add(name); err != nil {
		return err
	}
	definition := m.byName[name]
	markKind(&definition.Schema, gvk)
	m.byName[name] = definition
	return nil
}

// ref remembers its results because making one parses a URL.
func (m *models) ref(name string) spec.Ref {
	ref, known := m.refs[name]
	if !known {
		ref = spec.MustCreateRef(m.refPrefix + name)
		m.refs[name] = ref
	}
	return ref
}

func (m *models) schemas() map[string]*spec.Schema {
	schemas := make(map[string]*spec.Schema, len(m.byName))
	for name, definition := range m.byName {
		schemas[name] = &definition.Schema
	}
	return schemas
}

func markKind(s *spec.Schema, gvk schema.GroupVersionKind) {
	s.AddExtension(gvkExtension, []any{map[string]any{"group": gvk.Group, "version": gvk.Version, "kind": gvk.Kind}})
}
