package rbac

import (
	"context"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
)

// Authorize allows the group system:masters everything, and other users what their bindings grant. Like
// Kubernetes' RBAC authorizer, it returns DecisionNoOpinion rather than DecisionDeny.
func (p *Policy) Authorize(_ context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
	who := a.GetUser()
	if who == nil {
		return authorizer.DecisionNoOpinion, "", nil
	}
	if slices.Contains(who.GetGroups(), user.SystemPrivilegedGroup) {
		return authorizer.DecisionAllow, "", nil
	}
	allows := matcherOf(a)
	defer p.read()()
	var missing []rbacv1.RoleRef
	for b := range p.bindingsOf(who, a.GetNamespace()) {
		rules, found := p.rulesOfRole(b.role, b.namespace)
		if !found {
			missing = append(missing, b.role)
		}
		for i := range rules {
			if allows(&rules[i]) {
				return authorizer.DecisionAllow, "RBAC: allowed by " + b.describe(who), nil
			}
		}
	}
	if len(missing) > 0 {
		return authorizer.DecisionNoOpinion, "RBAC: " + missingRoles(missing).Error(), nil
	}
	return authorizer.DecisionNoOpinion, "", nil
}

// RulesFor returns the rules that a user's bindings grant in a namespace. If a bound role is missing, it returns
// an error along with the rules of the other roles.
func (p *Policy) RulesFor(_ context.Context, who user.Info, namespace string) (
	resources []authorizer.ResourceRuleInfo, urls []authorizer.NonResourceRuleInfo, incomplete bool, err error,
) {
	rules, missing := p.held(who, namespace)
	for _, rule := range rules {
		if len(rule.Resources) > 0 {
			resources = append(resources, &authorizer.DefaultResourceRuleInfo{
				Verbs: rule.Verbs, APIGroups: rule.APIGroups, Resources: rule.Resources, ResourceNames: rule.ResourceNames,
			})
		}
		if len(rule.NonResourceURLs) > 0 {
			urls = append(urls, &authorizer.DefaultNonResourceRuleInfo{Verbs: rule.Verbs, NonResourceURLs: rule.NonResourceURLs})
		}
	}
	return resources, urls, false, missingRoles(missing)
}

// missingRoles returns a NotFound error for each role. The resource is in the singular, as in Kubernetes' authorizer.
func missingRoles(roles []rbacv1.RoleRef) error {
	errs := make([]error, len(roles))
	for i, role := range roles {
		errs[i] = apierrors.NewNotFound(rbacv1.Resource(strings.ToLower(role.Kind)), role.Name)
	}
	return utilerrors.NewAggregate(errs)
}

// matcherOf returns a function that says whether a rule allows the request.
func matcherOf(a authorizer.Attributes) func(*rbacv1.PolicyRule) bool {
	verb := a.GetVerb()
	if !a.IsResourceRequest() {
		path := a.GetPath()
		return func(rule *rbacv1.PolicyRule) bool {
			return lists(rule.Verbs, verb) && slices.ContainsFunc(rule.NonResourceURLs, func(url string) bool {
				return url == path || strings.HasSuffix(url, "*") && strings.HasPrefix(path, strings.TrimRight(url, "*"))
			})
		}
	}
	group, name := a.GetAPIGroup(), a.GetName()
	resource, ofAnyResource := a.GetResource(), ""
	if sub := a.GetSubresource(); sub != "" {
		resource, ofAnyResource = resource+"/"+sub, "*/"+sub
	}
	return func(rule *rbacv1.PolicyRule) bool {
		return lists(rule.APIGroups, group) && lists(rule.Verbs, verb) &&
			(lists(rule.Resources, resource) || ofAnyResource != "" && slices.Contains(rule.Resources, ofAnyResource)) &&
			(len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, name))
	}
}

// lists reports whether a rule's list has the value, or the wildcard.
func lists(values []string, value string) bool {
	return slices.ContainsFunc(values, func(listed string) bool { return listed == value || listed == "*" })
}
