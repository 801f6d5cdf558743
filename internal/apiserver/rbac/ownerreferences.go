package rbac

import (
	"context"
	"fmt"
	"slices"
	"strings"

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

// OwnerReferences is the admission plugin OwnerReferencesPermissionEnforcement. To change an object's
// owners is a way to delete it, and to block an owner's deletion is a way to set a finalizer on it, so a
// user needs leave for those.
type OwnerReferences struct {
	Authorizer authorizer.UnconditionalAuthorizer
	Kinds      func() *catalog.Catalog
}

// Handles is true of creates and updates.
func (OwnerReferences) Handles(operation admission.Operation) bool {
	return operation == admission.Create || operation == admission.Update
}

// Validate refuses a change of owner references for which the user has no leave.
func (o OwnerReferences) Validate(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	resource := a.GetResource()
	obj, ok := a.GetObject().(metav1.Object)
	// Nodes write a Pod's status from a copy whose owners may be out of date.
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
	question := authorizer.AttributesRecord{Verb: "update", APIGroup: "*", Resource: "*", Subresource: "finalizers", Name: "*"}
	if o.require(ctx, a, refusal, question) == nil {
		return nil // The owner's kind need not even exist.
	}
	gvk := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)
	kind := o.kindOf(gvk)
	if kind == nil {
		return admission.NewForbidden(a, fmt.Errorf("cannot set blockOwnerDeletion in this case because cannot find RESTMapping for APIVersion %s Kind %s: %w",
			owner.APIVersion, owner.Kind, &meta.NoKindMatchError{GroupKind: gvk.GroupKind(), SearchedVersions: []string{gvk.Version}}))
	}
	question.APIGroup, question.Resource, question.Name = kind.Group, kind.Resource, owner.Name
	if kind.Namespaced {
		question.Namespace = a.GetNamespace()
	}
	return o.require(ctx, a, refusal, question)
}

// kindOf also knows each kind by its name in lower case, as Kubernetes does.
func (o OwnerReferences) kindOf(gvk schema.GroupVersionKind) *catalog.Kind {
	kinds := o.Kinds()
	if kind := kinds.ByKind(gvk); kind != nil {
		return kind
	}
	for _, kind := range kinds.Served() {
		if kind.GroupVersion() == gvk.GroupVersion() && strings.ToLower(kind.Name) == gvk.Kind {
			return kind
		}
	}
	return nil
}

func (o OwnerReferences) require(ctx context.Context, a admission.Attributes, refusal string, question authorizer.AttributesRecord) error {
	question.User, question.ResourceRequest = a.GetUserInfo(), true
	decision, reason, err := o.Authorizer.Authorize(ctx, question)
	if decision == authorizer.DecisionAllow {
		return nil
	}
	return admission.NewForbidden(a, fmt.Errorf("%s: %s, %s", refusal, reason, fmt.Sprint(err)))
}
