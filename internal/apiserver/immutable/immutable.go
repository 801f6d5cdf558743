// Package immutable finds the changes that the API server would refuse in an update, but accept in a new object. It has no
// rules of its own: it runs the server's validation, and a CRD's transition rules.
package immutable

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"kinship.dev/kinship/internal/apiserver/kinds"
	"kinship.dev/kinship/internal/apiserver/kinds/service"
	"kinship.dev/kinship/internal/kube/catalog"
)

// Checker checks updates by the rules of the newest release. The zero value is ready to use. It is not safe for concurrent use.
type Checker struct {
	custom map[runtimeschema.GroupVersionKind]*customRules
}

// customRules are the compiled rules of one version of a CRD. validator is nil if it has none.
type customRules struct {
	schema    *schema.Structural
	validator *cel.Validator
}

// Changes returns why old cannot be updated to obj. Both have the same apiVersion, and neither is changed. crd returns the CRD of
// a custom resource, or nil.
func (c *Checker) Changes(
	obj, old *unstructured.Unstructured, crd func() *apiextensionsv1.CustomResourceDefinition,
) (field.ErrorList, error) {
	gvk := obj.GroupVersionKind()
	if kind := catalog.Builtin().ByKind(gvk); kind != nil {
		return builtinChanges(kind, obj, old)
	}
	if c.custom[gvk] == nil {
		if c.custom == nil {
			c.custom = map[runtimeschema.GroupVersionKind]*customRules{}
		}
		c.custom[gvk] = compile(crd(), gvk.Version)
	}
	return c.custom[gvk].changes(obj.DeepCopy().Object, old.DeepCopy().Object), nil
}

func builtinChanges(kind *catalog.Kind, obj, old *unstructured.Unstructured) (field.ErrorList, error) {
	rules := kinds.Rules(catalog.Builtin().Release(), kind)
	after, before := kind.New(), kind.New()
	for from, typed := range map[*unstructured.Unstructured]catalog.Object{obj: after, old: before} {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(from.Object, typed); err != nil {
			return nil, fmt.Errorf("it is not a valid %s: %w", obj.GetKind(), err)
		}
		rules.Default(typed)
	}
	if svc, isService := after.(*corev1.Service); isService {
		service.CompleteAddresses(svc, before.(*corev1.Service))
	}
	update := rules.Updates[""]
	update.Prepare(after, before)
	if errs := update.Validate(after, before); len(errs) > 0 {
		return without(errs, rules.ValidateCreate(after)), nil
	}
	return nil, nil
}

// compile returns empty rules for a CRD that is nil, or whose schema the server would not serve.
func compile(crd *apiextensionsv1.CustomResourceDefinition, version string) *customRules {
	if crd == nil {
		return &customRules{}
	}
	i := slices.IndexFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == version })
	if i < 0 || crd.Spec.Versions[i].Schema == nil || crd.Spec.Versions[i].Schema.OpenAPIV3Schema == nil {
		return &customRules{}
	}
	var internal apiextensions.JSONSchemaProps
	toInternal := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps
	if toInternal(crd.Spec.Versions[i].Schema.OpenAPIV3Schema, &internal, nil) != nil {
		return &customRules{}
	}
	structural, err := schema.NewStructural(&internal)
	if err != nil {
		return &customRules{}
	}
	return &customRules{structural, cel.NewValidator(structural, true, celconfig.PerCallLimit)}
}

func (r *customRules) changes(obj, old map[string]any) field.ErrorList {
	if r.validator == nil {
		return nil
	}
	defaulting.Default(obj, r.schema)
	defaulting.Default(old, r.schema)
	validate := func(old map[string]any) field.ErrorList {
		errs, _ := r.validator.Validate(context.Background(), nil, r.schema, obj, old, celconfig.RuntimeCELCostBudget)
		return errs
	}
	return without(validate(old), validate(obj))
}

// without drops the errors that the new object has by itself, since replacing it would not help with those.
func without(errs, own field.ErrorList) field.ErrorList {
	return slices.DeleteFunc(errs, func(err *field.Error) bool {
		return slices.ContainsFunc(own, func(other *field.Error) bool { return other.Field == err.Field && other.Detail == err.Detail })
	})
}
