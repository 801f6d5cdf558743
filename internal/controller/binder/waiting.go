package binder

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kube/volumes"
	"kinship.dev/kinship/internal/reconcile"
)

// resyncPeriod is how long Kubernetes' binder may take to notice a new Pod, since it does not react to Pods.
const resyncPeriod = 15 * time.Second

// consumers finds the Pods that a WaitForFirstConsumer PVC waits for.
type consumers struct {
	// unscheduled indexes, by namespace, the Pods that use a PVC and have no node yet.
	unscheduled *reconcile.Index[*corev1.Pod]
	// early has the keys of the new PVCs that were created before their Pods. Their first Event says so, although a
	// StatefulSet's Pod exists by the time it is written.
	early sync.Map
}

func (c *controller) watchConsumers() {
	awaitsNode := func(pod *corev1.Pod) bool {
		return pod != nil && pod.Spec.NodeName == "" && !pods.IsFinished(pod) && len(volumes.ClaimNames(pod)) > 0
	}
	podCache := reconcile.CacheOf[*corev1.Pod](c.rt)
	c.consumers.unscheduled = podCache.NewIndex(func(pod *corev1.Pod) string {
		if awaitsNode(pod) {
			return pod.Namespace
		}
		return ""
	})
	podCache.OnChange(func(old, pod *corev1.Pod) {
		if old != nil || !awaitsNode(pod) {
			return
		}
		for _, name := range volumes.ClaimNames(pod) {
			if key := (reconcile.Key{Namespace: pod.Namespace, Name: name}); c.isDelayed(c.claims.Get(key)) {
				c.queue.AddAfter(task{aboutClaim, key}, resyncPeriod)
			}
		}
	})
	c.claims.OnChange(func(old, claim *volumeClaim) {
		switch {
		case claim == nil:
			c.consumers.early.Delete(reconcile.KeyOf(old))
		case old == nil && c.isDelayed(claim) && len(c.consumers.of(claim)) == 0:
			c.consumers.early.Store(reconcile.KeyOf(claim), true)
		}
	})
}

// isDelayed reports whether a PVC, which may be nil, has no PV and gets one only once a Pod is scheduled.
func (c *controller) isDelayed(claim *volumeClaim) bool {
	return claim != nil && claim.Spec.VolumeName == "" &&
		volumes.WaitsForConsumer(c.classes.Get(reconcile.Key{Name: storagehelpers.GetPersistentVolumeClaimClass(claim)}))
}

func (c *consumers) of(claim *volumeClaim) (names []string) {
	for _, pod := range c.unscheduled.Get(claim.Namespace) {
		if slices.Contains(volumes.ClaimNames(pod), claim.Name) {
			names = append(names, pod.Name)
		}
	}
	slices.Sort(names)
	return names
}

func (c *controller) reportWaiting(ctx context.Context, claim *volumeClaim) {
	_, early := c.consumers.early.LoadAndDelete(reconcile.KeyOf(claim))
	switch names := c.consumers.of(claim); {
	case early || len(names) == 0:
		c.events.Normal(ctx, claim, "WaitForFirstConsumer", "waiting for first consumer to be created before binding")
	case len(names) == 1:
		c.events.Normal(ctx, claim, "WaitForPodScheduled", "waiting for pod %s to be scheduled", names[0])
	default:
		c.events.Normal(ctx, claim, "WaitForPodScheduled", "waiting for pods %s to be scheduled", strings.Join(names, ","))
	}
}
