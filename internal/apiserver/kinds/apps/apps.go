// Package apps holds the rules of the kinds in the API group of that name.
package apps

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

const (
	defaultRevisionHistory  = 10
	terminatingReplicasGate = "DeploymentReplicaSetTerminatingReplicas"
)

// Rules returns the rules of the group's kinds.
func Rules(rel release.Release) []*rules.Bound {
	return []*rules.Bound{deploymentRules(rel), replicaSetRules(rel), statefulSetRules(rel), daemonSetRules(rel), revisionRules()}
}

// validateSelector checks the selector in a controller's spec.
func validateSelector(spec check.At, selector *metav1.LabelSelector, kind string) {
	at := spec.Child("selector")
	if selector == nil {
		at.Required("")
		return
	}
	at.LabelSelector(selector)
	if len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		at.Invalid(selector, "empty selector is invalid for "+kind)
	}
}

// validateReplicated checks the selector and template of a Deployment or a ReplicaSet.
func validateReplicated(spec check.At, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) {
	validateSelector(spec, selector, "deployment")
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		spec.Child("selector").Invalid(selector, "invalid label selector")
		return
	}
	at := spec.Child("template")
	podspec.ValidateSelects(at, parsed, template)
	podspec.ValidateTemplate(at, template)
	podspec.ValidateLongRunning(at, &template.Spec, "ReplicaSet")
}

// selectorText formats a selector for the status of a Scale.
func selectorText(selector *metav1.LabelSelector) string {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return "" // Validation lets no such selector be stored.
	}
	return parsed.String()
}

// validateAmount checks a number or percentage of Pods, and returns it without its unit.
func validateAmount(at check.At, amount *intstr.IntOrString) int {
	if amount.Type == intstr.Int {
		check.NonNegative(at, amount.IntVal)
		return int(amount.IntVal)
	}
	problems := validation.IsValidPercent(amount.StrVal)
	for _, problem := range problems {
		at.Invalid(amount, problem)
	}
	if len(problems) > 0 {
		return amount.IntValue()
	}
	percent, _ := strconv.Atoi(strings.TrimSuffix(amount.StrVal, "%")) // Too many digits give the largest int.
	return percent
}

// validateShare is like validateAmount, but also rejects more than 100%.
func validateShare(at check.At, amount *intstr.IntOrString) int {
	value := validateAmount(at, amount)
	if strings.HasSuffix(amount.StrVal, "%") && value > 100 {
		at.Invalid(amount, "must not be greater than 100%")
	}
	return value
}

func validateCollisions(status check.At, count, old *int32) {
	at := status.Child("collisionCount")
	check.NonNegativeIfSet(at, count)
	if old != nil && (count == nil || *count < *old) {
		at.Invalid(ptr.Deref(count, 0), "cannot be decremented")
	}
}
