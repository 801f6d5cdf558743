// Package storageprotection manages the finalizers that protect PVCs, PVs and VolumeAttributesClasses from deletion
// while they are in use.
package storageprotection

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kube/volumes"
	"kinship.dev/kinship/internal/reconcile"
)

// protect registers a controller for one kind, and returns its queue. The controller adds the finalizer to live
// objects, and removes it from terminating ones once held returns false. users are the kinds that held depends on.
func protect[T catalog.Object](
	rt *reconcile.Runtime, name, finalizer string, held func(T) bool, users ...*catalog.Kind,
) *reconcile.Queue[reconcile.Key] {
	cluster, cache := rt.Client(client.Controller(name+"-controller")), reconcile.CacheOf[T](rt)
	needsUpdate := func(obj T) bool {
		return (obj.GetDeletionTimestamp() != nil) == slices.Contains(obj.GetFinalizers(), finalizer)
	}
	queue := reconcile.NewQueue(rt, name, func(ctx context.Context, key reconcile.Key) error {
		// Do not miss an object that has only just started to use this one.
		if err := rt.CatchUp(ctx, key.Namespace, users...); err != nil {
			return err
		}
		var none T
		obj := cache.Get(key)
		if catalog.Object(obj) == catalog.Object(none) || !needsUpdate(obj) || obj.GetDeletionTimestamp() != nil && held(obj) {
			return nil
		}
		next := obj.DeepCopyObject().(T)
		if obj.GetDeletionTimestamp() == nil {
			next.SetFinalizers(append(next.GetFinalizers(), finalizer))
		} else {
			next.SetFinalizers(slices.DeleteFunc(next.GetFinalizers(), func(f string) bool { return f == finalizer }))
		}
		_, err := client.Update(ctx, cluster, next)
		return client.IgnoreNotFound(err)
	})
	cache.OnChange(func(old, obj T) {
		if latest := reconcile.Latest(old, obj); needsUpdate(latest) {
			queue.Add(reconcile.KeyOf(latest))
		}
	})
	return queue
}

// RegisterForVolumes adds the controller that protects a PV while it is bound.
func RegisterForVolumes(rt *reconcile.Runtime) {
	protect(rt, "pv-protection", volumes.VolumeFinalizer, volumes.IsHeld, catalog.For[*corev1.PersistentVolume]())
}

// RegisterForClaims adds the controller that protects a PVC while a Pod uses it, and reports whether one does.
func RegisterForClaims(rt *reconcile.Runtime) {
	users := &claimUsers{byClaim: map[reconcile.Key]map[string]*corev1.Pod{}}
	queue := protect(rt, "pvc-protection", volumes.ClaimFinalizer, users.hold, catalog.For[*corev1.Pod]())
	claims := reconcile.CacheOf[*corev1.PersistentVolumeClaim](rt)
	var useQueue *reconcile.Queue[reconcile.Key]
	if rt.Release().Enabled("PersistentVolumeClaimUnusedSinceTime") {
		useQueue = reportUse(rt, users)
	}
	reconcile.CacheOf[*corev1.Pod](rt).OnChange(func(old, pod *corev1.Pod) {
		latest := reconcile.Latest(old, pod)
		for _, name := range volumes.ClaimNames(latest) {
			key := reconcile.Key{Namespace: latest.Namespace, Name: name}
			users.set(key, latest.Name, pod)
			if claim := claims.Get(key); claim != nil && claim.DeletionTimestamp != nil {
				queue.Add(key)
			}
			if useQueue != nil && (old == nil || pod == nil || pods.IsFinished(pod) != pods.IsFinished(old)) {
				useQueue.Add(key)
			}
		}
	})
}

// claimUsers has the Pods that reference each PVC.
type claimUsers struct {
	mu      sync.Mutex
	byClaim map[reconcile.Key]map[string]*corev1.Pod
}

// set records a Pod that references a PVC. A nil pod means that it was deleted.
func (u *claimUsers) set(claim reconcile.Key, name string, pod *corev1.Pod) {
	u.mu.Lock()
	defer u.mu.Unlock()
	switch users := u.byClaim[claim]; {
	case pod == nil:
		delete(users, name)
		if len(users) == 0 {
			delete(u.byClaim, claim)
		}
	case users == nil:
		u.byClaim[claim] = map[string]*corev1.Pod{name: pod}
	default:
		users[name] = pod
	}
}

func (u *claimUsers) hold(claim *corev1.PersistentVolumeClaim) bool {
	return u.some(reconcile.KeyOf(claim), func(pod *corev1.Pod) bool { return volumes.HoldsClaim(pod, claim) })
}

// some reports whether one of the Pods that reference a PVC matches.
func (u *claimUsers) some(claim reconcile.Key, matches func(*corev1.Pod) bool) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, pod := range u.byClaim[claim] {
		if matches(pod) {
			return true
		}
	}
	return false
}

// RegisterForAttributesClasses adds the controller that protects a VolumeAttributesClass while a PVC or PV references
// it.
func RegisterForAttributesClasses(rt *reconcile.Runtime) {
	// uses counts the references to each class.
	var mu sync.Mutex
	uses := map[string]int{}
	inUse := func(class *storagev1.VolumeAttributesClass) bool {
		mu.Lock()
		defer mu.Unlock()
		return uses[class.Name] > 0
	}
	queue := protect(rt, "volumeattributesclass-protection", volumes.AttributesClassFinalizer, inUse,
		catalog.For[*corev1.PersistentVolume](), catalog.For[*corev1.PersistentVolumeClaim]())
	count := func(by int, names ...string) {
		mu.Lock()
		defer mu.Unlock()
		for _, name := range names {
			if name != "" {
				uses[name] += by
				if uses[name] == 0 {
					delete(uses, name)
					queue.Add(reconcile.Key{Name: name})
				}
			}
		}
	}
	tally(rt, func(by int, volume *corev1.PersistentVolume) {
		count(by, ptr.Deref(volume.Spec.VolumeAttributesClassName, ""))
	})
	tally(rt, func(by int, claim *corev1.PersistentVolumeClaim) { count(by, volumes.AttributesClasses(claim)...) })
}

// tally adds an object's new version to the count before it subtracts the old one, so that a reference which both
// have never drops to zero.
func tally[T any, P interface {
	*T
	catalog.Object
}](rt *reconcile.Runtime, count func(by int, obj P)) {
	reconcile.CacheOf[P](rt).OnChange(func(old, obj P) {
		if obj != nil {
			count(1, obj)
		}
		if old != nil {
			count(-1, old)
		}
	})
}
