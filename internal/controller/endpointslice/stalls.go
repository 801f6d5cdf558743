package endpointslice

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"kinship.dev/kinship/internal/reconcile"
)

// stalls tracks the Services that have a terminating slice which someone else deleted. Kubernetes' controller takes that for a
// stale cache, and writes none of the Service's slices until that one is removed or the Service is.
type stalls struct {
	mu        sync.Mutex
	byService map[reconcile.Key]sets.Set[types.UID]
	// ownDeletes has the slices that the controller has deleted itself, until they are removed.
	ownDeletes sets.Set[types.UID]
}

// watchStalls adds a Service's key to the queue when a slice that stalled it is removed.
func watchStalls(rt *reconcile.Runtime, manager string, queue *reconcile.Queue[reconcile.Key]) *stalls {
	st := &stalls{byService: map[reconcile.Key]sets.Set[types.UID]{}, ownDeletes: sets.Set[types.UID]{}}
	services := reconcile.CacheOf[*corev1.Service](rt)
	services.OnChange(func(old, svc *corev1.Service) {
		if svc == nil {
			st.mu.Lock()
			defer st.mu.Unlock()
			delete(st.byService, reconcile.KeyOf(old))
		}
	})
	reconcile.CacheOf[*slice](rt).OnChange(func(old, s *slice) {
		if old == nil {
			return
		}
		service, isManaged := managedService(old, manager)
		st.mu.Lock()
		defer st.mu.Unlock()
		switch {
		case s == nil || s.UID != old.UID:
			st.ownDeletes.Delete(old.UID)
			if held := st.byService[service]; held.Has(old.UID) && held.Delete(old.UID).Len() == 0 {
				delete(st.byService, service)
				queue.Add(service)
			}
		case isManaged && old.DeletionTimestamp == nil && s.DeletionTimestamp != nil && !st.ownDeletes.Has(s.UID) &&
			services.Get(service) != nil:
			st.byService[service] = st.byService[service].Union(sets.New(s.UID))
		}
	})
	return st
}

func (st *stalls) has(service reconcile.Key) bool {
	st.mu.Lock()
	defer st.mu.Unlock()
	return st.byService[service] != nil
}

// expectDeletes records the slices that the controller is about to delete.
func (st *stalls) expectDeletes(deleted []*slice) {
	st.mu.Lock()
	defer st.mu.Unlock()
	for _, s := range deleted {
		if len(s.Finalizers) > 0 { // Any other is never terminating.
			st.ownDeletes.Insert(s.UID)
		}
	}
}
