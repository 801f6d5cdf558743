// Package volumeexpand hands the PVCs that ask for more storage to an external resizer. It resizes nothing itself.
package volumeexpand

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	csitranslation "k8s.io/csi-translation-lib"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/volumes"
	"kinship.dev/kinship/internal/reconcile"
)

// resizerAnnotation names the CSI driver that is to resize an in-tree volume.
const resizerAnnotation = "volume.kubernetes.io/storage-resizer"

type volumeClaim = corev1.PersistentVolumeClaim

type controller struct {
	cluster client.Client
	events  *reconcile.Recorder
	claims  *reconcile.Cache[*volumeClaim]
	volumes *reconcile.Cache[*corev1.PersistentVolume]
}

// Register adds the controller to a runtime.
func Register(rt *reconcile.Runtime) {
	c := &controller{
		cluster: rt.Client(client.Controller("expand-controller")),
		claims:  reconcile.CacheOf[*volumeClaim](rt), volumes: reconcile.CacheOf[*corev1.PersistentVolume](rt),
	}
	c.events = rt.Recorder(c.cluster, "volume_expand")
	queue := reconcile.NewQueue(rt, "persistentvolume-expander", c.reconcile)
	// The sizes are compared here, since the simulated provisioner may have finished by the time of the reconcile.
	c.claims.OnChange(func(old, claim *volumeClaim) {
		if claim == nil || claim.Status.Phase != corev1.ClaimBound || requested(claim) <= capacity(claim) {
			return
		}
		if old == nil || requested(claim) > requested(old) || capacity(claim) > capacity(old) {
			queue.Add(reconcile.KeyOf(claim))
		}
	})
}

func requested(claim *volumeClaim) int64 { return claim.Spec.Resources.Requests.Storage().Value() }

func capacity(claim *volumeClaim) int64 { return claim.Status.Capacity.Storage().Value() }

func (c *controller) reconcile(ctx context.Context, key reconcile.Key) error {
	claim := c.claims.Get(key)
	if claim == nil {
		return nil
	}
	volume := c.volumes.Get(reconcile.Key{Name: claim.Spec.VolumeName})
	if volume == nil || volume.Spec.ClaimRef == nil || volume.Spec.ClaimRef.UID != claim.UID {
		return nil
	}
	plugin, _ := csitranslation.New().GetInTreePluginNameFromSpec(volume, nil) // It fails for a volume that is not migrated.
	if plugin == "" {
		c.events.Normal(ctx, claim, "ExternalExpanding", "waiting for an external controller to expand this PVC")
		return nil
	}
	if driver := volumes.MigratedDriver(plugin); claim.Annotations[resizerAnnotation] != driver {
		claim = claim.DeepCopy()
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, resizerAnnotation, driver)
		if _, err := client.UpdateStatus(ctx, c.cluster, claim); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	c.events.Normal(ctx, claim, "ExternalExpanding", "CSI migration enabled for %s; waiting for external resizer to expand the pvc", plugin)
	return nil
}
