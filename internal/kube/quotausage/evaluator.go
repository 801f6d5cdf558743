// Package quotausage says what each object costs against a ResourceQuota, for admission and the controller
// alike. It does no I/O.
package quotausage

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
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
	// The embedded evaluator counts the objects, and tariff adds what else they cost.
	quota.Evaluator
	tariff tariff
	clock  clock.PassiveClock
}

// A tariff is what one kind's objects cost beyond their number.
type tariff interface {
	// prices reports whether charge can ever name the resource.
	prices(name corev1.ResourceName) bool
	charge(usage corev1.ResourceList, obj runtime.Object, now time.Time)
	inScope(scope corev1.ScopedResourceSelectorRequirement, obj runtime.Object) bool
	// checksUpdate reports whether admission weighs this update.
	checksUpdate(subresource string, obj, old runtime.Object) bool
}

// For returns the evaluator of a kind, or nil if no quota applies to it, as to Events.
func For(kind *catalog.Kind, clock clock.PassiveClock) *Evaluator {
	if !kind.Namespaced || kind.Unserved || !kind.Allows("list") || kind.Policy == catalog.Ignored {
		return nil
	}
	e := &Evaluator{tariff: flatRate{}, clock: clock}
	var shortName corev1.ResourceName
	if kind.Group == corev1.GroupName {
		switch name := corev1.ResourceName(kind.Resource); name {
		case corev1.ResourcePods:
			e.tariff = podTariff{}
		case corev1.ResourceServices:
			e.tariff, shortName = serviceTariff{}, name
		case corev1.ResourcePersistentVolumeClaims:
			e.tariff, shortName = claimTariff{}, name
		case corev1.ResourceConfigMaps, corev1.ResourceSecrets, corev1.ResourceReplicationControllers, corev1.ResourceQuotas:
			shortName = name
		}
	}
	e.Evaluator = generic.NewObjectCountEvaluator(kind.GroupResource(), nil, shortName)
	return e
}

// Handles reports whether admission weighs the request.
func (e *Evaluator) Handles(a admission.Attributes) bool {
	if a.GetOperation() == admission.Update {
		return e.tariff.checksUpdate(a.GetSubresource(), a.GetObject(), a.GetOldObject())
	}
	return e.Evaluator.Handles(a)
}

// MatchingResources returns those of the names that this kind's objects can use.
func (e *Evaluator) MatchingResources(names []corev1.ResourceName) []corev1.ResourceName {
	matching := e.Evaluator.MatchingResources(names)
	for _, name := range names {
		if e.tariff.prices(name) {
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
		if !e.tariff.inScope(corev1.ScopedResourceSelectorRequirement{ScopeName: name, Operator: corev1.ScopeSelectorOpExists}, obj) {
			return false
		}
	}
	return spec.ScopeSelector == nil || !slices.ContainsFunc(spec.ScopeSelector.MatchExpressions,
		func(scope corev1.ScopedResourceSelectorRequirement) bool { return !e.tariff.inScope(scope, obj) })
}

// Constraints refuses a Pod that does not say how much it needs of a limited resource.
func (e *Evaluator) Constraints(limited []corev1.ResourceName, obj runtime.Object) error {
	if pod, ok := obj.(*corev1.Pod); ok {
		return requireAmounts(limited, pod)
	}
	return nil
}

// Usage returns what the object costs now.
func (e *Evaluator) Usage(obj runtime.Object) (corev1.ResourceList, error) {
	usage, err := e.Evaluator.Usage(obj)
	if err == nil {
		e.tariff.charge(usage, obj, e.clock.Now())
	}
	return usage, err
}

// flatRate is the tariff of kinds that are only counted. No scope takes them in.
type flatRate struct{}

func (flatRate) prices(corev1.ResourceName) bool                                       { return false }
func (flatRate) charge(corev1.ResourceList, runtime.Object, time.Time)                 {}
func (flatRate) inScope(corev1.ScopedResourceSelectorRequirement, runtime.Object) bool { return false }
func (flatRate) checksUpdate(string, runtime.Object, runtime.Object) bool              { return false }

func number(n int) resource.Quantity { return *resource.NewQuantity(int64(n), resource.DecimalSI) }

// selectsClass applies a scope to the name of an object's class, which is empty if it has none.
func selectsClass(scope corev1.ScopedResourceSelectorRequirement, class string) bool {
	switch listed := class != "" && slices.Contains(scope.Values, class); scope.Operator {
	case corev1.ScopeSelectorOpIn:
		return listed
	case corev1.ScopeSelectorOpNotIn:
		return !listed
	case corev1.ScopeSelectorOpExists:
		return class != ""
	}
	return class == ""
}
