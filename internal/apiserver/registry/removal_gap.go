package registry

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/utils/ptr"
)

// withRemovalGap returns a store whose deletes keep a Pod with no grace period terminating for the gap.
//
// Such a delete is two writes: one sets deletionTimestamp, and the next removes the Pod. On Kubernetes each is an etcd
// transaction, which gives an informer time to show the terminating Pod to its controller. In memory there is no such time.
func withRemovalGap(store *genericregistry.Store, gap time.Duration) *genericregistry.Store {
	delayed := *store
	delayed.Storage.Storage = removalGapStorage{store.Storage.Storage, gap}
	return &delayed
}

type removalGapStorage struct {
	storage.Interface
	gap time.Duration
}

func (s removalGapStorage) GuaranteedUpdate(ctx context.Context, key string, out runtime.Object, ignoreNotFound bool,
	preconditions *storage.Preconditions, update storage.UpdateFunc, cached runtime.Object,
) error {
	var removalFollows bool
	err := s.Interface.GuaranteedUpdate(ctx, key, out, ignoreNotFound, preconditions,
		func(existing runtime.Object, meta storage.ResponseMeta) (runtime.Object, *uint64, error) {
			updated, ttl, err := update(existing, meta)
			if obj, ok := updated.(metav1.Object); ok && err == nil {
				removalFollows = ptr.Equal(obj.GetDeletionGracePeriodSeconds(), ptr.To[int64](0)) && len(obj.GetFinalizers()) == 0
			}
			return updated, ttl, err
		}, cached)
	if err == nil && removalFollows {
		time.Sleep(s.gap)
	}
	return err
}
