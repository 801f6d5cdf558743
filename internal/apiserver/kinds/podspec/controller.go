package podspec

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

// KeepMetadata undoes what a request to a subresource did to an object's metadata.
func KeepMetadata(meta, old *metav1.ObjectMeta) {
	meta.Labels, meta.Annotations = old.Labels, old.Annotations
	meta.Finalizers, meta.OwnerReferences = old.Finalizers, old.OwnerReferences
	meta.DeletionTimestamp = old.DeletionTimestamp
}

// ValidateSelects checks that a controller's selector matches the labels of its Pod template.
func ValidateSelects(at check.At, selector labels.Selector, template *corev1.PodTemplateSpec) {
	if !selector.Matches(labels.Set(template.Labels)) {
		at.Child("metadata", "labels").Invalid(template.Labels, "`selector` does not match template `labels`")
	}
}

// Count is a number of Pods in a controller's status, and the name of its field.
type Count struct {
	Name  string
	Value int32
}

// ValidateReplicaCounts checks the status of a controller: no count is negative or above the total,
// and every available Pod is ready.
func ValidateReplicaCounts(at check.At, replicas, ready, available int32, others ...Count) {
	check.NonNegative(at.Child("replicas"), replicas)
	validate := func(count Count) {
		check.NonNegative(at.Child(count.Name), count.Value)
		if count.Value > replicas {
			at.Child(count.Name).Invalid(count.Value, "cannot be greater than status.replicas")
		}
	}
	for _, count := range others {
		validate(count)
	}
	validate(Count{"readyReplicas", ready})
	validate(Count{"availableReplicas", available})
	if available > ready {
		at.Child("availableReplicas").Invalid(available, "cannot be greater than readyReplicas")
	}
}

type objectPointer interface {
	comparable
	metav1.Object
}

// WarnOnChange returns the Warn function of a kind that has a Pod template at a dotted path. It warns only on
// a create, or on an update that raises the generation.
func WarnOnChange[T objectPointer](path string, template func(T) *corev1.PodTemplateSpec) func(obj, old T) []string {
	return func(obj, old T) []string {
		var none T
		if old != none && obj.GetGeneration() == old.GetGeneration() {
			return nil
		}
		return WarnTemplate(path, template(obj))
	}
}

// WarnController is WarnOnChange for a controller whose Pods are named after it.
func WarnController[T objectPointer](path string, template func(T) *corev1.PodTemplateSpec) func(obj, old T) []string {
	warnTemplate := WarnOnChange(path, template)
	return func(obj, old T) []string {
		var none T
		if old != none {
			return warnTemplate(obj, old)
		}
		return append(WarnName(obj.GetName(), "Pod names and hostnames"), warnTemplate(obj, old)...)
	}
}
