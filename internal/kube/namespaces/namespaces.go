// Package namespaces holds the rules by which a namespace is deleted. It does no I/O, so that the API
// server, the namespace controller and the analysis commands can share it.
package namespaces

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/ownership"
)

// Policy is the propagation policy with which a namespace's contents are deleted, whatever their own finalizers ask for.
const Policy = metav1.DeletePropagationBackground

// IsImmortal reports whether the API server refuses to delete the namespace.
func IsImmortal(name string) bool {
	return name == metav1.NamespaceDefault || name == metav1.NamespaceSystem || name == metav1.NamespacePublic
}

// IsEmptiedFirst reports whether a namespace's contents are deleted before it is removed. If the "kubernetes" finalizer
// has been taken out of its spec, the contents are left behind.
func IsEmptiedFirst(spec corev1.NamespaceSpec) bool {
	return slices.Contains(spec.Finalizers, corev1.FinalizerKubernetes)
}

// NeedsDelete reports whether the namespace controller still has to send a DELETE for an object. For one that is
// already terminating, a second DELETE only removes the orphan or foregroundDeletion finalizer.
func NeedsDelete(obj *ownership.Object) bool { return !obj.Terminating || obj.Policy() != Policy }
