// Package statefulset gives each ordinal of a StatefulSet a Pod of that name, with claims of its own.
package statefulset

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/roster"
	"kinship.dev/kinship/internal/controller/shared/adopt"
	"kinship.dev/kinship/internal/controller/shared/history"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

const (
	component         = "statefulset-controller"
	revisionHashLabel = "controller.kubernetes.io/hash"
)

type controller struct {
	client  client.Client
	clock   clock.PassiveClock
	events  *reconcile.Recorder
	queue   *reconcile.Queue[reconcile.Key]
	sets    *reconcile.Cache[*appsv1.StatefulSet]
	claims  *reconcile.Cache[*corev1.PersistentVolumeClaim]
	keeper  *history.Keeper
	rosters *roster.Book[int64, census]
}

// Register adds the StatefulSet controller to a runtime.
func Register(rt *reconcile.Runtime) {
	c := &controller{
		client: rt.Client(client.Controller(component)), clock: rt.Clock(),
		sets: reconcile.CacheOf[*appsv1.StatefulSet](rt), claims: reconcile.CacheOf[*corev1.PersistentVolumeClaim](rt),
	}
	c.events = rt.Recorder(c.client, component)
	c.queue = reconcile.NewQueue(rt, "statefulset", c.reconcile)
	// As in Kubernetes, a revision that someone else changes is put right only when the set next has a turn.
	c.keeper = history.NewKeeper(rt, c.client, revisionHashLabel)
	c.rosters = roster.NewBook[int64, census](rt, c.client, c.queue, selectorOf, func(pod *corev1.Pod) int64 {
		_, ordinal, _ := splitName(pod.Name)
		return ordinal
	})
	c.sets.Enqueue(c.queue)
	c.claims.OnChange(c.claimChanged)
	reconcile.CacheOf[*corev1.Pod](rt).OnChange(c.podChanged)
}

func selectorOf(set *appsv1.StatefulSet) labels.Selector { return pods.Selector(set.Spec.Selector) }

// podChanged wakes a set when a name that it may be waiting for becomes free, whoever had it.
func (c *controller) podChanged(old, pod *corev1.Pod) {
	if pod != nil {
		return
	}
	name, _, ok := splitName(old.Name)
	if key := (reconcile.Key{Namespace: old.Namespace, Name: name}); ok && c.sets.Get(key) != nil {
		c.queue.Add(key)
	}
}

// claimChanged wakes a set when one of its claims has gone. As in Kubernetes, owners that someone else
// has changed are put right only when the set next has a turn.
func (c *controller) claimChanged(old, claim *corev1.PersistentVolumeClaim) {
	if old != nil && claim != nil && equality.Semantic.DeepEqual(old.OwnerReferences, claim.OwnerReferences) {
		return
	}
	either := reconcile.Latest(old, claim)
	prefix, ordinal, ok := splitName(either.Name)
	if !ok {
		return
	}
	// The name is TEMPLATE-SET-ORDINAL, and both may hold dashes.
	for i := range len(prefix) {
		if key := (reconcile.Key{Namespace: either.Namespace, Name: prefix[i+1:]}); prefix[i] == '-' && c.sets.Get(key) != nil {
			c.rosters.Touch(key, ordinal)
			if claim == nil {
				c.queue.Add(key)
			}
		}
	}
}

// A turn is one pass over one set.
type turn struct {
	*controller
	*census
	set     *appsv1.StatefulSet
	roster  *roster.Roster[int64, census]
	history history.History
	// current is the revision of the Pods that an update has not reached. It is nil if that is the latest.
	current *appsv1.ControllerRevision
	// currentTemplate is current's, once it has been needed.
	currentTemplate *corev1.PodTemplateSpec
	// writes counts the Pods that have been created or deleted.
	writes int
}

func (c *controller) reconcile(ctx context.Context, key reconcile.Key) error {
	set := c.sets.Get(key)
	if set == nil {
		c.rosters.Forget(key)
		return nil
	}
	err := (&turn{controller: c, set: set}).run(ctx)
	if client.IsNamespaceClosed(err) {
		return nil
	}
	return err
}

