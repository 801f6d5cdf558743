package quota

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/claimspec"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
)

type limitRange = *corev1.LimitRange

func limitRangeRules() *rules.Bound {
	return rules.For[limitRange]{
		Default: func(r limitRange) {
			for i := range r.Spec.Limits {
				defaultLimit(&r.Spec.Limits[i])
			}
		},
		// LimitRange is the only kind that can be created without a name. It is then named after its UID.
		PrepareCreate: func(r limitRange, _ time.Time) { r.Name = cmp.Or(r.Name, string(r.UID)) },
		Validate: check.Object(func(root check.At, r limitRange) {
			var types check.Seen[corev1.LimitType]
			for i := range r.Spec.Limits {
				at := root.Child("spec", "limits").Index(i)
				types.Unique(at.Child("type"), r.Spec.Limits[i].Type)
				validateLimit(at, &r.Spec.Limits[i])
			}
		}),
		CreateOnUpdate: true,
	}.Bind()
}

func defaultLimit(limit *corev1.LimitRangeItem) {
	claimspec.RoundUp(limit.Max, limit.Min, limit.Default, limit.DefaultRequest, limit.MaxLimitRequestRatio)
	if limit.Type == corev1.LimitTypeContainer {
		limit.Default = filled(limit.Default, limit.Max)
		limit.DefaultRequest = filled(filled(limit.DefaultRequest, limit.Default), limit.Min)
	}
}

func filled(list, from corev1.ResourceList) corev1.ResourceList {
	for name, amount := range from {
		if list == nil {
			list = corev1.ResourceList{}
		}
		if _, ok := list[name]; !ok {
			list[name] = amount.DeepCopy()
		}
	}
	return list
}

func validateLimit(at check.At, limit *corev1.LimitRangeItem) {
	switch name := string(limit.Type); limit.Type {
	case corev1.LimitTypeContainer:
	case corev1.LimitTypePod:
		for field, amounts := range map[string]corev1.ResourceList{"default": limit.Default, "defaultRequest": limit.DefaultRequest} {
			if len(amounts) > 0 {
				at.Child(field).Forbidden("may not be specified when `type` is 'Pod'")
			}
		}
	case corev1.LimitTypePersistentVolumeClaim:
		_, hasMin := limit.Min[corev1.ResourceStorage]
		if _, hasMax := limit.Max[corev1.ResourceStorage]; !hasMin && !hasMax {
			at.Child("limits").Required("either minimum or maximum storage value is required, but neither was provided")
		}
	default:
		if at.Child("type").QualifiedName(name) && !check.HasDomain(corev1.ResourceName(name)) {
			at.Child("type").Invalid(name, "must be a standard limit type or fully qualified")
		}
	}
	lists := map[string]corev1.ResourceList{"min": limit.Min, "max": limit.Max, "maxLimitRequestRatio": limit.MaxLimitRequestRatio}
	if limit.Type != corev1.LimitTypePod {
		lists["default"], lists["defaultRequest"] = limit.Default, limit.DefaultRequest
	}
	for field, amounts := range lists {
		for name := range amounts {
			if at := at.Child(field).Key(string(name)); limit.Type == corev1.LimitTypePod || limit.Type == corev1.LimitTypeContainer {
				at.ContainerResourceName(name)
			} else {
				at.ResourceName(name)
			}
		}
	}
	validateOrder(at, lists)
	validateRatios(at.Child("maxLimitRequestRatio"), limit)
}

func validateOrder(at check.At, lists map[string]corev1.ResourceList) {
	for _, rule := range []struct{ low, high, blamed, message string }{
		{"min", "max", "min", "min value %s is greater than max value %s"},
		{"min", "defaultRequest", "defaultRequest", "min value %s is greater than default request value %s"},
		{"defaultRequest", "max", "defaultRequest", "default request value %s is greater than max value %s"},
		{"defaultRequest", "default", "defaultRequest", "default request value %s is greater than default limit value %s"},
		{"min", "default", "default", "min value %s is greater than default value %s"},
		{"default", "max", "default", "default value %s is greater than max value %s"},
	} {
		for name, low := range lists[rule.low] {
			if high, ok := lists[rule.high][name]; ok && low.Cmp(high) > 0 {
				at.Child(rule.blamed).Key(string(name)).Invalid(lists[rule.blamed][name], fmt.Sprintf(rule.message, &low, &high))
			}
		}
	}
	for name, request := range lists["defaultRequest"] {
		if limit, ok := lists["default"][name]; ok && !check.CanOvercommit(name) && limit.Cmp(request) != 0 {
			at.Child("defaultRequest").Key(string(name)).Invalid(request,
				fmt.Sprintf("default value %s must equal to defaultRequest value %s in %s", &limit, &request, name))
		}
	}
}

// thousandths is MilliValue without its overflow.
func thousandths(amount resource.Quantity) float64 {
	if whole := amount.Value(); whole >= resource.MaxMilliValue {
		return float64(whole) * 1000
	}
	return float64(amount.MilliValue())
}

func validateRatios(list check.At, limit *corev1.LimitRangeItem) {
	for name, ratio := range limit.MaxLimitRequestRatio {
		at := list.Key(string(name))
		if ratio.Cmp(*resource.NewQuantity(1, resource.DecimalSI)) < 0 {
			at.Invalid(ratio, fmt.Sprintf("ratio %s is less than 1", &ratio))
		}
		low, hasMin := limit.Min[name]
		high, hasMax := limit.Max[name]
		if widest := thousandths(high) / thousandths(low); hasMin && hasMax && thousandths(ratio)/1000 > widest {
			at.Invalid(ratio, fmt.Sprintf("ratio %s is greater than max/min = %f", &ratio, widest))
		}
	}
}
