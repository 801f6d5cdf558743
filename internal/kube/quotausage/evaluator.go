// Package quotausage computes how much of a ResourceQuota each object uses. The admission plugin and the
// controller share it. It does no I/O.
package quotausage

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/apiserver/pkg/quota/v1/generic"
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/kube/catalog"
)

// Evaluator measures the objects of one kind. It cannot list them, so UsageStats must not be called.
type Evaluator struct {
	// The embedded evaluator counts the objects, and rules adds any other resources that they use.
	quota.Evaluator
	rules usageRules
	clock clock.PassiveClock
}

// usageRules computes the quota usage of one kind, other than its object count.
type usageRules interface {
	// tracks reports whether addUsage can ever add this resource.
	tracks(name corev1.ResourceName) bool
	addUsage(usage corev1.ResourceList, obj runtime.Object, now time.Time)
	inScope(scope corev1.ScopedResourceSelectorRequirement, obj runtime.Object) bool
	// checksUpdate reports whether admission checks this update against quotas.
	checksUpdate(subresource string, obj, old runtime.Object) bool
}

// For returns the evaluator of a kind, or nil if quotas do not apply to the kind, as with Events. lookup may be nil.
func For(kind *catalog.Kind, clock clock.PassiveClock, lookup Lookup) *Evaluator {
	if !kind.Namespaced || kind.Unserved || !kind.Allows("list") || kind.Policy == catalog.Ignored {
		return nil
	}
	e := &Evaluator{rules: countOnly{}, clock: clock}
	var shortName corev1.ResourceName
	if kind.Group == corev1.GroupName {
		switch name := corev1.ResourceName(kind.Resource); name {
		case corev1.ResourcePods:
			e.rules = podRules{deviceClasses: lookup != nil}
		case corev1.ResourceServices:
			e.rules, shortName = serviceRules{}, name
		case corev1.ResourcePersistentVolumeClaims:
			e.rules, shortName = pvcRules{}, name
		case corev1.ResourceConfigMaps, corev1.ResourceSecrets, corev1.ResourceReplicationControllers, corev1.ResourceQuotas:
			shortName = name
		}
	}
	if kind.GroupResource() == resourcev1.Resource("resourceclaims") {
		e.rules = resourceClaimRules{lookup: lookup}
	}
	e.Evaluator = generic.NewObjectCountEvaluator(kind.GroupResource(), nil, shortName)
	return e
}

// Handles reports whether admission checks the request against quotas.
func (e *Evaluator) Handles(a admission.Attributes) bool {
	if a.GetOperation() == admission.Update {
		return e.rules.checksUpdate(a.GetSubresource(), a.GetObject(), a.GetOldObject())
	}
	return e.Evaluator.Handles(a)
}

// MatchingResources returns those of the names that this kind's objects can use.
func (e *Evaluator) MatchingResources(names []corev1.ResourceName) []corev1.ResourceName {
	matching := e.Evaluator.MatchingResources(names)
	for _, name := range names {
		if e.rules.tracks(name) {
			matching = append(matching, name)
		}
	}
	return matching
}

// Matches reports whether the quota's status limits something that the object can use.
func (e *Evaluator) Matches(q *corev1.ResourceQuota, obj runtime.Object) (bool, error) {
	return len(e.MatchingResources(quota.ResourceNames(q.Status.Hard))) > 0 && e.InScope(&q.Spec, obj), nil
}

// InScope reports whether the object is within every scope of a quota.
func (e *Evaluator) InScope(spec *corev1.ResourceQuotaSpec, obj runtime.Object) bool {
	for _, name := range spec.Scopes {
		if !e.rules.inScope(corev1.ScopedResourceSelectorRequirement{ScopeName: name, Operator: corev1.ScopeSelectorOpExists}, obj) {
			return false
		}
	}
	if spec.ScopeSelector == nil {
		return true
	}
	for _, scope := range spec.ScopeSelector.MatchExpressions {
		if !e.rules.inScope(scope, obj) {
			return false
		}
	}
	return true
}

// Constraints rejects a Pod that does not specify a request or limit for a resource that the quota limits.
func (e *Evaluator) Constraints(limited []corev1.ResourceName, obj runtime.Object) error {
	if pod, ok := obj.(*corev1.Pod); ok {
		return requireAmounts(limited, pod)
	}
	return nil
}

// Usage returns the object's current quota usage.
func (e *Evaluator) Usage(obj runtime.Object) (corev1.ResourceList, error) {
	usage, err := e.Evaluator.Usage(obj)
	if err == nil {
		e.rules.addUsage(usage, obj, e.clock.Now())
	}
	return usage, err
}

// countOnly is the rules of kinds that are only counted. Such objects match no quota scope.
type countOnly struct{}

func (countOnly) tracks(corev1.ResourceName) bool                                       { return false }
func (countOnly) addUsage(corev1.ResourceList, runtime.Object, time.Time)               {}
func (countOnly) inScope(corev1.ScopedResourceSelectorRequirement, runtime.Object) bool { return false }
func (countOnly) checksUpdate(string, runtime.Object, runtime.Object) bool              { return false }

func number(n int) resource.Quantity { return *resource.NewQuantity(int64(n), resource.DecimalSI) }

// selectsClass matches a scope selector against the name of an object's class, which is empty if it has none.
func selectsClass(scope corev1.ScopedResourceSelectorRequirement, class string) bool {
	listed := class != "" && slices.Contains(scope.Values, class)
	switch scope.Operator {
	case corev1.ScopeSelectorOpIn:
		return listed
	case corev1.ScopeSelectorOpNotIn:
		return !listed
	case corev1.ScopeSelectorOpExists:
		return class != ""
	}
	return class == ""
}
