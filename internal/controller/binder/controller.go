// Package binder binds PVCs to PVs, and reclaims the PVs of deleted PVCs. It never touches the files that a PV's
// source names.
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
	"kinship.dev/kinship/internal/reconcile"
)

type (
	volumeClaim      = corev1.PersistentVolumeClaim
	persistentVolume = corev1.PersistentVolume
)

// A task is a work queue key: one PVC, one PV, or all unbound PVCs of one StorageClass.
type task struct {
	about subject
	key   reconcile.Key
}

type subject uint8

const (
	aboutClaim subject = iota
	aboutVolume
	aboutClass
)

func classTask(name string) task { return task{aboutClass, reconcile.Key{Name: name}} }

type controller struct {
	empty   func(volume string) error
	rt      *reconcile.Runtime
	cluster client.Client
	events  *reconcile.Recorder
	queue   *reconcile.Queue[task]
	claims  *reconcile.Cache[*volumeClaim]
	volumes *reconcile.Cache[*persistentVolume]
	classes *reconcile.Cache[*storagev1.StorageClass]

	consumers consumers

	// The values of the indexes by class start with a slash, since the class may be empty.
	waitingByClass, claimsByVolume *reconcile.Index[*volumeClaim]
	freeByClass, volumesByClaim    *reconcile.Index[*persistentVolume]
}

// Register adds the binder to a runtime. empty removes a recycled PV's data, and is nil if volumes hold none.
func Register(rt *reconcile.Runtime, empty func(volume string) error) {
	c := &controller{
		empty: empty,
		rt:    rt, cluster: rt.Client(client.Controller("persistent-volume-binder")),
		claims: reconcile.CacheOf[*volumeClaim](rt), volumes: reconcile.CacheOf[*persistentVolume](rt),
		classes: reconcile.CacheOf[*storagev1.StorageClass](rt),
	}
	c.events = rt.Recorder(c.cluster, "persistentvolume-controller")
	// The queue is serial, so that two PVCs never race for a PV.
	c.queue = reconcile.NewQueue(rt, "persistentvolume-binder", c.reconcile).Serial()
	c.index()
	c.watchConsumers()
	c.claims.OnChange(c.onClaim)
	c.volumes.OnChange(c.onVolume)
	c.classes.OnChange(func(old, class *storagev1.StorageClass) {
		c.queue.Add(classTask(reconcile.Latest(old, class).Name))
		c.queue.Add(classTask("")) // It may be the new default.
	})
}

func (c *controller) index() {
	c.claimsByVolume = c.claims.NewIndex(func(claim *volumeClaim) string { return claim.Spec.VolumeName })
	c.waitingByClass = c.claims.NewIndex(func(claim *volumeClaim) string {
		if claim.Spec.VolumeName != "" {
			return ""
		}
		return "/" + storagehelpers.GetPersistentVolumeClaimClass(claim)
	})
	c.freeByClass = c.volumes.NewIndex(func(volume *persistentVolume) string {
		if volume.Spec.ClaimRef != nil {
			return ""
		}
		return "/" + storagehelpers.GetPersistentVolumeClass(volume)
	})
	c.volumesByClaim = c.volumes.NewIndex(func(volume *persistentVolume) string {
		if volume.Spec.ClaimRef == nil {
			return ""
		}
		return claimKey(volume).String()
	})
}

func claimKey(volume *persistentVolume) reconcile.Key {
	return reconcile.Key{Namespace: volume.Spec.ClaimRef.Namespace, Name: volume.Spec.ClaimRef.Name}
}

func (c *controller) onClaim(old, claim *volumeClaim) {
	key := reconcile.KeyOf(reconcile.Latest(old, claim))
	c.queue.Add(task{aboutClaim, key})
	for _, volume := range c.volumesByClaim.Get(key.String()) {
		c.queue.Add(task{aboutVolume, reconcile.KeyOf(volume)})
	}
}

func (c *controller) onVolume(old, volume *persistentVolume) {
	latest := reconcile.Latest(old, volume)
	c.queue.Add(task{aboutVolume, reconcile.KeyOf(latest)})
	for _, claim := range c.claimsByVolume.Get(latest.Name) {
		c.queue.Add(task{aboutClaim, reconcile.KeyOf(claim)})
	}
	if latest.Spec.ClaimRef != nil {
		c.queue.Add(task{aboutClaim, claimKey(latest)})
	} else if volume != nil && volume.Status.Phase == corev1.VolumeAvailable {
		c.queue.Add(classTask(storagehelpers.GetPersistentVolumeClass(volume)))
	}
}

// reconcile ignores deleted objects, because the event handlers enqueue everything that a deletion affects.
func (c *controller) reconcile(ctx context.Context, t task) error {
	switch t.about {
	case aboutClaim:
		if claim := c.claims.Get(t.key); claim != nil {
			return client.IgnoreNotFound(c.reconcileClaim(ctx, claim))
		}
	case aboutVolume:
		if volume := c.volumes.Get(t.key); volume != nil {
			return client.IgnoreNotFound(c.reconcileVolume(ctx, volume))
		}
	case aboutClass:
		waiting := c.waitingByClass.Get("/" + t.key.Name)
		slices.SortFunc(waiting, oldestFirst)
		for _, claim := range waiting {
			c.queue.Add(task{aboutClaim, reconcile.KeyOf(claim)})
		}
	}
	return nil
}

func oldestFirst[T metav1.Object](a, b T) int {
	return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time),
		cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
}
