package registry

import (
	"context"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

// loadedObjects holds the UIDs of Config.Objects, which never passed this cluster's validation.
type loadedObjects map[types.UID]bool

// load stores Config.Objects.
func (r *Registry) load(ctx context.Context, objects []catalog.Object) error {
	if len(objects) == 0 {
		return nil
	}
	r.loaded = loadedObjects{}
	for _, obj := range objects {
		r.loaded[obj.GetUID()] = true
		if svc, ok := obj.(*corev1.Service); ok {
			// Reserve its addresses now, or an earlier Service with no ClusterIP could be given one of them.
			given := svc.DeepCopy()
			r.services.Observe(nil, given)
			defer r.services.Observe(given, nil)
		}
	}
	// CRDs go first, so that they are established before their custom resources are stored.
	for _, wantCRDs := range []bool{true, false} {
		for _, obj := range objects {
			if (catalog.Of(obj) == crdKind) != wantCRDs {
				continue
			}
			gvk := obj.GetObjectKind().GroupVersionKind()
			if err := r.put(ctx, obj); err != nil {
				return fmt.Errorf("load %s: %w", client.RefTo(&catalog.Kind{Name: gvk.Kind}, obj), err)
			}
		}
		r.reconcileCRDs(ctx)
	}
	return nil
}

func (r *Registry) put(ctx context.Context, obj catalog.Object) error {
	gvk, kinds := obj.GetObjectKind().GroupVersionKind(), r.Kinds()
	kind := kinds.ByKind(gvk)
	if kind == nil {
		// The object's version is not served. Any served version of the kind can store it.
		i := slices.IndexFunc(kinds.Resources(), func(other *catalog.Kind) bool { return other.GVK().GroupKind() == gvk.GroupKind() })
		if i < 0 {
			return fmt.Errorf("no CustomResourceDefinition of %s is established: another CRD may have its names", gvk.GroupKind())
		}
		kind = kinds.Resources()[i]
	}
	resource, err := r.Resource(kind)
	if err != nil {
		return err
	}
	if svc, ok := obj.(*corev1.Service); ok && svc.Spec.ClusterIP == "" && svc.Spec.Type != corev1.ServiceTypeExternalName {
		given := svc.DeepCopy()
		r.services.Observe(given, nil) // Otherwise its own NodePorts would count as taken.
		reservation, err := r.services.Begin(svc, nil, false)
		r.services.Observe(nil, given)
		if err != nil {
			return err
		}
		defer reservation.End()
	}
	return resource.backend.Create(ctx, path.Join(prefixOf(kind), obj.GetNamespace(), obj.GetName()), obj, nil, 0)
}

// dropExistingErrors removes from an update's validation errors those that a loaded object already had. Its own cluster may
// have had other rules, or the dump may have left values out. Without this, no finalizer or owner could be removed from it.
func (l loadedObjects) dropExistingErrors(errs field.ErrorList, old catalog.Object,
	validate func(obj, old catalog.Object) field.ErrorList,
) field.ErrorList {
	if len(errs) == 0 || !l[old.GetUID()] {
		return errs
	}
	existing := validate(old.DeepCopyObject().(catalog.Object), old)
	return slices.DeleteFunc(errs, func(err *field.Error) bool {
		return slices.ContainsFunc(existing, func(known *field.Error) bool { return known.Error() == err.Error() })
	})
}
