package rehearsal

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/finalizers"
	"kinship.dev/kinship/internal/kube/volumes"
	"kinship.dev/kinship/internal/reconcile"
)

// register simulates the programs outside the control plane that take part in a delete, as plan predicts them.
func (r *Rehearsal) register(rt *reconcile.Runtime, config *controller.Config) {
	r.simulateProvisioners(rt)
	config.Attach.AssumeDrivers = true
	config.Namespaces.Discover = r.simulateAggregatedAPIs(rt.Client(client.APIServer()))
	rt.OnMetadata(func(change client.Change) {
		if obj := change.Object; change.Deleted && change.Kind.Policy != catalog.Ignored && r.snap.Get(obj.GetUID()) != nil {
			r.notes.add(goneAtStart, client.RefTo(change.Kind, obj).String())
		}
	})
}

// simulateProvisioners deletes the PVs that were bound in the dump, once they are released.
func (r *Rehearsal) simulateProvisioners(rt *reconcile.Runtime) {
	bound := map[types.UID]bool{}
	for _, obj := range r.objects {
		if volume, ok := obj.(*corev1.PersistentVolume); ok {
			bound[volume.UID] = volume.Status.Phase == corev1.VolumeBound
		}
	}
	cluster, cache := rt.Client(client.Controller("persistent-volume-binder")), reconcile.CacheOf[*corev1.PersistentVolume](rt)
	cache.Enqueue(reconcile.NewQueue(rt, "provisioner", func(ctx context.Context, key reconcile.Key) error {
		volume := cache.Get(key)
		if volume == nil || !bound[volume.UID] || volume.Status.Phase != corev1.VolumeReleased {
			return nil
		}
		if fate, _ := volumes.Reclaim(volume); fate == volumes.LeftToProvisioner && volume.DeletionTimestamp == nil {
			unchanged := &metav1.Preconditions{ResourceVersion: &volume.ResourceVersion}
			return client.Delete(ctx, cluster, volume, metav1.DeleteOptions{Preconditions: unchanged})
		}
		_, err := client.Edit(ctx, cluster, volume, func(live *corev1.PersistentVolume) bool {
			before := len(live.Finalizers)
			live.Finalizers = slices.DeleteFunc(live.Finalizers, awaitsStorageDriver)
			return live.DeletionTimestamp != nil && len(live.Finalizers) < before
		})
		return client.IgnoreNotFound(err)
	}))
}

// awaitsStorageDriver reports whether a PV's finalizer waits for its disk to be detached or deleted.
func awaitsStorageDriver(finalizer string) bool {
	waits := finalizers.Lookup(snapshot.For[*corev1.PersistentVolume](), finalizer).Waits
	return waits == finalizers.DiskDeleted || waits == finalizers.Detached
}

// simulateAggregatedAPIs returns a discovery function that fails until each APIService that was down has been deleted.
func (r *Rehearsal) simulateAggregatedAPIs(cluster client.Client) func(context.Context) error {
	down := slices.DeleteFunc(availability.APIs(r.snap), func(api availability.API) bool {
		return api.Health != availability.Down || r.loaded[api.Object] == nil
	})
	for _, api := range down {
		r.notes.add(deadAPI, api.Object.Name)
	}
	return func(ctx context.Context) error {
		failures := map[schema.GroupVersion]error{}
		for _, api := range down {
			kind := cluster.Kinds().Preferred(api.Object.Type.GVR().GroupResource())
			if kind == nil {
				break
			}
			if _, err := cluster.Get(ctx, kind, "", api.Object.Name); !apierrors.IsNotFound(err) {
				version := schema.GroupVersion{Group: api.Group, Version: api.Version}
				failures[version] = fmt.Errorf("stale GroupVersion discovery: %s", version)
			}
		}
		if len(failures) == 0 {
			return nil
		}
		return &discovery.ErrGroupDiscoveryFailed{Groups: failures}
	}
}
