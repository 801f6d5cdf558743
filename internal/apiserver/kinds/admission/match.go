package admission

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

const maxConditions = 64

// defaultMatching makes a missing selector match everything.
func defaultMatching(policy **v1.MatchPolicyType, namespaces, objects **metav1.LabelSelector) {
	*policy = cmp.Or(*policy, new(v1.Equivalent))
	*namespaces, *objects = cmp.Or(*namespaces, &metav1.LabelSelector{}), cmp.Or(*objects, &metav1.LabelSelector{})
}

func validateMatching(at check.At, policy *v1.MatchPolicyType, namespaces, objects *metav1.LabelSelector) {
	check.OneOfIfSet(at.Child("matchPolicy"), policy, v1.Equivalent, v1.Exact)
	at.Child("namespaceSelector").LabelSelector(namespaces)
	at.Child("objectSelector").LabelSelector(objects)
}

func defaultRule(rule *v1.RuleWithOperations) { rule.Scope = cmp.Or(rule.Scope, new(v1.AllScopes)) }

func validateRule(at check.At, rule v1.RuleWithOperations) {
	validateWildcard(at.Child("operations"), rule.Operations, "operations")
	for i, operation := range rule.Operations {
		check.OneOf(at.Child("operations").Index(i), operation, v1.OperationAll, v1.Connect, v1.Create, v1.Delete, v1.Update)
	}
	validateWildcard(at.Child("apiGroups"), rule.APIGroups, "API groups")
	validateWildcard(at.Child("apiVersions"), rule.APIVersions, "API versions")
	for i, version := range rule.APIVersions {
		at.Child("apiVersions").Index(i).Present(version)
	}
	validateResources(at.Child("resources"), rule.Resources)
	check.OneOfIfSet(at.Child("scope"), rule.Scope, v1.AllScopes, v1.ClusterScope, v1.NamespacedScope)
}

func validateWildcard[S ~string](at check.At, values []S, plural string) {
	if len(values) == 0 {
		at.Required("")
	} else if len(values) > 1 && slices.Contains(values, "*") {
		at.Invalid(values, "if '*' is present, must not specify other "+plural)
	}
}

func validateResources(at check.At, resources []string) {
	if len(resources) == 0 {
		at.Required("")
	}
	var earlier check.Seen[string]
	var lastWhole string
	for i, text := range resources {
		if name, sub, ok := strings.Cut(text, "/"); at.Index(i).Present(text) && ok {
			for _, wider := range []string{name + "/*", "*/" + sub} {
				if earlier.Has(wider) {
					at.Index(i).Invalid(text, fmt.Sprintf("if '%s' is present, must not specify %s", wider, text))
				}
			}
		} else if text != "" {
			lastWhole = text
		}
		earlier.Repeats(text)
	}
	if len(resources) > 1 && earlier.Has("*/*") {
		at.Invalid(resources, "if '*/*' is present, must not specify other resources")
	}
	// Kubernetes lets "*" follow other resources, but not precede them.
	if earlier.Has("*") && lastWhole != "*" {
		at.Invalid(resources, "if '*' is present, must not specify other resources without subresources")
	}
}

func defaultMatchResources(match *v1.MatchResources) {
	if match == nil {
		return
	}
	defaultMatching(&match.MatchPolicy, &match.NamespaceSelector, &match.ObjectSelector)
	for _, list := range [][]v1.NamedRuleWithOperations{match.ResourceRules, match.ExcludeResourceRules} {
		for i := range list {
			defaultRule(&list[i].RuleWithOperations)
		}
	}
}

func validateMatchResources(at check.At, match *v1.MatchResources) {
	if match == nil {
		return
	}
	validateMatching(at, match.MatchPolicy, match.NamespaceSelector, match.ObjectSelector)
	lists := map[string][]v1.NamedRuleWithOperations{
		"resourceRules": match.ResourceRules, "excludeResourceRules": match.ExcludeResourceRules,
	}
	for name, list := range lists {
		for i, rule := range list {
			validateRule(at.Child(name).Index(i), rule.RuleWithOperations)
			var names check.Seen[string]
			for j, resourceName := range rule.ResourceNames {
				at := at.Child(name).Index(i).Child("resourceNames").Index(j)
				at.Format(resourceName, content.IsPathSegmentName)
				names.Unique(at, resourceName)
			}
		}
	}
}

func validateConditions(list check.At, conditions []v1.MatchCondition, hasParams bool) {
	if len(conditions) == 0 {
		return
	}
	list.MaxItems(len(conditions), maxConditions)
	compiler := newCompiler(list, hasParams)
	var names check.Seen[string]
	for i, condition := range conditions {
		compiler.condition(list.Index(i).Child("expression"), condition.Expression)
		if at := list.Index(i).Child("name"); at.Present(condition.Name) {
			at.QualifiedName(condition.Name)
			names.Unique(at, condition.Name)
		}
	}
}
