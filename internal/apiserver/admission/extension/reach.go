package extension

import (
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
)

// reach is the rules of some webhooks or policies. Kubernetes' matchers read the namespace before
// they look at a rule, so this keeps from them the requests that no rule could match in any version.
type reach []v1.RuleWithOperations

func (r reach) coversRequest(a admission.Attributes) bool {
	return r.covers(a.GetOperation(), a.GetResource().GroupResource(), a.GetSubresource())
}

func (r reach) covers(operation admission.Operation, resource schema.GroupResource, subresource string) bool {
	// Events alone have an equivalent in another group.
	anyGroup := resource.Resource == "events"
	namesResource := func(pattern string) bool {
		main, sub, _ := strings.Cut(pattern, "/")
		return (main == "*" || main == resource.Resource) && (sub == "*" || sub == subresource)
	}
	for i := range r {
		rule := &r[i]
		if admits(rule.Operations, v1.OperationType(operation)) && (anyGroup || admits(rule.APIGroups, resource.Group)) &&
			slices.ContainsFunc(rule.Resources, namesResource) {
			return true
		}
	}
	return false
}

func admits[S ~string](patterns []S, value S) bool {
	return slices.Contains(patterns, value) || slices.Contains(patterns, "*")
}
