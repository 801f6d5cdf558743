// Package replicaset keeps the number of Pods that each ReplicaSet and ReplicationController asks
// for. Both are called sets here.
package replicaset

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/adopt"
	"kinship.dev/kinship/internal/controller/shared/podcontrol"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// object is comparable so that a set can be checked for nil.
type object interface {
	catalog.Object
	comparable
}

type controller[T object] struct {
	kind[T]
	client  client.Client
	control podcontrol.Control
	clock   clock.PassiveClock
	sets    *reconcile.Cache[T]
	pods    *reconcile.Cache[*corev1.Pod]
	census  *census
	sync    func()
	queue   *reconcile.Queue[reconcile.Key]
}

func register[T object](rt *reconcile.Runtime, k kind[T]) {
	cluster := rt.Client(client.Controller(k.component))
	c := &controller[T]{
		kind: k, client: cluster, clock: rt.Clock(), sync: rt.Sync, census: newCensus(catalog.For[T]().Name),
		control: podcontrol.Control{Client: cluster, Events: rt.Recorder(cluster, k.component)},
		sets:    reconcile.CacheOf[T](rt), pods: reconcile.CacheOf[*corev1.Pod](rt),
	}
	c.queue = reconcile.NewQueue(rt, k.controller, c.reconcile)
	c.sets.Enqueue(c.queue)
	c.pods.OnChange(c.census.podChanged) // It must run before the handler that queues the set.
	adopt.Watch(c.sets, c.pods, c.queue, k.selector)
}

func (c *controller[T]) reconcile(ctx context.Context, key reconcile.Key) error {
	var none T
	set := c.sets.Get(key)
	if set == none {
		c.queue.CancelTimer(key)
		return nil
	}
	found, err := c.claim(ctx, set)
	if err != nil {
		return err
	}
	if !found.nextAvailable.IsZero() {
		c.queue.AddAt(key, found.nextAvailable)
	}
	reason, failure := c.scale(ctx, set, int(found.active))

	// The status describes the Pods as they were before scaling. Creating or deleting any triggers another reconcile.
	before, status := c.status(set), c.statusOf(set, found)
	status.Conditions = withFailure(before.Conditions, reason, failure, c.clock.Now())
	if !equality.Semantic.DeepEqual(before, status) {
		_, err = client.EditStatus(ctx, c.client, set, func(live T) bool {
			c.setStatus(live, status)
			return true
		})
	}
	if err = errors.Join(failure, client.IgnoreNotFound(err)); err != nil {
		return fmt.Errorf("keep the replicas of %s: %w", key, err)
	}
	return nil
}

// claim adopts and releases active Pods where needed, and then counts the set's Pods.
func (c *controller[T]) claim(ctx context.Context, set T) (tally, error) {
	terms := adopt.Terms[*corev1.Pod]{Selector: c.selector(set), Skip: func(pod *corev1.Pod) bool { return !pods.IsActive(pod) }}
	isOrphan := func(pod *corev1.Pod) bool { return pods.IsActive(pod) && terms.Match(pod) }
	// Count before looking for orphans, so that a Pod which is orphaned in between is not missed.
	found := c.census.tally(set, c.spec(set), terms.Selector, c.clock.Now())
	if set.GetDeletionTimestamp() != nil || found.unmatched == 0 && !slices.ContainsFunc(c.pods.Uncontrolled(set.GetNamespace()), isOrphan) {
		return found, nil
	}
	if _, err := adopt.Claim(ctx, c.client, c.pods, set, terms); err != nil {
		return tally{}, err
	}
	c.sync()
	return c.census.tally(set, c.spec(set), terms.Selector, c.clock.Now()), nil
}

// scale creates or deletes Pods. If it fails, reason is the one for the ReplicaFailure condition.
func (c *controller[T]) scale(ctx context.Context, set T, active int) (reason string, err error) {
	missing := c.spec(set).replicas - active
	switch {
	case missing == 0 || set.GetDeletionTimestamp() != nil:
		return "", nil
	case missing > 0:
		return "FailedCreate", c.grow(ctx, set, min(missing, podcontrol.MaxPerReconcile))
	default:
		return "FailedDelete", c.shrink(ctx, set)
	}
}

func (c *controller[T]) grow(ctx context.Context, set T, by int) error {
	pod := pods.FromTemplate(c.spec(set).template, set.GetNamespace(), adopt.ControllerRef(set))
	ctx = reconcile.WithGoal(ctx, c.spec(set).replicas, "")
	for i := 0; i < by && c.isCurrent(set); i++ {
		if _, err := c.control.Create(ctx, set, pod); client.IsNamespaceClosed(err) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

// shrink deletes surplus Pods. It continues after an error, so that one protected Pod does not block the others.
func (c *controller[T]) shrink(ctx context.Context, set T) (first error) {
	selector := c.selector(set)
	active := slices.DeleteFunc(c.pods.ControlledBy(set.GetNamespace(), set.GetUID()), func(pod *corev1.Pod) bool {
		return !pods.IsActive(pod) || !selector.Matches(labels.Set(pod.Labels))
	})
	by := len(active) - c.spec(set).replicas
	if by < len(active) {
		sortForDeletion(active, c.podsPerNode(set), c.clock.Now())
	}
	for i := 0; i < by && c.isCurrent(set) && ctx.Err() == nil; i++ {
		err := c.control.Delete(ctx, set, active[i])
		if first == nil {
			first = err
		}
	}
	return first
}

// isCurrent reports whether the set is unchanged, so that a long reconcile can stop early. A change requeues the set.
func (c *controller[T]) isCurrent(set T) bool {
	var none T
	now := c.sets.Get(reconcile.KeyOf(set))
	return now != none && now.GetUID() == set.GetUID() && now.GetGeneration() == set.GetGeneration()
}

// podsPerNode counts, by node, the active Pods of all sets that have the same controller as this one. As in
// Kubernetes, a set with no controller ignores nodes.
func (c *controller[T]) podsPerNode(set T) map[string]int {
	owner := metav1.GetControllerOfNoCopy(set)
	if owner == nil {
		return nil
	}
	onNode := map[string]int{}
	for _, sibling := range c.sets.ControlledBy(set.GetNamespace(), owner.UID) {
		for _, pod := range c.pods.ControlledBy(set.GetNamespace(), sibling.GetUID()) {
			if pods.IsActive(pod) {
				onNode[pod.Spec.NodeName]++
			}
		}
	}
	return onNode
}
