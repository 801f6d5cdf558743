// Package quota holds the rules of ResourceQuotas and LimitRanges.
package quota

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"kinship.dev/kinship/internal/apiserver/kinds/cell"
	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/claimspec"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
)

type quota = *corev1.ResourceQuota

// Rules returns the rules of the package's kinds.
func Rules() []*rules.Bound { return []*rules.Bound{quotaRules(), limitRangeRules()} }

func quotaRules() *rules.Bound {
	return rules.For[quota]{
		AnyPrefixOnUpdate: true,
		Default:           func(q quota) { claimspec.RoundUp(q.Spec.Hard, q.Status.Hard, q.Status.Used) },
		Validate:          check.Object(validateQuota),
		ValidateUpdate: check.Change(func(at check.At, q, old quota) {
			if !sets.New(q.Spec.Scopes...).Equal(sets.New(old.Spec.Scopes...)) {
				at.Child("spec", "scopes").Invalid(q.Spec.Scopes, "field is immutable")
			}
		}),
		ReturnDeleted: true,
		Parts: map[string]rules.Part[quota]{"status": {Validate: check.Change(func(at check.At, q, _ quota) {
			validateAmounts(at.Child("status", "hard"), q.Status.Hard)
			validateAmounts(at.Child("status", "used"), q.Status.Used)
		})}},
		Columns: []rules.Column[quota]{
			rules.NameColumn[quota](),
			rules.Text("Request", "The use of requests and counts.", func(q quota) string { return usage(q, false) }),
			rules.Text("Limit", "The use of limits.", func(q quota) string { return usage(q, true) }),
			rules.AgeColumn[quota](),
		},
	}.Bind()
}

func validateAmounts(list check.At, amounts corev1.ResourceList) {
	for name, amount := range amounts {
		at := list.Key(string(name))
		at.ResourceName(name)
		if !check.HasDomain(name) && !check.IsQuotaResource(name) {
			at.Invalid(name, "must be a standard resource for quota")
		}
		at.ResourceAmount(name, amount)
	}
}

func validateQuota(at check.At, q quota) {
	at, spec := at.Child("spec"), &q.Spec
	validateAmounts(at.Child("hard"), spec.Hard)
	validateScopes(at.Child("scopes"), at.Child("scopes"), spec.Scopes, spec.Hard)
	if spec.ScopeSelector == nil {
		return
	}
	at = at.Child("scopeSelector", "matchExpressions")
	var scopes []corev1.ResourceQuotaScope
	for _, requirement := range spec.ScopeSelector.MatchExpressions {
		scopes = append(scopes, requirement.ScopeName)
		validateRequirement(at, requirement)
	}
	validateScopes(at, at.Child("scopeName"), scopes, spec.Hard)
}

func hasValues(scope corev1.ResourceQuotaScope) bool {
	return scope == corev1.ResourceQuotaScopePriorityClass || scope == corev1.ResourceQuotaScopeVolumeAttributesClass
}

func validateRequirement(at check.At, r corev1.ScopedResourceSelectorRequirement) {
	if resourcesOf(r.ScopeName) != nil && !hasValues(r.ScopeName) && r.Operator != corev1.ScopeSelectorOpExists {
		at.Child("operator").Invalid(r.Operator, "must be 'Exists' when scope is any of ResourceQuotaScopeTerminating, "+
			"ResourceQuotaScopeNotTerminating, ResourceQuotaScopeBestEffort, ResourceQuotaScopeNotBestEffort "+
			"or ResourceQuotaScopeCrossNamespacePodAffinity")
	}
	switch r.Operator {
	case corev1.ScopeSelectorOpIn, corev1.ScopeSelectorOpNotIn:
		if len(r.Values) == 0 {
			at.Child("values").Required("must be at least one value when `operator` is 'In' or 'NotIn' for scope selector")
		}
	case corev1.ScopeSelectorOpExists, corev1.ScopeSelectorOpDoesNotExist:
		if len(r.Values) > 0 {
			at.Child("values").Invalid(r.Values, "must be no value when `operator` is 'Exist' or 'DoesNotExist' for scope selector")
		}
	default:
		at.Child("operator").Invalid(r.Operator, "not a valid selector operator")
	}
}

func validateScopes(at, nameAt check.At, scopes []corev1.ResourceQuotaScope, hard corev1.ResourceList) {
	for _, scope := range scopes {
		allowed := resourcesOf(scope)
		if allowed == nil {
			nameAt.Invalid(scope, "unsupported scope")
			continue
		}
		for name := range hard {
			if check.IsQuotaResource(name) && !slices.Contains(allowed, name) {
				at.Invalid(scopes, "unsupported scope applied to resource")
			}
		}
	}
	both := func(a, b corev1.ResourceQuotaScope) bool {
		return slices.Contains(scopes, a) && slices.Contains(scopes, b)
	}
	if both(corev1.ResourceQuotaScopeBestEffort, corev1.ResourceQuotaScopeNotBestEffort) ||
		both(corev1.ResourceQuotaScopeTerminating, corev1.ResourceQuotaScopeNotTerminating) {
		at.Invalid(scopes, "conflicting scopes")
	}
}

// resourcesOf returns the standard resources that a scope can limit, or nil for an unknown scope.
func resourcesOf(scope corev1.ResourceQuotaScope) []corev1.ResourceName {
	switch scope {
	case corev1.ResourceQuotaScopeBestEffort:
		return []corev1.ResourceName{corev1.ResourcePods}
	case corev1.ResourceQuotaScopeVolumeAttributesClass:
		return []corev1.ResourceName{corev1.ResourcePersistentVolumeClaims, corev1.ResourceRequestsStorage}
	case corev1.ResourceQuotaScopeTerminating, corev1.ResourceQuotaScopeNotTerminating, corev1.ResourceQuotaScopeNotBestEffort,
		corev1.ResourceQuotaScopePriorityClass, corev1.ResourceQuotaScopeCrossNamespacePodAffinity:
		return []corev1.ResourceName{
			corev1.ResourcePods, corev1.ResourceCPU, corev1.ResourceMemory,
			corev1.ResourceLimitsCPU, corev1.ResourceLimitsMemory, corev1.ResourceRequestsCPU, corev1.ResourceRequestsMemory,
		}
	}
	return nil
}

func usage(q quota, limits bool) string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(q.Status.Hard)), func(name corev1.ResourceName) bool {
		return strings.HasPrefix(string(name), "limits.") != limits
	})
	return strings.Join(cell.Each(names, func(name corev1.ResourceName) string {
		return fmt.Sprintf("%s: %s/%s", name, new(q.Status.Used[name]), new(q.Status.Hard[name]))
	}), ", ")
}
