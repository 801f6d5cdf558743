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

// inheritance is what the registry remembers of the objects that it was loaded with.
type inheritance struct {
	uids map[types.UID]bool
	// disarmed has the destinations of their webhooks.
	disarmed map[Destination]bool
}

// Load stores objects from another cluster just as they are, past admission and validation. Each has its
// kind set, and no resourceVersion. No webhook that one of them names is ever called. Call it once, before
// the registry is used.
func (r *Registry) Load(ctx context.Context, objects []catalog.Object) error {
	r.inherited = inheritance{map[types.UID]bool{}, map[Destination]bool{}}
	for _, obj := range objects {
		r.inherited.uids[obj.GetUID()] = true
		for _, destination := range WebhooksOf(obj) {
			r.inherited.disarmed[destination] = true
		}
		if svc, ok := obj.(*corev1.Service); ok {
			// One that lacks an address must not be given that of a later one.
			given := svc.DeepCopy()
			r.services.Observe(nil, given)
			defer r.services.Observe(given, nil)
		}
	}
	if len(r.inherited.disarmed) > 0 {
		r.Admit(disarmedWarning{r})
	}
	for _, definitions := range []bool{true, false} {
		for _, obj := range objects {
			if (catalog.Of(obj) == definitionKind) != definitions {
				continue
			}
			gvk := obj.GetObjectKind().GroupVersionKind()
			if err := r.put(ctx, obj); err != nil {
				return fmt.Errorf("load %s: %w", client.RefTo(&catalog.Kind{Name: gvk.Kind}, obj), err)
			}
		}
		r.reviewDefinitions(ctx)
	}
	return nil
}

func (r *Registry) put(ctx context.Context, obj catalog.Object) error {
	gvk, kinds := obj.GetObjectKind().GroupVersionKind(), r.Kinds()
	kind := kinds.ByKind(gvk)
	if kind == nil {
		// It is in a storage version that is not served. Any other can store it.
		i := slices.IndexFunc(kinds.Resources(), func(other *catalog.Kind) bool { return other.GVK().GroupKind() == gvk.GroupKind() })
		if i < 0 {
			return fmt.Errorf("no CustomResourceDefinition of %s is established: its names may be taken", gvk.GroupKind())
		}
		kind = kinds.Resources()[i]
	}
	resource, err := r.Resource(kind)
	if err != nil {
		return err
	}
	if svc, ok := obj.(*corev1.Service); ok && svc.Spec.ClusterIP == "" && svc.Spec.Type != corev1.ServiceTypeExternalName {
		given := svc.DeepCopy()
		r.services.Observe(given, nil) // Its own node ports would count as taken.
		reservation, err := r.services.Begin(svc, nil, false)
		r.services.Observe(nil, given)
		if err != nil {
			return err
		}
		defer reservation.End()
	}
	return resource.backend.Create(ctx, path.Join(prefixOf(kind), obj.GetNamespace(), obj.GetName()), obj, nil, 0)
}

// excuse drops the faults that a loaded object had before an update. It could otherwise lose no finalizer
// or owner if its own cluster had other rules, or the dump left out its values.
func (i *inheritance) excuse(faults field.ErrorList, old catalog.Object, validate func(obj, old catalog.Object) field.ErrorList) field.ErrorList {
	if len(faults) == 0 || !i.uids[old.GetUID()] {
		return faults
	}
	before := validate(old.DeepCopyObject().(catalog.Object), old)
	return slices.DeleteFunc(faults, func(fault *field.Error) bool {
		return slices.ContainsFunc(before, func(known *field.Error) bool { return known.Error() == fault.Error() })
	})
}
