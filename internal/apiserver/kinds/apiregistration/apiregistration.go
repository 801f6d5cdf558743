// Package apiregistration holds the rules of APIServices. Validation is kube-aggregator's own.
package apiregistration

import (
	"context"
	"time"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kube-aggregator/pkg/apis/apiregistration"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/kube-aggregator/pkg/apis/apiregistration/v1/helper"
	"k8s.io/kube-aggregator/pkg/apis/apiregistration/validation"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/apiservices"
	"kinship.dev/kinship/internal/kube/release"
)

type apiService = *apiregistrationv1.APIService

// Rules returns the rules of the package's kinds.
func Rules(release.Release) []*rules.Bound {
	return []*rules.Bound{rules.For[apiService]{
		// The library's validation includes the metadata.
		Name: check.NameIsWholeSegment, LateMetadata: true, AnyPrefixOnUpdate: true,
		BareFinalizers: true, RequireVersion: true,
		Default: apiregistrationv1.SetObjectDefaults_APIService,
		PrepareCreate: func(s apiService, now time.Time) {
			if s.Spec.Service == nil {
				apiservices.LocalAvailability().SetOn(s, now)
			}
		},
		Validate: func(s apiService) field.ErrorList {
			return validation.ValidateAPIService(context.Background(), internal(s))
		},
		Parts: map[string]rules.Part[apiService]{"status": {
			Prepare: func(s, old apiService) {
				s.Labels, s.Annotations, s.Finalizers, s.OwnerReferences = old.Labels, old.Annotations, old.Finalizers, old.OwnerReferences
			},
			Validate: func(s, _ apiService) field.ErrorList {
				return validation.ValidateAPIServiceStatus(&internal(s).Status, field.NewPath("status"))
			},
			Ignores: []string{"metadata"},
		}},
		Columns: []rules.Column[apiService]{
			rules.NameColumn[apiService](),
			rules.Text("Service", "The Service that serves the API, or Local.", serviceCell),
			rules.Text("Available", "Whether the API answers, and if not, why.", availableCell),
			rules.AgeColumn[apiService](),
		},
	}.Bind()}
}

func internal(s apiService) *apiregistration.APIService {
	converted := &apiregistration.APIService{}
	utilruntime.Must(apiregistrationv1.Convert_v1_APIService_To_apiregistration_APIService(s, converted, nil)) // It only copies fields.
	return converted
}

func serviceCell(s apiService) string {
	if s.Spec.Service == nil {
		return "Local"
	}
	return s.Spec.Service.Namespace + "/" + s.Spec.Service.Name
}

func availableCell(s apiService) string {
	switch condition := helper.GetAPIServiceConditionByType(s, apiregistrationv1.Available); {
	case condition == nil:
		return string(apiregistrationv1.ConditionUnknown)
	case condition.Status == apiregistrationv1.ConditionTrue || condition.Reason == "":
		return string(condition.Status)
	default:
		return string(condition.Status) + " (" + condition.Reason + ")"
	}
}
