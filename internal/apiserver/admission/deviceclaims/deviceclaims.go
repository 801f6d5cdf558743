// Package deviceclaims checks who may ask for admin access to a device, and who may change each part of a ResourceClaim's status.
// Kubernetes does this in validation, so it cannot be turned off. It is a plugin here because rules read no other object.
package deviceclaims

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/client"
)

type plugin struct {
	registry   *registry.Registry
	client     client.Client
	authorizer authorizer.Authorizer
}

// New returns the plugin.
func New(r *registry.Registry, authz authorizer.Authorizer) admission.ValidationInterface {
	return plugin{r, r.As(client.APIServer()), authz}
}

func (plugin) Handles(operation admission.Operation) bool {
	return operation == admission.Create || operation == admission.Update
}

// Concerns saves the controllers a deep copy of every other kind.
func (plugin) Concerns(_ admission.Operation, resource schema.GroupResource, _ string) bool {
	return resource.Group == resourcev1.GroupName
}

func (p plugin) Validate(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	if a.GetResource().Group != resourcev1.GroupName {
		return nil
	}
	a = p.registry.InStoredVersion(a)
	var errs field.ErrorList
	var adminAccess *field.Path
	switch obj := a.GetObject().(type) {
	case *resourcev1.ResourceClaimTemplate:
		if a.GetOperation() == admission.Create {
			adminAccess = adminRequest(&obj.Spec.Spec)
		}
	case *resourcev1.ResourceClaim:
		if old, isUpdate := a.GetOldObject().(*resourcev1.ResourceClaim); !isUpdate {
			adminAccess = adminRequest(&obj.Spec)
		} else if a.GetSubresource() == "status" {
			if adminResult(old) == nil {
				adminAccess = adminResult(obj)
			}
			errs = p.authorizeStatus(ctx, a, obj, old)
		}
	}
	if adminAccess != nil {
		namespace, err := client.Get[*corev1.Namespace](ctx, p.client, "", a.GetNamespace())
		if err != nil {
			return err
		}
		if label := resourcev1.DRAAdminNamespaceLabelKey; namespace.Labels[label] != "true" {
			detail := "admin access to devices requires the `" + label + ": true` label on the containing namespace"
			errs = append(errs, field.Forbidden(adminAccess, detail))
		}
	}
	if len(errs) == 0 {
		return nil
	}
	return apierrors.NewInvalid(a.GetKind().GroupKind(), a.GetName(), errs)
}

// adminRequest returns the first field of a spec that asks for admin access, or nil.
func adminRequest(spec *resourcev1.ResourceClaimSpec) *field.Path {
	i := slices.IndexFunc(spec.Devices.Requests, func(r resourcev1.DeviceRequest) bool {
		return r.Exactly != nil && ptr.Deref(r.Exactly.AdminAccess, false)
	})
	if i < 0 {
		return nil
	}
	return field.NewPath("spec", "devices", "requests").Index(i).Child("adminAccess")
}

// adminResult returns the first field of a claim's allocation that grants admin access, or nil.
func adminResult(claim *resourcev1.ResourceClaim) *field.Path {
	if claim.Status.Allocation == nil {
		return nil
	}
	i := slices.IndexFunc(claim.Status.Allocation.Devices.Results, func(r resourcev1.DeviceRequestAllocationResult) bool {
		return ptr.Deref(r.AdminAccess, false)
	})
	if i < 0 {
		return nil
	}
	return field.NewPath("status", "allocation", "devices", "results").Index(i).Child("adminAccess")
}
