// Package ownership holds Kubernetes' ownership graph and the rules by which its garbage collector
// decides each next step. It does no I/O and reads no clock, so the same rules can drive a cluster
// or predict one.
//
// A caller reports every change of an object to a [Graph], which names the objects that now need a decision.
// For each of those, the caller looks up the [Standing] of its owners, calls [Graph.Decide], and performs the [Step].
//
// Ownership is read from ownerReferences alone, and owners are matched by UID.
package ownership

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Object is the metadata of an API object that the rules need. It must not be changed once it is in a Graph.
type Object struct {
	APIVersion, Kind string
	// Namespace is empty for a cluster-scoped object.
	Namespace, Name string
	UID             types.UID
	ResourceVersion string
	Owners          []metav1.OwnerReference
	Finalizers      []string
	// Terminating means that deletionTimestamp is set.
	Terminating bool
}

// Of builds an Object from an API object's metadata. The two share memory.
func Of(apiVersion, kind string, meta metav1.Object) *Object {
	return &Object{
		APIVersion: apiVersion, Kind: kind, Namespace: meta.GetNamespace(), Name: meta.GetName(),
		UID: meta.GetUID(), ResourceVersion: meta.GetResourceVersion(),
		Owners: meta.GetOwnerReferences(), Finalizers: meta.GetFinalizers(),
		Terminating: meta.GetDeletionTimestamp() != nil,
	}
}

// String writes the object as Kind/namespace/name.
func (o *Object) String() string { return o.Kind + "/" + o.Namespace + "/" + o.Name }

// Policy returns the propagation policy that the object's finalizers ask for, else Background.
func (o *Object) Policy() metav1.DeletionPropagation {
	switch {
	case slices.Contains(o.Finalizers, metav1.FinalizerOrphanDependents):
		return metav1.DeletePropagationOrphan
	case slices.Contains(o.Finalizers, metav1.FinalizerDeleteDependents):
		return metav1.DeletePropagationForeground
	}
	return metav1.DeletePropagationBackground
}

// terminatesWith reports whether the object is being deleted under the policy.
func (o *Object) terminatesWith(policy metav1.DeletionPropagation) bool {
	return o != nil && o.Terminating && o.Policy() == policy
}

// waits reports whether the object is in foreground deletion.
func (o *Object) waits() bool { return o.terminatesWith(metav1.DeletePropagationForeground) }

// WithPolicy returns an object's finalizers as they are after a DELETE with this policy. It does not change its argument.
func WithPolicy(finalizers []string, policy metav1.DeletionPropagation) []string {
	var wanted string
	switch policy {
	case metav1.DeletePropagationOrphan:
		wanted = metav1.FinalizerOrphanDependents
	case metav1.DeletePropagationForeground:
		wanted = metav1.FinalizerDeleteDependents
	}
	result := slices.DeleteFunc(slices.Clone(finalizers), func(name string) bool {
		return name != wanted && (name == metav1.FinalizerOrphanDependents || name == metav1.FinalizerDeleteDependents)
	})
	if wanted != "" && !slices.Contains(result, wanted) {
		result = append(result, wanted)
	}
	return result
}

func blocks(ref metav1.OwnerReference) bool {
	return ref.BlockOwnerDeletion != nil && *ref.BlockOwnerDeletion
}
