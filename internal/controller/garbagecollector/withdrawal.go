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

// finishKind reconciles every object that still has an owner of the kind. Once the CRD is gone, only this process's
// graph knows that those owners were deleted, so after a restart their dependents would be kept forever.
func (c *collector) finishKind(ctx context.Context, kind *catalog.Kind) error {
	groupKind := kind.GVK().GroupKind()
	var dependents []types.UID
	c.rt.Sync()
	c.mu.Lock()
	isOfKind := func(ref metav1.OwnerReference) bool {
		return c.kinds.Canonical(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)).GroupKind() == groupKind
	}
	for obj := range c.graph.All() {
		if !obj.Terminating && slices.ContainsFunc(obj.Owners, isOfKind) {
			dependents = append(dependents, obj.UID)
		}
	}
	c.mu.Unlock()
	for _, uid := range dependents {
		// As in Kubernetes, a dependent whose deletion is refused does not block the CRD's deletion.
		if err := c.reconcile(ctx, uid); apierrors.IsConflict(err) || apierrors.IsTimeout(err) || apierrors.IsServiceUnavailable(err) {
			return err
		}
		c.rt.Sync() // The workers may have dealt with the next ones.
	}
	return nil
}
