package scheduler

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/component-helpers/storage/volume"

	"kinship.dev/kinship/internal/reconcile"
)

// storageCaches has what the volume plugins read.
type storageCaches struct {
	claims      *reconcile.Cache[*corev1.PersistentVolumeClaim]
	volumes     *reconcile.Cache[*corev1.PersistentVolume]
	classes     *reconcile.Cache[*storagev1.StorageClass]
	csiNodes    *reconcile.Cache[*storagev1.CSINode]
	drivers     *reconcile.Cache[*storagev1.CSIDriver]
	capacities  *reconcile.Cache[*storagev1.CSIStorageCapacity]
	attachments *reconcile.Cache[*storagev1.VolumeAttachment]

	// freeVolumes has the PVs that are reserved for no PVC, by StorageClass, and reservedVolumes the others, by PVC.
	freeVolumes, reservedVolumes *reconcile.Index[*corev1.PersistentVolume]
	capacitiesOfClass            *reconcile.Index[*storagev1.CSIStorageCapacity]
	attachmentsOfNode            *reconcile.Index[*storagev1.VolumeAttachment]
}

func newStorageCaches(rt *reconcile.Runtime) storageCaches {
	c := storageCaches{
		claims:      reconcile.CacheOf[*corev1.PersistentVolumeClaim](rt),
		volumes:     reconcile.CacheOf[*corev1.PersistentVolume](rt),
		classes:     reconcile.CacheOf[*storagev1.StorageClass](rt),
		csiNodes:    reconcile.CacheOf[*storagev1.CSINode](rt),
		drivers:     reconcile.CacheOf[*storagev1.CSIDriver](rt),
		capacities:  reconcile.CacheOf[*storagev1.CSIStorageCapacity](rt),
		attachments: reconcile.CacheOf[*storagev1.VolumeAttachment](rt),
	}
	c.freeVolumes = c.volumes.NewIndex(func(v *corev1.PersistentVolume) string {
		if v.Spec.ClaimRef != nil {
			return ""
		}
		return volume.GetPersistentVolumeClass(v)
	})
	c.reservedVolumes = c.volumes.NewIndex(func(v *corev1.PersistentVolume) string {
		if v.Spec.ClaimRef == nil {
			return ""
		}
		return reconcile.Key{Namespace: v.Spec.ClaimRef.Namespace, Name: v.Spec.ClaimRef.Name}.String()
	})
	c.capacitiesOfClass = c.capacities.NewIndex(func(capacity *storagev1.CSIStorageCapacity) string { return capacity.StorageClassName })
	c.attachmentsOfNode = c.attachments.NewIndex(func(attachment *storagev1.VolumeAttachment) string { return attachment.Spec.NodeName })
	return c
}

// claimOf returns the name of a volume's PVC, or "" if it has none, and that PVC if it exists.
func (c *storageCaches) claimOf(pod reconcile.Key, v *corev1.Volume) (name string, claim *corev1.PersistentVolumeClaim) {
	switch {
	case v.PersistentVolumeClaim != nil:
		name = v.PersistentVolumeClaim.ClaimName
	case v.Ephemeral != nil:
		var named corev1.Pod
		named.Name = pod.Name
		name = ephemeral.VolumeClaimName(&named, v)
	default:
		return "", nil
	}
	return name, c.claims.Get(reconcile.Key{Namespace: pod.Namespace, Name: name})
}

func (c *storageCaches) volume(name string) *corev1.PersistentVolume {
	return c.volumes.Get(reconcile.Key{Name: name})
}

func (c *storageCaches) classOf(claim *corev1.PersistentVolumeClaim) *storagev1.StorageClass {
	return c.classes.Get(reconcile.Key{Name: volume.GetPersistentVolumeClaimClass(claim)})
}