func (t *turn) run(ctx context.Context) error {
	set, selector := t.set, selectorOf(t.set)
	live := set.DeletionTimestamp == nil
	status := *set.Status.DeepCopy()
	status.ObservedGeneration = set.Generation
	// Kubernetes stops counting for a terminating set once there is a revision that it may not adopt.
	// Until then it keeps the set's history too.
	if !live && (slices.Contains(set.Finalizers, metav1.FinalizerOrphanDependents) || t.keeper.HasStrays(set.Namespace, selector)) {
		return t.writeStatus(ctx, status)
	}
	// A terminating namespace may take the revisions before the set has counted its Pods out.
	unrecorded := t.recordRevision(ctx, selector, &status)
	if unrecorded != nil && (live || !client.IsNamespaceClosed(unrecorded)) {
		return unrecorded
	}
	members, changed, err := t.rosters.Open(ctx, set, adopt.Terms[*corev1.Pod]{Selector: selector, Fits: func(pod *corev1.Pod) bool {
		name, _, ok := splitName(pod.Name)
		return ok && name == set.Name
	}})
	if err != nil {
		return err
	}
	t.roster, t.census = members, &members.State
	t.takeCensus(status.UpdateRevision, changed)
	t.count(&status)
	if live {
		err = t.converge(ctx)
	}
	if unwritten := t.writeStatus(ctx, status); unwritten != nil || unrecorded != nil {
		return errors.Join(err, unwritten)
	}
	unused := t.history.Unused(func(revision *appsv1.ControllerRevision) bool {
		return revision.Name == status.CurrentRevision || t.roster.Uses(revision.Name)
	})
	return errors.Join(err, t.keeper.Delete(ctx, unused[:history.Excess(len(unused), set.Spec.RevisionHistoryLimit)]))
}

func (t *turn) recordRevision(ctx context.Context, selector labels.Selector, status *appsv1.StatefulSetStatus) (err error) {
	t.history, err = t.keeper.Record(ctx, history.Owner{
		Object: t.set, Selector: selector, Template: &t.set.Spec.Template, CollisionCount: status.CollisionCount, NeverReleases: true,
	})
	if err != nil {
		return err
	}
	status.UpdateRevision, status.CollisionCount = t.history.Latest.Name, &t.history.CollisionCount
	if i := slices.IndexFunc(t.history.Older, func(r *appsv1.ControllerRevision) bool { return r.Name == status.CurrentRevision }); i >= 0 {
		t.current = t.history.Older[i]
	} else {
		status.CurrentRevision = status.UpdateRevision
	}
	return nil
}

// count fills in the status' numbers, and ends a rolling update that is complete.
func (t *turn) count(status *appsv1.StatefulSetStatus) {
	status.Replicas, status.ReadyReplicas, status.AvailableReplicas = int32(len(t.members)), t.ready, t.available
	status.UpdatedReplicas = t.byRevision[status.UpdateRevision]
	if replicas := t.end - t.start; t.set.Spec.UpdateStrategy.Type == appsv1.RollingUpdateStatefulSetStrategyType &&
		int64(status.Replicas) == replicas && status.UpdatedReplicas == status.Replicas && status.ReadyReplicas == status.Replicas {
		status.CurrentRevision = status.UpdateRevision
	}
	status.CurrentReplicas = t.byRevision[status.CurrentRevision]
}

func (t *turn) writeStatus(ctx context.Context, status appsv1.StatefulSetStatus) error {
	if equality.Semantic.DeepEqual(&status, &t.set.Status) {
		return nil
	}
	_, err := client.EditStatus(ctx, t.client, t.set, func(live *appsv1.StatefulSet) bool {
		status.Conditions = live.Status.Conditions
		live.Status = status
		return true
	})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("write the status: %w", err)
	}
	return nil
}
