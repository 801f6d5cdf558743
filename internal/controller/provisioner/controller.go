// Package provisioner simulates a CSI driver: it creates, expands and deletes PVs, and starts the cluster with a
// default StorageClass for them.
package provisioner

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/volumes"
	"kinship.dev/kinship/internal/reconcile"
)

// Config adjusts the provisioner.
type Config struct {
	// CreateClass makes it create the default StorageClass.
	CreateClass bool
	// VolumesHoldData is set if Pods really write to their volumes. The provisioner copies no data, so it then refuses
	// clones.
	VolumesHoldData bool
}

type controller struct {
	config  Config
	cluster client.Client
	events  *reconcile.Recorder
	claims  *reconcile.Cache[*corev1.PersistentVolumeClaim]
	volumes *reconcile.Cache[*corev1.PersistentVolume]
	classes *reconcile.Cache[*storagev1.StorageClass]
}

// Register adds the simulated provisioner to a runtime.
func Register(rt *reconcile.Runtime, config Config) {
	identity := client.Controller("simulated-provisioner")
	identity.Manager = "simulated-provisioner"
	c := &controller{
		config:  config,
		cluster: rt.Client(identity), classes: reconcile.CacheOf[*storagev1.StorageClass](rt),
		claims: reconcile.CacheOf[*corev1.PersistentVolumeClaim](rt), volumes: reconcile.CacheOf[*corev1.PersistentVolume](rt),
	}
	c.events = rt.Recorder(c.cluster, volumes.SimulatedProvisioner)
	// The class is made once: a user may delete it, or make another the default.
	if config.CreateClass {
		reconcile.NewQueue(rt, "provisioner", c.createDefaultClass).Add(volumes.BuiltInClass)
	}

	claimQueue := reconcile.NewQueue(rt, "provisioner", c.reconcileClaim)
	c.claims.Enqueue(claimQueue)
	// A PVC may be waiting for its StorageClass, or for the PVC that it clones.
	waiting := c.claims.NewIndex(func(claim *corev1.PersistentVolumeClaim) string {
		if !needsVolume(claim) {
			return ""
		}
		if source := claim.Spec.DataSource; source != nil {
			return claim.Namespace + "/" + source.Name
		}
		return storagehelpers.GetPersistentVolumeClaimClass(claim)
	})
	wake := func(awaited string) {
		for _, claim := range waiting.Get(awaited) {
			claimQueue.Add(reconcile.KeyOf(claim))
		}
	}
	c.classes.OnChange(func(old, class *storagev1.StorageClass) { wake(reconcile.Latest(old, class).Name) })
	c.claims.OnChange(func(old, claim *corev1.PersistentVolumeClaim) {
		wake(reconcile.KeyOf(reconcile.Latest(old, claim)).String())
	})
	c.volumes.Enqueue(reconcile.NewQueue(rt, "provisioner", c.deleteIfReleased))
}

func (c *controller) createDefaultClass(ctx context.Context, name string) error {
	_, err := client.Create(ctx, c.cluster, &storagev1.StorageClass{
		ObjectMeta:  metav1.ObjectMeta{Name: name, Annotations: map[string]string{volumes.DefaultClassAnnotation: "true"}},
		Provisioner: volumes.SimulatedProvisioner,
	})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func needsVolume(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.VolumeName == "" && claim.DeletionTimestamp == nil &&
		claim.Annotations[storagehelpers.AnnStorageProvisioner] == volumes.SimulatedProvisioner
}

func (c *controller) reconcileClaim(ctx context.Context, key reconcile.Key) error {
	switch claim := c.claims.Get(key); {
	case claim == nil:
	case needsVolume(claim):
		return c.provision(ctx, claim)
	case claim.Status.Phase == corev1.ClaimBound:
		return client.IgnoreNotFound(c.grow(ctx, claim))
	}
	return nil
}

func (c *controller) grow(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	size := *claim.Spec.Resources.Requests.Storage()
	volume := c.volumes.Get(reconcile.Key{Name: claim.Spec.VolumeName})
	if volume == nil || volumes.Provisioner(volume) != volumes.SimulatedProvisioner || size.Cmp(*claim.Status.Capacity.Storage()) <= 0 {
		return nil
	}
	c.events.Normal(ctx, claim, "Resizing", "External resizer is resizing volume %s", volume.Name)
	volume, claim = volume.DeepCopy(), claim.DeepCopy()
	volume.Spec.Capacity[corev1.ResourceStorage] = size
	claim.Status.Capacity = volume.Spec.Capacity
	if _, err := client.Update(ctx, c.cluster, volume); err != nil {
		return err
	}
	if _, err := client.UpdateStatus(ctx, c.cluster, claim); err != nil {
		return err
	}
	c.events.Normal(ctx, claim, "VolumeResizeSuccessful", "Resize volume succeeded")
	return nil
}

func (c *controller) deleteIfReleased(ctx context.Context, key reconcile.Key) error {
	volume := c.volumes.Get(key)
	if volume == nil || volume.DeletionTimestamp != nil || volume.Status.Phase != corev1.VolumeReleased {
		return nil
	}
	if volumes.Provisioner(volume) != volumes.SimulatedProvisioner {
		return nil
	}
	if fate, _ := volumes.Reclaim(volume); fate != volumes.LeftToProvisioner {
		return nil
	}
	// Someone may have changed the policy, or cleared the claimRef, since we decided.
	unchanged := &metav1.Preconditions{ResourceVersion: &volume.ResourceVersion}
	return client.Delete(ctx, c.cluster, volume, metav1.DeleteOptions{Preconditions: unchanged})
}
