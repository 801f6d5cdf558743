// Package youngjobs keeps a finished Job from being cleaned up in its first moments. Helm and `kubectl wait` start to watch a
// Job after creating it, and fail if it is already gone; on a real cluster no Job finishes that fast.
package youngjobs

import (
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/reconcile"
)

// shortestLife is measured from creationTimestamp, which is rounded down by up to a second.
const shortestLife = 2 * time.Second

// Keeper holds the pauses of the Jobs that one controller would clean up.
type Keeper struct {
	rt *reconcile.Runtime

	mu     sync.Mutex
	pauses map[types.UID]*reconcile.Pause
}

// New returns a Keeper. Call it before Run.
func New(rt *reconcile.Runtime) *Keeper {
	k := &Keeper{rt: rt, pauses: map[types.UID]*reconcile.Pause{}}
	reconcile.CacheOf[*batchv1.Job](rt).OnChange(func(old, job *batchv1.Job) {
		if job == nil {
			k.mu.Lock()
			defer k.mu.Unlock()
			delete(k.pauses, old.UID)
		}
	})
	return k
}

// Keeps reports whether a Job is too young to be cleaned up. If so, key is added to the queue once it no longer is.
func (k *Keeper) Keeps(job *batchv1.Job, queue *reconcile.Queue[reconcile.Key], key reconcile.Key) bool {
	left := shortestLife - k.rt.Clock().Since(job.CreationTimestamp.Time)
	if left <= 0 {
		return false
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.pauses[job.UID] == nil {
		k.pauses[job.UID] = queue.Pause(key, min(left, shortestLife))
	}
	return !k.pauses[job.UID].Over()
}
