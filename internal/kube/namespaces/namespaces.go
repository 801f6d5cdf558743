// Package namespaces holds the rules by which a namespace is deleted. It does no I/O, so that the API
// server, the controller and predictions can share it.
package namespaces

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/ownership"
)

// Policy is how a namespace's contents are deleted, whatever their own finalizers ask for.
const Policy = metav1.DeletePropagationBackground

// IsImmortal reports whether the API server refuses to delete the namespace.
func IsImmortal(name string) bool {
	return name == metav1.NamespaceDefault || name == metav1.NamespaceSystem || name == metav1.NamespacePublic
}

// IsEmptiedFirst reports whether a namespace is emptied before it goes. One whose spec has lost the
// finalizer abandons its contents.
func IsEmptiedFirst(spec corev1.NamespaceSpec) bool {
	return slices.Contains(spec.Finalizers, corev1.FinalizerKubernetes)
}

// NeedsDelete reports whether a pass over a terminating namespace has anything to do to an object.
// Deleting it again takes away a policy's finalizer, and does nothing else.
func NeedsDelete(obj *ownership.Object) bool { return !obj.Terminating || obj.Policy() != Policy }
