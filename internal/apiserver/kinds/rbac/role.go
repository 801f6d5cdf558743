// Package rbac holds the rules of roles and their bindings.
package rbac

import (
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

// Rules returns the rules of the package's kinds.
func Rules(rel release.Release) []*rules.Bound {
	return []*rules.Bound{
		rules.For[*rbacv1.Role]{
			AnyPrefixOnUpdate: true,
			Name:              check.NameIsWholeSegment, CreateOnUpdate: true,
			Validate: check.Object(func(at check.At, role *rbacv1.Role) { validatePolicy(at, role.Rules, true) }),
		}.Bind(),
		rules.For[*rbacv1.ClusterRole]{
			AnyPrefixOnUpdate: true,
			Name:              check.NameIsWholeSegment, CreateOnUpdate: true,
			Validate: check.Object(validateClusterRole),
		}.Bind(),
		bindingRules(rel, func(b *rbacv1.RoleBinding) (*rbacv1.RoleRef, []rbacv1.Subject) { return &b.RoleRef, b.Subjects }),
		bindingRules(rel, func(b *rbacv1.ClusterRoleBinding) (*rbacv1.RoleRef, []rbacv1.Subject) { return &b.RoleRef, b.Subjects }),
	}
}

func validateClusterRole(at check.At, role *rbacv1.ClusterRole) {
	validatePolicy(at, role.Rules, false)
	if role.AggregationRule == nil {
		return
	}
	at = at.Child("aggregationRule", "clusterRoleSelectors")
	if len(role.AggregationRule.ClusterRoleSelectors) == 0 {
		at.Required("at least one clusterRoleSelector required if aggregationRule is non-nil")
	}
	for i, selector := range role.AggregationRule.ClusterRoleSelectors {
		at.Index(i).LabelSelector(&selector)
		if _, err := metav1.LabelSelectorAsSelector(&selector); err != nil {
			at.Index(i).Invalid(nil, "invalid label selector.")
		}
	}
}

func validatePolicy(role check.At, policy []rbacv1.PolicyRule, namespaced bool) {
	for i, rule := range policy {
		at := role.Child("rules").Index(i)
		if len(rule.Verbs) == 0 {
			at.Child("verbs").Required("verbs must contain at least one value")
		}
		if urls := rule.NonResourceURLs; len(urls) > 0 {
			if namespaced {
				at.Child("nonResourceURLs").Invalid(urls, "namespaced rules cannot apply to non-resource URLs")
			}
			if len(rule.APIGroups)+len(rule.Resources)+len(rule.ResourceNames) > 0 {
				at.Child("nonResourceURLs").Invalid(urls, "rules cannot apply to both regular resources and non-resource URLs")
			}
			continue
		}
		if len(rule.APIGroups) == 0 {
			at.Child("apiGroups").Required("resource rules must supply at least one api group")
		}
		if len(rule.Resources) == 0 {
			at.Child("resources").Required("resource rules must supply at least one resource")
		}
	}
}
