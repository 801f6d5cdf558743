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
	"k8s.io/apiextensions-apiserver/pkg/registry/customresourcedefinition"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/catalog"
)

type definition = apiextensionsv1.CustomResourceDefinition

// Rules returns the rules of the group's one kind.
func Rules() []*rules.Bound {
	return []*rules.Bound{rules.For[*definition]{
		// The library's validation checks the name, against the spec.
		Name:           func(string, bool) []string { return nil },
		BareFinalizers: true,
		Default:        apiextensionsv1.SetObjectDefaults_CustomResourceDefinition,
		PrepareCreate:  func(crd *definition, _ time.Time) { NoteStorageVersion(crd) },
		PrepareUpdate:  func(crd, _ *definition) { NoteStorageVersion(crd) },
		ValidateCreate: func(crd *definition) field.ErrorList {
			return validate(crd, crd, func(ctx context.Context, crd, _ *apiextensions.CustomResourceDefinition) field.ErrorList {
				return validation.ValidateCustomResourceDefinition(ctx, crd)
			})
		},
		ValidateUpdate: func(crd, old *definition) field.ErrorList {
			return validate(crd, old, validation.ValidateCustomResourceDefinitionUpdate)
		},
		Warn:           warn,
		Changed:        rules.SpecChanged[*definition],
		RequireVersion: true,
		BeginDeletion:  beginDeletion,
		Parts: map[string]rules.Part[*definition]{"status": {
			Prepare: func(crd, old *definition) {
				rules.KeepMetadata(crd, old)
				// The stored versions default from the spec, which has only now been put back.
				apiextensionsv1.SetDefaults_CustomResourceDefinition(crd)
			},
			Validate: func(crd, old *definition) field.ErrorList {
				return validate(withoutSchemas(crd), withoutSchemas(old), validation.ValidateUpdateCustomResourceDefinitionStatus)
			},
			Ignores: []string{"metadata"},
		}},
		Columns: columns(),
	}.Bind()}
}

// NoteStorageVersion adds the version in which new objects are stored to those that the status lists.
func NoteStorageVersion(crd *definition) {
	version, err := apihelpers.GetCRDStorageVersion(crd)
	if err == nil && !slices.Contains(crd.Status.StoredVersions, version) {
		crd.Status.StoredVersions = append(slices.Clip(crd.Status.StoredVersions), version)
	}
}

func beginDeletion(crd *definition, now time.Time) {
	if !slices.Contains(crd.Finalizers, apiextensionsv1.CustomResourceCleanupFinalizer) {
		crd.Finalizers = append(crd.Finalizers, apiextensionsv1.CustomResourceCleanupFinalizer)
	}
	SetCondition(crd, now, apiextensionsv1.Terminating, true, "InstanceDeletionPending",
		"CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon")
}

// SetCondition sets a condition, and reports whether that changed it.
func SetCondition(crd *definition, now time.Time, name apiextensionsv1.CustomResourceDefinitionConditionType, holds bool, reason, message string) bool {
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
	if existing.Status == condition.Status {
		condition.LastTransitionTime = existing.LastTransitionTime
	}
	changed := *existing != condition
	*existing = condition
	return changed
}

// withoutSchemas spares a status update the conversion of what may be megabytes.
func withoutSchemas(crd *definition) *definition {
	light := *crd
	light.Spec.Versions = slices.Clone(crd.Spec.Versions)
	for i := range light.Spec.Versions {
		light.Spec.Versions[i].Schema = nil
	}
	return &light
}

func validate(crd, old *definition, check func(ctx context.Context, crd, old *apiextensions.CustomResourceDefinition) field.ErrorList) field.ErrorList {
	internal, internalOld, err := toInternal(crd, old)
	if err != nil {
		return field.ErrorList{field.Invalid(field.NewPath("spec"), field.OmitValueType{}, err.Error())}
	}
	// The checks that all kinds share have run already.
	return slices.DeleteFunc(check(context.Background(), internal, internalOld), func(err *field.Error) bool {
		own := (err.Field == "metadata.name" || err.Field == "metadata.generateName") && err.Type != field.ErrorTypeRequired || strings.HasPrefix(err.Field, "metadata.annotations[")
		return strings.HasPrefix(err.Field, "metadata.") && !own
	})
}

func warn(crd, old *definition) []string {
	strategy := customresourcedefinition.NewStrategy(catalog.Scheme)
	if old == nil {
		old = &definition{}
	}
	internal, internalOld, err := toInternal(crd, old)
	if err != nil {
		return nil // Validation has refused it.
	}
	return strategy.WarningsOnUpdate(context.Background(), internal, internalOld)
}

// toInternal converts to the type on which the library's checks work.
func toInternal(crd, old *definition) (internal, internalOld *apiextensions.CustomResourceDefinition, err error) {
	convert := func(in *definition) *apiextensions.CustomResourceDefinition {
		out := &apiextensions.CustomResourceDefinition{}
		if err == nil {
			err = apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(in, out, nil)
		}
		return out
	}
	internal = convert(crd)
	if internalOld = internal; old != crd {
		internalOld = convert(old)
	}
	return internal, internalOld, err
}

func columns() []rules.Column[*definition] {
	return []rules.Column[*definition]{
		rules.NameColumn[*definition](),
		rules.Text("Created At", "When the definition was created.", func(crd *definition) string {
			return crd.CreationTimestamp.UTC().Format(time.RFC3339)
		}),
	}
}
