// Package ttlafterfinished deletes a Job, and its Pods, once its time to live after finishing is over.
package ttlafterfinished

import (
	"context"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/youngjobs"
	"kinship.dev/kinship/internal/kube/jobs"
	"kinship.dev/kinship/internal/reconcile"
)

// Register adds the TTL-after-finished controller to a runtime.
func Register(rt *reconcile.Runtime) {
	cluster, cache := rt.Client(client.Controller("ttl-after-finished-controller")), reconcile.CacheOf[*batchv1.Job](rt)
	young := youngjobs.New(rt)
	var queue *reconcile.Queue[reconcile.Key]
	queue = reconcile.NewQueue(rt, "ttl-after-finished", func(ctx context.Context, key reconcile.Key) error {
		job := cache.Get(key)
		if when, ok := expiry(job); !ok || when.After(rt.Clock().Now()) || young.Keeps(job, queue, key) {
			return nil
		}
		return client.Delete(ctx, cluster, job, metav1.DeleteOptions{
			PropagationPolicy: new(metav1.DeletePropagationForeground),
			// The time to live may have been raised since the cache saw it.
			Preconditions: &metav1.Preconditions{ResourceVersion: &job.ResourceVersion},
		})
	})
	cache.OnChange(func(old, job *batchv1.Job) {
		key := reconcile.KeyOf(reconcile.Latest(old, job))
		queue.CancelTimer(key)
		if when, ok := expiry(job); ok {
			queue.AddAt(key, when)
		}
	})
}

// expiry returns when a Job's TTL runs out, or false if the Job is nil or has no TTL running.
func expiry(job *batchv1.Job) (time.Time, bool) {
	if job == nil || job.Spec.TTLSecondsAfterFinished == nil || job.DeletionTimestamp != nil {
		return time.Time{}, false
	}
	ending := jobs.Ending(job)
	if ending == nil || ending.LastTransitionTime.IsZero() {
		return time.Time{}, false
	}
	return ending.LastTransitionTime.Add(time.Duration(*job.Spec.TTLSecondsAfterFinished) * time.Second), true
}
