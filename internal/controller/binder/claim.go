package binder

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/volumes"
	"kinship.dev/kinship/internal/reconcile"
)

func (c *controller) reconcileClaim(ctx context.Context, claim *volumeClaim) error {
	volume := c.volumes.Get(reconcile.Key{Name: claim.Spec.VolumeName})
	switch {
	case metav1.HasAnnotation(claim.ObjectMeta, storagehelpers.AnnBindCompleted):
		return c.keepBound(ctx, claim, volume)
	case claim.Spec.VolumeName == "":
		return c.findVolume(ctx, claim)
	case volume == nil:
	case volume.Spec.ClaimRef == nil:
		reason := mismatch(volume, claim)
		if reason == "" {
			return c.bind(ctx, volume, claim)
		}
		c.events.Warning(ctx, claim, "VolumeMismatch", "Cannot bind to requested volume %q: %s", volume.Name, reason)
	case storagehelpers.IsVolumeBoundToClaim(volume, claim):
		return c.bind(ctx, volume, claim)
	default:
		c.events.Warning(ctx, claim, "FailedBinding", "volume %q already bound to a different claim.", volume.Name)
	}
	return c.setUnbound(ctx, claim, corev1.ClaimPending)
}

// keepBound repairs a binding that was once complete, or marks the PVC as Lost. volume may be nil.
func (c *controller) keepBound(ctx context.Context, claim *volumeClaim, volume *persistentVolume) error {
	reason, message := "ClaimLost", ""
	switch {
	case claim.Spec.VolumeName == "":
		message = "Bound claim has lost reference to PersistentVolume. Data on the volume is lost!"
	case volume == nil:
		message = "Bound claim has lost its PersistentVolume. Data on the volume is lost!"
	case volume.Spec.ClaimRef == nil || volume.Spec.ClaimRef.UID == claim.UID:
		return c.bind(ctx, volume, claim)
	default:
		reason, message = "ClaimMisbound", "Two claims are bound to the same volume, this one is bound incorrectly"
	}
	err := c.setUnbound(ctx, claim, corev1.ClaimLost)
	if err == nil && claim.Status.Phase != corev1.ClaimLost {
		c.events.Warning(ctx, claim, reason, "%s", message)
	}
	return err
}

func (c *controller) findVolume(ctx context.Context, claim *volumeClaim) error {
	className := storagehelpers.GetPersistentVolumeClaimClass(claim)
	class := c.classes.Get(reconcile.Key{Name: className})
	delayed := volumes.WaitsForConsumer(class)
	candidates := c.volumesByClaim.Get(reconcile.KeyOf(claim).String())
	// With WaitForFirstConsumer, it is the scheduler that chooses and reserves a free PV.
	if !delayed {
		candidates = slices.Concat(candidates, c.freeByClass.Get("/"+className))
	}
	volume, err := bestFit(claim, candidates)
	if err != nil {
		return err
	}
	if volume != nil {
		return c.bind(ctx, volume, claim)
	}

	if !storagehelpers.PersistentVolumeClaimHasClass(claim) {
		if name := volumes.DefaultClass(c.classes.All()); name != "" {
			claim = claim.DeepCopy()
			claim.Spec.StorageClassName = &name
			_, err := client.Update(ctx, c.cluster, claim)
			return err
		}
	}
	switch {
	case className == "":
		c.events.Normal(ctx, claim, "FailedBinding", "no persistent volumes available for this claim and no storage class is set")
	case class == nil:
		c.events.Warning(ctx, claim, "ProvisioningFailed", "storageclass.storage.k8s.io %q not found", className)
	case delayed && !storagehelpers.IsDelayBindingProvisioning(claim):
		c.reportWaiting(ctx, claim)
	case volumes.IsInTree(class.Provisioner) && volumes.MigratedDriver(class.Provisioner) == "":
		c.events.Warning(ctx, claim, "ProvisioningFailed", "no volume plugin matched name: %s", class.Provisioner)
	default:
		return c.askProvisioner(ctx, claim, class)
	}
	return c.setUnbound(ctx, claim, corev1.ClaimPending)
}

func (c *controller) askProvisioner(ctx context.Context, claim *volumeClaim, class *storagev1.StorageClass) error {
	driver := volumes.MigratedDriver(class.Provisioner)
	provisioner := cmp.Or(driver, class.Provisioner)
	if claim.Annotations[storagehelpers.AnnStorageProvisioner] == provisioner {
		return nil
	}
	claim = claim.DeepCopy()
	for _, annotation := range []string{storagehelpers.AnnStorageProvisioner, storagehelpers.AnnBetaStorageProvisioner} {
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, annotation, provisioner)
	}
	if driver != "" {
		claim.Annotations[storagehelpers.AnnMigratedTo] = driver
	}
	if _, err := client.Update(ctx, c.cluster, claim); err != nil {
		return err
	}
	const waiting = "Waiting for a volume to be created either by the external provisioner '%s' or manually by the system administrator. " +
		"If volume creation is delayed, please verify that the provisioner is running and correctly registered."
	c.events.Normal(ctx, claim, "ExternalProvisioning", waiting, provisioner)
	return nil
}

// setUnbound sets a PVC's phase, and clears the status fields that describe its PV.
func (c *controller) setUnbound(ctx context.Context, claim *volumeClaim, phase corev1.PersistentVolumeClaimPhase) error {
	if claim.Status.Phase == phase && claim.Status.AccessModes == nil && claim.Status.Capacity == nil {
		return nil
	}
	claim = claim.DeepCopy()
	claim.Status.Phase, claim.Status.AccessModes, claim.Status.Capacity, claim.Status.CurrentVolumeAttributesClassName = phase, nil, nil, nil
	_, err := client.UpdateStatus(ctx, c.cluster, claim)
	return err
}

// bind performs whichever of a binding's four writes are still missing. It updates the PV first, so the next
// reconcile can finish a binding that was interrupted.
func (c *controller) bind(ctx context.Context, volume *persistentVolume, claim *volumeClaim) error {
	volume, changed, err := storagehelpers.GetBindVolumeToClaim(volume, claim)
	if err == nil && changed {
		volume, err = client.Update(ctx, c.cluster, volume)
	}
	if err == nil {
		volume, err = c.setPhase(ctx, volume, corev1.VolumeBound, "")
	}
	if err != nil {
		return err
	}

	claim = claim.DeepCopy()
	if claim.Spec.VolumeName != volume.Name || !metav1.HasAnnotation(claim.ObjectMeta, storagehelpers.AnnBindCompleted) {
		if claim.Spec.VolumeName != volume.Name {
			claim.Spec.VolumeName = volume.Name
			metav1.SetMetaDataAnnotation(&claim.ObjectMeta, storagehelpers.AnnBoundByController, "yes")
		}
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, storagehelpers.AnnBindCompleted, "yes")
		if claim, err = client.Update(ctx, c.cluster, claim); err != nil {
			return err
		}
	}

	status := &claim.Status
	if status.Phase == corev1.ClaimBound && slices.Equal(status.AccessModes, volume.Spec.AccessModes) {
		return nil
	}
	// Once the PVC is bound, the resizer reports its capacity and attributes class.
	if status.Phase != corev1.ClaimBound {
		status.Capacity, status.CurrentVolumeAttributesClassName = volume.Spec.Capacity, volume.Spec.VolumeAttributesClassName
	}
	status.Phase, status.AccessModes = corev1.ClaimBound, volume.Spec.AccessModes
	_, err = client.UpdateStatus(ctx, c.cluster, claim)
	return err
}
