package registry

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/utils/clock"
)

// The generic store reads the wall clock. This file makes its timestamps follow the cluster's clock instead.

func (r *Registry) stampCreation(obj runtime.Object) {
	obj.(metav1.Object).SetCreationTimestamp(metav1.NewTime(r.clock.Now()))
}

// onClusterClock returns a store whose deletes take deletionTimestamp from the cluster's clock.
func (r *Registry) onClusterClock(store *genericregistry.Store) *genericregistry.Store {
	shifted := *store
	shifted.Storage.Storage = shiftedStorage{store.Storage.Storage, r.clock}
	return &shifted
}

// shiftedStorage shifts deletionTimestamp to wall-clock time for the length of an update, and back afterwards. The generic
// store's grace period arithmetic is then right on a fake clock too.
type shiftedStorage struct {
	storage.Interface
	clock clock.PassiveClock
}

func (s shiftedStorage) GuaranteedUpdate(ctx context.Context, key string, out runtime.Object, ignoreNotFound bool,
	preconditions *storage.Preconditions, update storage.UpdateFunc, cached runtime.Object,
) error {
	return s.Interface.GuaranteedUpdate(ctx, key, out, ignoreNotFound, preconditions,
		func(existing runtime.Object, meta storage.ResponseMeta) (runtime.Object, *uint64, error) {
			skew := time.Since(s.clock.Now())
			if _, isUnstructured := existing.(runtime.Unstructured); isUnstructured {
				// A custom resource keeps whole seconds only.
				skew = time.Duration(time.Now().Unix()-s.clock.Now().Unix()) * time.Second
			}
			shiftDeletion(existing, skew)
			updated, ttl, err := update(existing, meta)
			if err == nil {
				shiftDeletion(updated, -skew)
			}
			return updated, ttl, err
		}, cached)
}

func shiftDeletion(obj runtime.Object, by time.Duration) {
	meta := obj.(metav1.Object)
	if at := meta.GetDeletionTimestamp(); at != nil {
		meta.SetDeletionTimestamp(&metav1.Time{Time: at.Add(by)})
	}
}
