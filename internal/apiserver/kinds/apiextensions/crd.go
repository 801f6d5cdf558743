// Package apiextensions holds the rules of CustomResourceDefinitions.
package apiextensions

import (
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresourcedefinition"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

type crdV1 = apiextensionsv1.CustomResourceDefinition

// Rules returns the rules of the group's one kind.
func Rules(rel release.Release) []*rules.Bound {
	// A write to the status may change metadata, but before 1.36 it does not become its manager.
	var ignoredOnStatus []string
	if !rel.AtLeast(36) {
		ignoredOnStatus = []string{"metadata"}
	}
	return []*rules.Bound{rules.For[*crdV1]{
		// The library's validation checks the name against the spec.
		Name:           func(string, bool) []string { return nil },
		BareFinalizers: true,
		Default:        apiextensionsv1.SetObjectDefaults_CustomResourceDefinition,
		Gated:          rules.Gated(rel, dropGated),
		PrepareCreate:  func(crd *crdV1, _ time.Time) { NoteStorageVersion(crd) },
		PrepareUpdate:  func(crd, _ *crdV1) { NoteStorageVersion(crd) },
		ValidateCreate: func(crd *crdV1) field.ErrorList {
			return validate(crd, crd, func(ctx context.Context, crd, _ *apiextensions.CustomResourceDefinition) field.ErrorList {
				return validation.ValidateCustomResourceDefinition(ctx, crd)
			})
		},
		ValidateUpdate: func(crd, old *crdV1) field.ErrorList {
			return validate(crd, old, validation.ValidateCustomResourceDefinitionUpdate)
		},
		Warn:           func(crd, old *crdV1) []string { return warn(rel, crd, old) },
		Changed:        rules.SpecChanged[*crdV1],
		RequireVersion: true,
		BeginDeletion:  beginDeletion,
		Parts: map[string]rules.Part[*crdV1]{"status": {
			Prepare: func(crd, _ *crdV1) {
				crd.SetSelfLink("")
				// storedVersions defaults from the spec, which has only now been restored.
				apiextensionsv1.SetDefaults_CustomResourceDefinition(crd)
			},
			Validate: func(crd, old *crdV1) field.ErrorList {
				return validate(withoutSchemas(crd), withoutSchemas(old), validation.ValidateUpdateCustomResourceDefinitionStatus)
			},
			Ignores: ignoredOnStatus,
		}},
		Columns: columns(rel),
	}.Bind()}
}

func dropGated(gates *rules.Gates, crd *crdV1) {
	const gate = "CRDObservedGenerationTracking"
	rules.Drop(gates, gate, &crd.Status.ObservedGeneration)
	for i := range crd.Status.Conditions {
		rules.Drop(gates, gate, &crd.Status.Conditions[i].ObservedGeneration)
	}
}

// NoteStorageVersion adds the current storage version to status.storedVersions.
func NoteStorageVersion(crd *crdV1) {
	version, err := apihelpers.GetCRDStorageVersion(crd)
	if err == nil && !slices.Contains(crd.Status.StoredVersions, version) {
		crd.Status.StoredVersions = append(slices.Clip(crd.Status.StoredVersions), version)
	}
}

func beginDeletion(crd *crdV1, now time.Time) {
	if !slices.Contains(crd.Finalizers, apiextensionsv1.CustomResourceCleanupFinalizer) {
		crd.Finalizers = append(crd.Finalizers, apiextensionsv1.CustomResourceCleanupFinalizer)
	}
	SetCondition(crd, now, apiextensionsv1.Terminating, true, "InstanceDeletionPending",
		"CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon")
}

// SetCondition sets a condition, and reports whether that changed it.
func SetCondition(
	crd *crdV1, now time.Time, name apiextensionsv1.CustomResourceDefinitionConditionType, holds bool, reason, message string,
) bool {
	condition := apiextensionsv1.CustomResourceDefinitionCondition{
		Type: name, Status: apiextensionsv1.ConditionFalse, Reason: reason, Message: message, LastTransitionTime: metav1.NewTime(now),
	}
	if holds {
		condition.Status = apiextensionsv1.ConditionTrue
	}
	existing := apihelpers.FindCRDCondition(crd, name)
	if existing == nil {
		crd.Status.Conditions = append(crd.Status.Conditions, condition)
		return true
	}
	condition.ObservedGeneration = existing.ObservedGeneration // Kubernetes keeps what a client wrote, and sets none itself.
	if existing.Status == condition.Status {
		condition.LastTransitionTime = existing.LastTransitionTime
	}
	changed := *existing != condition
	*existing = condition
	return changed
}

// withoutSchemas drops the schemas, so that a status update does not convert what may be megabytes.
func withoutSchemas(crd *crdV1) *crdV1 {
	light := *crd
	light.Spec.Versions = slices.Clone(crd.Spec.Versions)
	for i := range light.Spec.Versions {
		light.Spec.Versions[i].Schema = nil
	}
	return &light
}

// validator is one of the library's validation functions, which take the internal type.
type validator func(ctx context.Context, crd, old *apiextensions.CustomResourceDefinition) field.ErrorList

func validate(crd, old *crdV1, check validator) field.ErrorList {
	internal, internalOld, err := toInternal(crd, old)
	if err != nil {
		return field.ErrorList{field.Invalid(field.NewPath("spec"), field.OmitValueType{}, err.Error())}
	}
	internal.Spec.SelectableFields = checkableFields(internal.Spec.SelectableFields, internal.Spec.Validation)
	for i := range internal.Spec.Versions {
		if version := &internal.Spec.Versions[i]; version.Schema != nil && version.Schema.OpenAPIV3Schema != nil {
			version.SelectableFields = checkableFields(version.SelectableFields, version.Schema)
		}
	}
	// The generic metadata validation has already run, so keep only the metadata errors that are specific to CRDs.
	return slices.DeleteFunc(check(context.Background(), internal, internalOld), func(err *field.Error) bool {
		aboutName := err.Field == "metadata.name" || err.Field == "metadata.generateName"
		specific := aboutName && err.Type != field.ErrorTypeRequired || strings.HasPrefix(err.Field, "metadata.annotations[")
		return strings.HasPrefix(err.Field, "metadata.") && !specific
	})
}

// checkableFields returns nil if the schema uses a keyword that CRDs lack, such as $ref. The library refuses that schema
// too, but would first panic on its selectable fields.
func checkableFields(fields []apiextensions.SelectableField, v *apiextensions.CustomResourceValidation) []apiextensions.SelectableField {
	if len(fields) > 0 && v != nil {
		if structural, _ := schema.NewStructural(v.OpenAPIV3Schema); structural == nil {
			return nil
		}
	}
	return fields
}

func warn(rel release.Release, crd, old *crdV1) []string {
	strategy := customresourcedefinition.NewStrategy(catalog.Scheme)
	if old == nil {
		old = &crdV1{}
	}
	internal, internalOld, err := toInternal(crd, old)
	if err != nil {
		return nil // Validation has refused it.
	}
	return slices.DeleteFunc(strategy.WarningsOnUpdate(context.Background(), internal, internalOld), func(warning string) bool {
		return !rel.AtLeast(37) && strings.HasPrefix(warning, "x-kubernetes-list-type: set for items")
	})
}

// toInternal converts to the type on which the library's checks work.
func toInternal(crd, old *crdV1) (internal, internalOld *apiextensions.CustomResourceDefinition, err error) {
	convert := func(in *crdV1) *apiextensions.CustomResourceDefinition {
		out := &apiextensions.CustomResourceDefinition{}
		if err == nil {
			err = apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(in, out, nil)
		}
		return out
	}
	internal = convert(crd)
	internalOld = internal
	if old != crd {
		internalOld = convert(old)
	}
	return internal, internalOld, err
}
