package registry

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/conversion"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource/tableconvertor"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/version"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"kinship.dev/kinship/internal/apiserver/openapi"
	"kinship.dev/kinship/internal/apiserver/webhook"
	"kinship.dev/kinship/internal/kube/catalog"
)

// customKind is what all versions of a CustomResourceDefinition share.
type customKind struct {
	crd                        *apiextensionsv1.CustomResourceDefinition
	versions                   map[string]customVersion
	storageVersion             schema.GroupVersion
	convertor, unsafeConvertor runtime.ObjectConvertor
	typeConverter              func() (managedfields.TypeConverter, error)
	// skippedConversion returns a warning while the conversion webhook is only assumed to work.
	skippedConversion func() string
}

type customVersion struct {
	*apiextensionsv1.CustomResourceDefinitionVersion
	schema     *apiextensions.JSONSchemaProps
	structural *structuralschema.Structural
}

func newCustomKind(crd *apiextensionsv1.CustomResourceDefinition, hooks *webhook.Dialer) (*customKind, error) {
	c := &customKind{
		crd: crd, versions: map[string]customVersion{},
		skippedConversion: func() string { return hooks.SkippedConversion(crd) },
		typeConverter:     sync.OnceValues(func() (managedfields.TypeConverter, error) { return openapi.CustomTypeConverter(crd) }),
	}
	for i := range crd.Spec.Versions {
		v, err := newCustomVersion(&crd.Spec.Versions[i])
		if err != nil {
			return nil, fmt.Errorf("read the schema of %s, version %s: %w", crd.Name, v.Name, err)
		}
		c.versions[v.Name] = v
		if v.Storage {
			c.storageVersion = schema.GroupVersion{Group: crd.Spec.Group, Version: v.Name}
		}
	}
	factory, err := conversion.NewCRConverterFactory(hooks, hooks.Configure)
	if err == nil {
		c.convertor, c.unsafeConvertor, err = factory.NewConverter(crd)
	}
	if err != nil {
		return nil, fmt.Errorf("prepare conversion for %s: %w", crd.Name, err)
	}
	return c, nil
}

func newCustomVersion(source *apiextensionsv1.CustomResourceDefinitionVersion) (v customVersion, err error) {
	v = customVersion{CustomResourceDefinitionVersion: source, schema: &apiextensions.JSONSchemaProps{}}
	// CRD validation guarantees that there is a schema.
	err = apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(source.Schema.OpenAPIV3Schema, v.schema, nil)
	if err != nil {
		return v, err
	}
	if v.structural, err = structuralschema.NewStructural(v.schema); err != nil {
		return v, err
	}
	v.structural = v.structural.DeepCopy() // It shares its defaults with v.schema, and pruning changes them.
	return v, defaulting.PruneDefaults(v.structural)
}

func (r *Registry) newCustom(c *customKind, kind *catalog.Kind, g *gate) (*Resource, error) {
	v := c.versions[kind.Version]
	objectValidator, err := newSchemaValidator(r.release, v.schema)
	if err != nil {
		return nil, fmt.Errorf("compile the schema of %s: %w", kind, err)
	}
	var subresources apiextensions.CustomResourceSubresources
	if v.Subresources != nil {
		toInternal := apiextensionsv1.Convert_v1_CustomResourceSubresources_To_apiextensions_CustomResourceSubresources
		err = toInternal(v.Subresources, &subresources, nil)
	}
	var statusValidator validation.SchemaValidator
	if status, ok := v.schema.Properties["status"]; ok && subresources.Status != nil && err == nil {
		statusValidator, err = newSchemaValidator(r.release, &status)
	}
	if err != nil {
		return nil, fmt.Errorf("prepare the subresources of %s: %w", kind, err)
	}
	strategy := customresource.NewStrategy(catalog.Scheme, kind.Namespaced, kind.GVK(), objectValidator, statusValidator, v.structural,
		subresources.Status, subresources.Scale, v.SelectableFields)
	// If a column cannot be parsed, New still returns a convertor for the columns before it.
	table, _ := tableconvertor.New(v.columns())
	format := customFormat{c, kind.GVK()}
	b := behaviour{
		kind:      kind,
		newObject: func() runtime.Object { return newUnstructured(kind.GVK()) },
		newList: func() runtime.Object {
			list := &unstructured.UnstructuredList{}
			list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.ListName))
			return list
		},
		codec: customCodec{format},
		wire: wireFormat{
			serializer: format, creater: format, defaulter: format,
			convertor: c.convertor, unsafeConvertor: c.unsafeConvertor, unstructured: true,
		},
		table:         table,
		predicate:     strategy.MatchCustomResourceDefinitionStorage,
		typeConverter: c.typeConverter,
		create:        strategy, deletion: strategy,
		updates: map[string]updateStrategy{"": strategy},
		scaler:  c.scaler(v),
		gate:    g,

		convertsByWebhook: c.crd.Spec.Conversion != nil && c.crd.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter,
	}
	if subresources.Status != nil {
		b.updates["status"] = customresource.NewStatusStrategy(strategy)
		if !r.release.AtLeast(36) {
			b.updates["status"] = managesMetadata{b.updates["status"]}
		}
	}
	if !r.release.AtLeast(35) {
		b.nameTypesInRuleErrors(v.structural)
	}
	resource := r.newResource(b, nil)
	resource.Warning, resource.skippedConversion = c.deprecation(v), c.skippedConversion
	return resource, nil
}

