package garbagecollector

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/ownership"
)

// wrongNamespace is a Warning Event about an object whose owner is in another namespace.
type wrongNamespace struct {
	about   corev1.ObjectReference
	message string
}

// checkOwnerNamespaces queues a warning if a newly added reference names an owner in another namespace. As in Kubernetes, it
// does not matter whether the object is ever examined, so a terminating one is warned too. It needs c.mu held.
func (c *collector) checkOwnerNamespaces(obj *ownership.Object, added []metav1.OwnerReference) {
	for _, ref := range added {
		owner := c.graph.Get(ref.UID)
		if owner == nil {
			continue
		}
		// Kubernetes checks no further than the first new reference that does not describe its owner.
		if c.warnIfElsewhere(obj, owner) || ref.APIVersion != owner.APIVersion || ref.Kind != owner.Kind || ref.Name != owner.Name {
			break
		}
	}
}

// checkDependentNamespaces does the same for the references that were seen before their owner.
func (c *collector) checkDependentNamespaces(owner *ownership.Object) {
	for _, dependent := range c.graph.Dependents(owner.UID) {
		c.warnIfElsewhere(dependent, owner)
	}
}

func (c *collector) warnIfElsewhere(obj, owner *ownership.Object) (warned bool) {
	if owner.Namespace == "" || owner.Namespace == obj.Namespace {
		return false
	}
	ref := obj.Owners[slices.IndexFunc(obj.Owners, func(ref metav1.OwnerReference) bool { return ref.UID == owner.UID })]
	c.warnings.Add(wrongNamespace{
		about: corev1.ObjectReference{APIVersion: obj.APIVersion, Kind: obj.Kind, Namespace: obj.Namespace, Name: obj.Name, UID: obj.UID},
		message: fmt.Sprintf("ownerRef [%s/%s, namespace: %s, name: %s, uid: %s] does not exist in namespace %q",
			ref.APIVersion, ref.Kind, obj.Namespace, ref.Name, ref.UID, obj.Namespace),
	})
	return true
}

func (c *collector) warn(ctx context.Context, w wrongNamespace) error {
	c.events.Record(ctx, w.about, corev1.EventTypeWarning, "OwnerRefInvalidNamespace", w.message)
	return nil
}
