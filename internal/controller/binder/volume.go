package binder

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/volumes"
)

func (c *controller) reconcileVolume(ctx context.Context, volume *persistentVolume) error {
	driver := volumes.MigratedDriver(volumes.Provisioner(volume))
	if driver != "" && volume.Annotations[storagehelpers.AnnMigratedTo] != driver {
		volume = volume.DeepCopy()
		volume.Annotations[storagehelpers.AnnMigratedTo] = driver
		_, err := client.Update(ctx, c.cluster, volume)
		return err
	}
	// A claimRef with no UID only reserves the PV, for a PVC that may not exist yet.
	if volume.Spec.ClaimRef == nil || volume.Spec.ClaimRef.UID == "" {
		_, err := c.setPhase(ctx, volume, corev1.VolumeAvailable, "")
		return err
	}
	if c.rt.Presumes(volume.Spec.ClaimRef.UID) {
		return nil
	}
	// With one ordered feed, a PVC is cached before any PV that has its UID. A lagging cache must catch up first.
	if c.rt.Lags() && c.claimOf(volume) == nil {
		if err := c.rt.CatchUp(ctx, volume.Spec.ClaimRef.Namespace, catalog.For[*volumeClaim]()); err != nil {
			return err
		}
	}
	switch claim := c.claimOf(volume); {
	case claim == nil:
		return c.reclaim(ctx, volume)
	case claim.Spec.VolumeName == volume.Name:
		_, err := c.setPhase(ctx, volume, corev1.VolumeBound, "")
		return err
	case claim.Spec.VolumeName == "":
		if storagehelpers.CheckVolumeModeMismatches(&claim.Spec, &volume.Spec) {
			c.events.Warning(ctx, volume, "VolumeMismatch",
				"Cannot bind PersistentVolume to requested PersistentVolumeClaim %q due to incompatible volumeMode.", claim.Name)
			c.events.Warning(ctx, claim, "VolumeMismatch",
				"Cannot bind PersistentVolume %q to requested PersistentVolumeClaim due to incompatible volumeMode.", volume.Name)
		}
		return nil
	case volumes.Provisioner(volume) != "" && volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete:
		// The PV was provisioned for a PVC that has since bound to another.
		return c.reclaim(ctx, volume)
	}
	return c.unbind(ctx, volume)
}

// claimOf returns the PVC that matches a PV's claimRef by name and UID, or nil.
func (c *controller) claimOf(volume *persistentVolume) *volumeClaim {
	if claim := c.claims.Get(claimKey(volume)); claim != nil && claim.UID == volume.Spec.ClaimRef.UID {
		return claim
	}
	return nil
}

func (c *controller) reclaim(ctx context.Context, volume *persistentVolume) (err error) {
	if volume.Status.Phase != corev1.VolumeFailed {
		if volume, err = c.setPhase(ctx, volume, corev1.VolumeReleased, ""); err != nil {
			return err
		}
	}
	switch fate, failure := volumes.Reclaim(volume); {
	case fate == volumes.Deleted && volume.DeletionTimestamp == nil:
		// Someone may have changed the policy since we decided.
		unchanged := &metav1.Preconditions{ResourceVersion: &volume.ResourceVersion}
		return client.Delete(ctx, c.cluster, volume, metav1.DeleteOptions{Preconditions: unchanged})
	case fate == volumes.Recycled:
		return c.recycle(ctx, volume)
	case fate == volumes.Failed && volume.Status.Phase != corev1.VolumeFailed:
		if _, err = c.setPhase(ctx, volume, corev1.VolumeFailed, failure); err == nil {
			c.events.Warning(ctx, volume, "VolumeFailed"+string(volume.Spec.PersistentVolumeReclaimPolicy), "%s", failure)
		}
	}
	return err
}

func (c *controller) recycle(ctx context.Context, volume *persistentVolume) error {
	if c.empty != nil {
		if err := c.empty(volume.Name); err != nil {
			return err
		}
	}
	err := c.unbind(ctx, volume)
	if err == nil {
		c.events.Normal(ctx, volume, "VolumeRecycled", "Volume recycled")
	}
	return err
}

// unbind makes a PV Available. If a user pre-bound it, it stays reserved for a PVC of that name.
func (c *controller) unbind(ctx context.Context, volume *persistentVolume) error {
	volume = volume.DeepCopy()
	if metav1.HasAnnotation(volume.ObjectMeta, storagehelpers.AnnBoundByController) {
		volume.Spec.ClaimRef = nil
		delete(volume.Annotations, storagehelpers.AnnBoundByController)
	} else {
		volume.Spec.ClaimRef.UID = ""
	}
	volume, err := client.Update(ctx, c.cluster, volume)
	if err == nil {
		_, err = c.setPhase(ctx, volume, corev1.VolumeAvailable, "")
	}
	return err
}

func (c *controller) setPhase(
	ctx context.Context, volume *persistentVolume, phase corev1.PersistentVolumePhase, message string,
) (*persistentVolume, error) {
	if volume.Status.Phase == phase {
		return volume, nil
	}
	volume = volume.DeepCopy()
	volume.Status.Phase, volume.Status.Message = phase, message
	return client.UpdateStatus(ctx, c.cluster, volume)
}
