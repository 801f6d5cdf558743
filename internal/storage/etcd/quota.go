package etcd

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kinship.dev/kinship/internal/storage/memory"
)

// Quota bounds the database of an etcd that nothing else uses. It takes the place of etcd's own quota, which refuses every put,
// and so the updates that most deletes need.
type Quota interface {
	// Full reports whether the database has reached the quota.
	Full() bool
	// Observe is told the size of the stored objects whenever that changes.
	Observe(objectBytes int64)
}

var errOverQuota = errors.New("the data folder has reached --data-dir-quota: delete objects, or restart with a larger quota")

// checkQuota lets a full store take every write that a delete can need: removals, updates that add nothing (such as dropping a finalizer),
// updates of terminating objects, and the controllers' updates (such as a Job's count of its Pods).
func (s *Store) checkQuota(p memory.Proposal, byController bool) error {
	if s.Quota == nil {
		return nil
	}
	if !s.Quota.Full() {
		s.warnedFull.Store(false)
		return nil
	}
	if exists := p.Expected != 0; exists && (p.Growth <= 0 || p.Terminating || byController) {
		return nil
	}
	if !s.warnedFull.Swap(true) {
		s.log.Warn("the store is full, and refuses new and larger objects", "cause", errOverQuota)
	}
	return storeFull(errOverQuota)
}

func (s *Store) reportSize() {
	if s.Quota != nil {
		s.Quota.Observe(s.db.Bytes())
	}
}

func storeFull(cause error) error {
	return apierrors.NewInternalError(fmt.Errorf("the store is full: %w", cause))
}
