// Package scheduler assigns Pods to nodes, one at a time. It keeps running totals for each node, so that scheduling
// one Pod does not have to look at all the others.
package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/flowcontrol"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/storage/volume"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// Scheduled Events are rate-limited, because each costs about as much as the binding.
const (
	eventsPerSecond = 50
	eventBurst      = 500
)

type scheduler struct {
	rt          *reconcile.Runtime
	client      client.Client
	events      *reconcile.Recorder
	eventBudget flowcontrol.PassiveRateLimiter
	queue       *reconcile.Queue[reconcile.Key]

	pods       *reconcile.Cache[*corev1.Pod]
	namespaces *reconcile.Cache[*corev1.Namespace]
	claims     *reconcile.Cache[*corev1.PersistentVolumeClaim]
	volumes    *reconcile.Cache[*corev1.PersistentVolume]
	classes    *reconcile.Cache[*storagev1.StorageClass]
	// unboundVolumes indexes, by StorageClass, the PVs that a PVC might bind to.
	unboundVolumes *reconcile.Index[*corev1.PersistentVolume]

	// mu is held for a whole scheduling attempt, so that no change is missed between a failed attempt and the Pod joining
	// waiting.
	mu        sync.Mutex
	nodeCache nodeCache
	// waiting has the Pods that could not be scheduled, with the changes that might help each.
	waiting map[reconcile.Key]waiter
	// happened has the changes since the waiting Pods were last retried.
	happened change
}

// Register adds the scheduler to a runtime.
func Register(rt *reconcile.Runtime) {
	cluster := rt.Client(client.Identity{User: "system:kube-scheduler", Groups: []string{"system:authenticated"}, Manager: "kube-scheduler"})
	s := &scheduler{
		rt: rt, client: cluster, events: rt.Recorder(cluster, corev1.DefaultSchedulerName),
		eventBudget: flowcontrol.NewTokenBucketPassiveRateLimiterWithClock(eventsPerSecond, eventBurst, rt.Clock()),
		pods:        reconcile.CacheOf[*corev1.Pod](rt), namespaces: reconcile.CacheOf[*corev1.Namespace](rt),
		claims: reconcile.CacheOf[*corev1.PersistentVolumeClaim](rt), volumes: reconcile.CacheOf[*corev1.PersistentVolume](rt),
		classes:   reconcile.CacheOf[*storagev1.StorageClass](rt),
		nodeCache: newNodeCache(), waiting: map[reconcile.Key]waiter{},
	}
	s.unboundVolumes = s.volumes.NewIndex(func(v *corev1.PersistentVolume) string {
		if v.Status.Phase == corev1.VolumeBound || v.Status.Phase == corev1.VolumeReleased {
			return ""
		}
		return volume.GetPersistentVolumeClass(v)
	})
	s.queue = reconcile.NewQueue(rt, "scheduler", func(ctx context.Context, key reconcile.Key) error {
		if key == (reconcile.Key{}) {
			s.retryWaiting()
			return nil
		}
		return client.IgnoreNotFound(s.schedule(ctx, key))
	}).Serial()
	s.watch()
}

// isOurs reports whether the Pod is waiting for this scheduler.
func isOurs(pod *corev1.Pod) bool {
	return pod != nil && pod.Spec.NodeName == "" && pod.Spec.SchedulerName == corev1.DefaultSchedulerName &&
		len(pod.Spec.SchedulingGates) == 0 && pods.IsActive(pod)
}

