// Package policy holds the rules of PodDisruptionBudgets.
package policy

import (
	"strconv"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
)

type budget = *policyv1.PodDisruptionBudget

// Rules returns the rules of the package's kinds.
func Rules() []*rules.Bound {
	return []*rules.Bound{rules.For[budget]{
		Name: check.NameIsPathSegment, BareFinalizers: true, LateMetadata: true, RequireVersion: true,
		Changed:  rules.SpecChanged[budget],
		Validate: check.Object(validate),
		Parts:    map[string]rules.Part[budget]{"status": {Validate: check.Change(validateStatus)}},
		Columns: []rules.Column[budget]{
			rules.NameColumn[budget](),
			rules.Text("Min Available", "The Pods that must stay.", func(b budget) string { return shareText(b.Spec.MinAvailable) }),
			rules.Text("Max Unavailable", "The Pods that may be missing.", func(b budget) string { return shareText(b.Spec.MaxUnavailable) }),
			rules.Number("Allowed Disruptions", "The Pods that may be evicted now.", func(b budget) int64 {
				return int64(b.Status.DisruptionsAllowed)
			}),
			rules.AgeColumn[budget](),
		},
	}.Bind()}
}

func validate(at check.At, b budget) {
	at, spec := at.Child("spec"), &b.Spec
	if spec.MinAvailable != nil && spec.MaxUnavailable != nil {
		at.Invalid(spec, "minAvailable and maxUnavailable cannot be both set")
	}
	validateShare(at.Child("minAvailable"), spec.MinAvailable)
	validateShare(at.Child("maxUnavailable"), spec.MaxUnavailable)
	at.Child("selector").LabelSelector(spec.Selector)
	check.OneOfIfSet(at.Child("unhealthyPodEvictionPolicy"), spec.UnhealthyPodEvictionPolicy, policyv1.AlwaysAllow, policyv1.IfHealthyBudget)
}

func validateShare(at check.At, share *intstr.IntOrString) {
	switch {
	case share == nil:
	case share.Type == intstr.Int:
		check.NonNegative(at, share.IntVal)
	case at.Format(share.StrVal, validation.IsValidPercent):
		if percent, err := strconv.Atoi(strings.TrimSuffix(share.StrVal, "%")); err != nil || percent > 100 {
			at.Invalid(share.StrVal, "must not be greater than 100%")
		}
	}
}

func validateStatus(at check.At, b, _ budget) {
	at, status := at.Child("status"), &b.Status
	at.Add(metavalidation.ValidateConditions(status.Conditions, at.Child("conditions").Path())...)
	check.NonNegative(at.Child("disruptionsAllowed"), status.DisruptionsAllowed)
	check.NonNegative(at.Child("currentHealthy"), status.CurrentHealthy)
	check.NonNegative(at.Child("desiredHealthy"), status.DesiredHealthy)
	check.NonNegative(at.Child("expectedPods"), status.ExpectedPods)
}

func shareText(share *intstr.IntOrString) string {
	if share == nil {
		return "N/A"
	}
	return share.String()
}
