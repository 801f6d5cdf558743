package extension

import (
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
)

// reach is the combined rules of some webhooks or policies, used as a cheap pre-filter. Kubernetes' matchers fetch the
// namespace before they look at any rule, so requests that no rule could match, in any version, are never passed to them.
type reach []v1.RuleWithOperations

func (r reach) coversRequest(a admission.Attributes) bool {
	return r.covers(a.GetOperation(), a.GetResource().GroupResource(), a.GetSubresource())
}

func (r reach) covers(operation admission.Operation, resource schema.GroupResource, subresource string) bool {
	// Events are the only resource that is also served in another group.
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
