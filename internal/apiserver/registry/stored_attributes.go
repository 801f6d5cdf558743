package registry

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"

	"kinship.dev/kinship/internal/apiserver/kinds"
	"kinship.dev/kinship/internal/kube/catalog"
)

// InStoredVersion returns a create or update with its objects converted to the version in which their kind is stored.
// It is for a validating plugin that reads typed objects, and must also see those written through a beta version.
func (r *Registry) InStoredVersion(a admission.Attributes) admission.Attributes {
	kind := r.Kinds().ByResource(a.GetResource())
	if kind == nil || kind.ViewOf == nil || a.GetKind() != kind.GVK() {
		return a
	}
	convert := func(obj runtime.Object) runtime.Object {
		if obj == nil {
			return nil
		}
		return kinds.Rules(r.release, kind).View.ToStored(obj.(catalog.Object))
	}
	return storedAttributes{a, convert(a.GetObject()), convert(a.GetOldObject())}
}

type storedAttributes struct {
	admission.Attributes
	obj, old runtime.Object
}

func (a storedAttributes) GetObject() runtime.Object    { return a.obj }
func (a storedAttributes) GetOldObject() runtime.Object { return a.old }
