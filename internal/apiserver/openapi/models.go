package openapi

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"kinship.dev/kinship/internal/apiserver/openapi/definitions"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

const (
	v2RefPrefix  = "#/definitions/"
	v3RefPrefix  = "#/components/schemas/"
	gvkExtension = "x-kubernetes-group-version-kind"

	metaPackage        = "io.k8s.apimachinery.pkg.apis.meta.v1."
	patchModel         = metaPackage + "Patch"
	statusModel        = metaPackage + "Status"
	deleteOptionsModel = metaPackage + "DeleteOptions"
)

// models is a set of built-in OpenAPI definitions, with every definition that they refer to.
type models struct {
	refPrefix string
	byName    map[string]common.OpenAPIDefinition
	refs      map[string]spec.Ref
	release   release.Release
}

func newModels(rel release.Release, refPrefix string) *models {
	return &models{
		refPrefix: refPrefix, byName: map[string]common.OpenAPIDefinition{}, refs: map[string]spec.Ref{}, release: rel,
	}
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
		if !m.release.IsNewest() {
			m.backdate(name, &definition)
		}
		m.byName[name] = definition
		if err := m.add(definition.Dependencies...); err != nil {
			return err
		}
	}
	return nil
}

// addKind adds a kind's OpenAPI definition, and sets its x-kubernetes-group-version-kind.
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

// ref caches its results, because building a reference parses a URL.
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

// modelName is the name of a kind's schema: that of its Go type, or for a custom kind its group
// reversed, its version and its name.
func modelName(gvk schema.GroupVersionKind) string {
	if name, err := catalog.Scheme.ToOpenAPIDefinitionName(gvk); err == nil {
		return name
	}
	labels := strings.Split(gvk.Group, ".")
	slices.Reverse(labels)
	return strings.Join(append(labels, gvk.Version, gvk.Kind), ".")
}

func listModelName(kind *catalog.Kind) string {
	return modelName(kind.GroupVersion().WithKind(kind.ListName))
}

func markKind(s *spec.Schema, gvk schema.GroupVersionKind) {
	s.AddExtension(gvkExtension, []any{gvkValue(gvk)})
}

func gvkValue(gvk schema.GroupVersionKind) map[string]any {
	return map[string]any{"group": gvk.Group, "version": gvk.Version, "kind": gvk.Kind}
}
