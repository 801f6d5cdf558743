package rules

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// ValidateFinalizerDomain refuses a finalizer that has no domain and is not one of Kubernetes' own.
func ValidateFinalizerDomain(name string, path *field.Path) field.ErrorList {
	switch name {
	case string(corev1.FinalizerKubernetes), metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents:
		return nil
	}
	if strings.Contains(name, "/") {
		return nil
	}
	return field.ErrorList{field.Invalid(path, name, "name is neither a standard finalizer name nor is it fully qualified")}
}

func (r For[T]) validateFinalizerNames(obj metav1.Object) field.ErrorList {
	if r.BareFinalizers {
		return nil
	}
	var errs field.ErrorList
	for i, name := range obj.GetFinalizers() {
		errs = append(errs, ValidateFinalizerDomain(name, field.NewPath("metadata", "finalizers").Index(i))...)
	}
	return errs
}