// managesMetadata is the status strategy before 1.36, whose writer becomes the manager of metadata that it sent in vain.
type managesMetadata struct{ updateStrategy }

func (s managesMetadata) GetResetFields() map[fieldpath.APIVersion]*fieldpath.Set {
	ignored := s.updateStrategy.GetResetFields()
	for version, fields := range ignored {
		ignored[version] = fields.Difference(fieldpath.NewSet(fieldpath.MakePathOrDie("metadata")))
	}
	return ignored
}

func (v customVersion) columns() []apiextensionsv1.CustomResourceColumnDefinition {
	if len(v.AdditionalPrinterColumns) > 0 {
		return v.AdditionalPrinterColumns
	}
	return []apiextensionsv1.CustomResourceColumnDefinition{{
		Name: "Age", Type: "date", JSONPath: ".metadata.creationTimestamp", Description: "The time since the object was created.",
	}}
}

func (c *customKind) deprecation(v customVersion) string {
	if !v.Deprecated {
		return ""
	}
	if v.DeprecationWarning != nil {
		return *v.DeprecationWarning
	}
	spec := c.crd.Spec
	warning := fmt.Sprintf("%s/%s %s is deprecated", spec.Group, v.Name, spec.Names.Kind)
	best := v.Name
	for _, other := range spec.Versions {
		usable := apihelpers.HasServedCRDVersion(c.crd, other.Name) && !other.Deprecated
		if usable && version.CompareKubeAwareVersionStrings(other.Name, best) > 0 {
			best = other.Name
		}
	}
	if best != v.Name {
		warning += fmt.Sprintf("; use %s/%s %s", spec.Group, best, spec.Names.Kind)
	}
	return warning
}

func (v customVersion) scale() *apiextensionsv1.CustomResourceSubresourceScale {
	if v.Subresources == nil {
		return nil
	}
	return v.Subresources.Scale
}

func (c *customKind) scaler(v customVersion) *scaler {
	scale := v.scale()
	if scale == nil {
		return nil
	}
	content := func(obj catalog.Object) map[string]any { return obj.(*unstructured.Unstructured).Object }
	wanted := splitPath(scale.SpecReplicasPath)
	s := &scaler{
		get: func(obj catalog.Object, into *autoscalingv1.Scale) error {
			spec, _, err := unstructured.NestedInt64(content(obj), wanted...)
			if err != nil {
				return err
			}
			status, _, err := unstructured.NestedInt64(content(obj), splitPath(scale.StatusReplicasPath)...)
			into.Spec.Replicas, into.Status.Replicas = int32(spec), int32(status)
			if err == nil && scale.LabelSelectorPath != nil {
				into.Status.Selector, _, err = unstructured.NestedString(content(obj), splitPath(*scale.LabelSelectorPath)...)
			}
			return err
		},
		check: func(obj catalog.Object) error {
			if _, found, _ := unstructured.NestedFieldNoCopy(content(obj), wanted...); !found {
				return apierrors.NewInternalError(fmt.Errorf("the spec replicas field %q does not exist", scale.SpecReplicasPath))
			}
			return nil
		},
		set: func(obj catalog.Object, replicas int32) error {
			return unstructured.SetNestedField(content(obj), int64(replicas), wanted...)
		},
		paths: managedfields.ResourcePathMappings{},
	}
	for name, other := range c.versions {
		var path fieldpath.Path
		if other.scale() != nil {
			for _, step := range splitPath(other.scale().SpecReplicasPath) {
				path = append(path, fieldpath.PathElement{FieldName: &step})
			}
		}
		s.paths[c.crd.Spec.Group+"/"+name] = path
	}
	return s
}

func splitPath(jsonPath string) []string {
	return slices.DeleteFunc(strings.Split(jsonPath, "."), func(step string) bool { return step == "" })
}
