package rbac

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/catalog"
)

// OwnerReferences is the admission plugin OwnerReferencesPermissionEnforcement. Changing an object's owners can get it deleted,
// and blocking an owner's deletion is like setting a finalizer on the owner, so the user needs permission to do those things.
type OwnerReferences struct {
	Authorizer authorizer.UnconditionalAuthorizer
	Kinds      func() *catalog.Catalog
}

// Handles returns true for creates and updates.
func (OwnerReferences) Handles(operation admission.Operation) bool {
	return operation == admission.Create || operation == admission.Update
}

// Validate rejects a change to owner references that the user has no permission for.
func (o OwnerReferences) Validate(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	resource := a.GetResource()
	obj, ok := a.GetObject().(metav1.Object)
	// Kubelets write a Pod's status from a copy whose owner references may be out of date.
	if !ok || resource.GroupResource() == corev1.Resource("pods") && a.GetSubresource() == "status" {
		return nil
	}
	var before []metav1.OwnerReference
	if old, ok := a.GetOldObject().(metav1.Object); ok {
		before = old.GetOwnerReferences()
	}
	owners := obj.GetOwnerReferences()
	if equality.Semantic.DeepEqual(owners, before) {
		return nil
	}
	if a.GetOperation() != admission.Create {
		err := o.require(ctx, a, "cannot set an ownerRef on a resource you can't delete", authorizer.AttributesRecord{
			Verb: "delete", APIGroup: resource.Group, Resource: resource.Resource, Subresource: a.GetSubresource(),
			Namespace: a.GetNamespace(), Name: a.GetName(),
		})
		if err != nil {
			return err
		}
	}
	for _, owner := range owners {
		if blocks(owner) && !slices.ContainsFunc(before, func(was metav1.OwnerReference) bool { return was.UID == owner.UID && blocks(was) }) {
			if err := o.requireFinalizers(ctx, a, owner); err != nil {
				return err
			}
		}
	}
	return nil
}

func blocks(owner metav1.OwnerReference) bool { return ptr.Deref(owner.BlockOwnerDeletion, false) }

func (o OwnerReferences) requireFinalizers(ctx context.Context, a admission.Attributes, owner metav1.OwnerReference) error {
	const refusal = "cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on"
	attributes := authorizer.AttributesRecord{Verb: "update", APIGroup: "*", Resource: "*", Subresource: "finalizers", Name: "*"}
	if o.require(ctx, a, refusal, attributes) == nil {
		return nil // The owner's kind need not even exist.
	}
	gvk := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)
	kind := o.kindOf(gvk)
	if kind == nil {
		const format = "cannot set blockOwnerDeletion in this case because cannot find RESTMapping for APIVersion %s Kind %s: %w"
		noMatch := &meta.NoKindMatchError{GroupKind: gvk.GroupKind(), SearchedVersions: []string{gvk.Version}}
		return admission.NewForbidden(a, fmt.Errorf(format, owner.APIVersion, owner.Kind, noMatch))
	}
	attributes.APIGroup, attributes.Resource, attributes.Name = kind.Group, kind.Resource, owner.Name
	if kind.Namespaced {
		attributes.Namespace = a.GetNamespace()
	}
	return o.require(ctx, a, refusal, attributes)
}

// kindOf also accepts a kind's name in lower case, as Kubernetes' RESTMapper does.
func (o OwnerReferences) kindOf(gvk schema.GroupVersionKind) *catalog.Kind {
	kinds := o.Kinds()
	return kinds.ByKind(kinds.Canonical(gvk))
}

func (o OwnerReferences) require(
	ctx context.Context, a admission.Attributes, refusal string, attributes authorizer.AttributesRecord,
) error {
	attributes.User, attributes.ResourceRequest = a.GetUserInfo(), true
	decision, reason, err := o.Authorizer.Authorize(ctx, attributes)
	if decision == authorizer.DecisionAllow {
		return nil
	}
	return admission.NewForbidden(a, fmt.Errorf("%s: %s, %s", refusal, reason, fmt.Sprint(err)))
}
