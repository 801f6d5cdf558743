package garbagecollector

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/kube/catalog"
)

// finishKind deals with each object that still names an owner of the kind. Once the definition has gone,
// only this collector's memory says that those owners were deleted: its successor would keep their
// dependents for ever.
func (c *collector) finishKind(ctx context.Context, kind *catalog.Kind) error {
	groupKind := kind.GVK().GroupKind()
	var dependents []types.UID
	c.rt.Sync()
	c.mu.RLock()
	isOfKind := func(ref metav1.OwnerReference) bool {
		return c.kinds.spell(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)).GroupKind() == groupKind
	}
	for obj := range c.graph.All() {
		if !obj.Terminating && slices.ContainsFunc(obj.Owners, isOfKind) {
			dependents = append(dependents, obj.UID)
		}
	}
	c.mu.RUnlock()
	for _, uid := range dependents {
		// As in Kubernetes, a dependent whose deletion is refused does not hold the definition.
		if err := c.reconcile(ctx, uid); apierrors.IsConflict(err) || apierrors.IsTimeout(err) || apierrors.IsServiceUnavailable(err) {
			return err
		}
		c.rt.Sync() // The workers may have dealt with the next ones.
	}
	return nil
}
