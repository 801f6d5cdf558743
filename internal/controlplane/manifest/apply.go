package manifest

import (
	"context"
	"fmt"
	"slices"

	"kinship.dev/kinship/internal/kube/catalog"
)

// Sort puts objects in the order in which they must be created: CRDs and Namespaces first, and webhook configurations last.
func Sort(objects []*Object) {
	slices.SortStableFunc(objects, func(a, b *Object) int { return creationOrder(a) - creationOrder(b) })
}

func creationOrder(obj *Object) int {
	switch {
	case obj.IsCRD(), obj.GetAPIVersion() == "v1" && obj.GetKind() == "Namespace":
		return 0
	case obj.IsWebhookConfiguration():
		return 2 // The webhook server is not running yet, so these would block other objects.
	}
	return 1
}

// Applier loads objects into a cluster that runs in this process.
type Applier struct {
	// Kinds returns the kinds that the cluster has now.
	Kinds  func() *catalog.Catalog
	Settle func(context.Context) error
	// Prepare runs before the cluster settles for an object, and Write afterwards.
	Prepare, Write func(context.Context, *catalog.Kind, *Object) error
}

// Apply writes the objects in their order. It stops at the first error, which names the object's file and line.
func (a Applier) Apply(ctx context.Context, objects []*Object) error {
	for _, obj := range objects {
		if err := a.apply(ctx, obj); err != nil {
			return obj.WrapError(err)
		}
	}
	return nil
}

func (a Applier) apply(ctx context.Context, obj *Object) error {
	kind := a.Kinds().ByKind(obj.GroupVersionKind())
	if kind == nil {
		return fmt.Errorf("the cluster has no such kind in %s: if it is a custom resource, load its CRD too", obj.GetAPIVersion())
	}
	if err := a.Prepare(ctx, kind, obj); err != nil {
		return err
	}
	// Let the controllers finish first. A Pod needs its namespace's default ServiceAccount, and a controller may be about to
	// create an object with the same name as this one.
	if err := a.Settle(ctx); err != nil {
		return err
	}
	return a.Write(ctx, kind, obj)
}
