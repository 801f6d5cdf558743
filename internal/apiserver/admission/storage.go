package admission

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apiserver/pkg/admission"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/volumes"
)

func (l lookup) setStorageClass(ctx context.Context, claim *corev1.PersistentVolumeClaim, _ string) error {
	if storagehelpers.PersistentVolumeClaimHasClass(claim) {
		return nil
	}
	classes, err := client.List[*storagev1.StorageClass](ctx, l.cluster, "")
	if name := volumes.DefaultClass(classes); name != "" {
		claim.Spec.StorageClassName = &name
	}
	return err
}

// protect returns a plugin that gives each new object of a kind a finalizer.
func protect[T catalog.Object](finalizer string) admission.Interface {
	return onCreate(func(_ context.Context, obj T, _ string) error {
		if !slices.Contains(obj.GetFinalizers(), finalizer) {
			obj.SetFinalizers(append(obj.GetFinalizers(), finalizer))
		}
		return nil
	})
}

func (l lookup) refuseUnsupportedResize(ctx context.Context, claim, old *corev1.PersistentVolumeClaim) error {
	// Validation rejects any change to the size of an unbound PVC.
	if old == nil || old.Status.Phase != corev1.ClaimBound {
		return nil
	}
	if claim.Spec.Resources.Requests.Storage().Cmp(*old.Spec.Resources.Requests.Storage()) <= 0 {
		return nil
	}
	if name := storagehelpers.GetPersistentVolumeClaimClass(old); name != "" {
		class, err := client.Get[*storagev1.StorageClass](ctx, l.cluster, "", name)
		if err == nil && ptr.Deref(class.AllowVolumeExpansion, false) {
			return nil
		}
	}
	return errors.New("only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize")
}