func (s *scheduler) schedule(ctx context.Context, key reconcile.Key) error {
	a := s.decide(key)
	switch {
	case a == nil:
		return nil
	case a.chosen == "":
		return s.refuse(ctx, a)
	case len(a.storage.unbound) > 0:
		return s.requestVolumes(ctx, a)
	}
	pod := a.pod
	err := s.client.Bind(ctx, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: a.chosen},
	})
	if err != nil {
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) && !client.IsNamespaceClosed(err) {
			_, _ = s.report(ctx, pod, corev1.PodReasonSchedulerError, fmt.Sprintf("running Bind plugin %q: %v", "DefaultBinder", err))
		}
		return err
	}
	if s.eventBudget.TryAccept() {
		s.events.Normal(ctx, pod, "Scheduled", "Successfully assigned %s to %s", key, a.chosen)
	}
	if len(pod.Spec.ResourceClaims) > 0 {
		s.events.Warning(ctx, pod, "NotHonoured", "Kinship allocates no devices: the Pod was placed without regard to spec.resourceClaims")
	}
	if pod.Spec.SchedulingGroup != nil {
		s.events.Warning(ctx, pod, "NotHonoured", "Kinship places Pods one by one: the Pod was placed without regard to spec.schedulingGroup")
	}
	return nil
}

// decide runs a scheduling attempt. It returns nil if the Pod does not need scheduling.
func (s *scheduler) decide(key reconcile.Key) *attempt {
	s.mu.Lock()
	defer s.mu.Unlock()
	pod := s.pods.Get(key)
	if !isOurs(pod) {
		return nil
	}
	reserved := s.nodeCache.remove(pod.UID)
	a := s.newAttempt(pod)
	a.choose(reserved)
	delete(s.waiting, key)
	if a.chosen == "" || len(a.storage.unbound) > 0 {
		s.waiting[key] = waiter{corev1helpers.PodPriority(pod), pod.CreationTimestamp.Unix(), a.retryOn | nodeChanged}
	}
	// Reserve the Pod's resources while its volumes are provisioned, because they may tie it to this node.
	if a.chosen != "" && len(a.storage.unbound) > 0 {
		s.nodeCache.add(pod, a.chosen)
	}
	if reserved != nil && reserved.name != a.chosen {
		s.note(podsMoved | podLeft)
	}
	return a
}

func (s *scheduler) refuse(ctx context.Context, a *attempt) error {
	changed, err := s.report(ctx, a.pod, corev1.PodReasonUnschedulable, a.refusal)
	if changed && a.couldPreempt {
		s.events.Warning(ctx, a.pod, "NotHonoured",
			"Kinship does not preempt: Kubernetes might evict Pods of lower priority to make room for this one")
	}
	return err
}

// report sets the PodScheduled condition to False and records an Event, unless the condition has that message
// already.
func (s *scheduler) report(ctx context.Context, pod *corev1.Pod, reason, message string) (changed bool, err error) {
	if said := pods.Condition(pod, corev1.PodScheduled); said != nil && said.Message == message {
		return false, nil
	}
	_, err = client.EditStatus(ctx, s.client, pod, func(live *corev1.Pod) bool {
		changed = live.Spec.NodeName == "" && pods.SetCondition(live, corev1.PodCondition{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: reason, Message: message,
			LastTransitionTime: metav1.NewTime(s.rt.Clock().Now()), ObservedGeneration: pod.Generation,
		})
		return changed
	})
	if err != nil || !changed {
		return false, err
	}
	s.events.Warning(ctx, pod, "FailedScheduling", "%s", message)
	return true, nil
}

// retryWaiting queues the Pods that recent changes might help, those of highest priority first.
func (s *scheduler) retryWaiting() {
	s.mu.Lock()
	defer s.mu.Unlock()
	unaffected := func(key reconcile.Key) bool { return s.waiting[key].retryOn&s.happened == 0 }
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(s.waiting)), unaffected)
	slices.SortFunc(keys, func(a, b reconcile.Key) int {
		x, y := s.waiting[a], s.waiting[b]
		return cmp.Or(
			cmp.Compare(y.priority, x.priority),
			cmp.Compare(x.created, y.created),
			cmp.Compare(a.Namespace, b.Namespace),
			cmp.Compare(a.Name, b.Name),
		)
	})
	s.happened = 0
	for _, key := range keys {
		delete(s.waiting, key)
		s.queue.Add(key)
	}
}
