package garbagecollector

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/ownership"
)

// wrongNamespace is a Warning Event about an object whose owner is in another namespace.
type wrongNamespace struct {
	about   corev1.ObjectReference
	message string
}

// checkNamespaces queues a warning for each link across namespaces that a change adds to the graph. As in Kubernetes, it does
// not matter whether the dependent is ever examined, so a terminating one is warned too. It needs c.mu held.
func (c *collector) checkNamespaces(old, obj *ownership.Object) {
	for _, ref := range obj.Owners {
		if old != nil && referenceTo(old, ref.UID) != nil {
			continue
		}
		owner := c.graph.Get(ref.UID)
		if owner == nil {
			continue
		}
		// Kubernetes checks no further than the first new reference that does not describe its owner.
		if c.warnIfElsewhere(obj, owner) || ref.APIVersion != owner.APIVersion || ref.Kind != owner.Kind || ref.Name != owner.Name {
			break
		}
	}
	if old == nil {
		for _, dependent := range c.graph.Dependents(obj.UID) {
			c.warnIfElsewhere(dependent, obj)
		}
	}
}

func (c *collector) warnIfElsewhere(obj, owner *ownership.Object) (warned bool) {
	if owner.Namespace == "" || owner.Namespace == obj.Namespace {
		return false
	}
	ref := referenceTo(obj, owner.UID)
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

// referenceTo returns the object's first reference to an owner, or nil.
func referenceTo(obj *ownership.Object, owner types.UID) *metav1.OwnerReference {
	if i := slices.IndexFunc(obj.Owners, func(ref metav1.OwnerReference) bool { return ref.UID == owner }); i >= 0 {
		return &obj.Owners[i]
	}
	return nil
}
