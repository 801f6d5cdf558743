// Package statefulset gives each ordinal of a StatefulSet a Pod with a stable name and its own PVCs.
package statefulset

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"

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
	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/reconcile"
)

const (
	component         = "statefulset-controller"
	revisionHashLabel = "controller.kubernetes.io/hash"
)

type controller struct {
	client  client.Client
	clock   clock.PassiveClock
	release release.Release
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
		client: rt.Client(client.Controller(component)), clock: rt.Clock(), release: rt.Release(),
		sets: reconcile.CacheOf[*appsv1.StatefulSet](rt), claims: reconcile.CacheOf[*corev1.PersistentVolumeClaim](rt),
	}
	c.events = rt.Recorder(c.client, component)
	c.queue = reconcile.NewQueue(rt, "statefulset", c.reconcile)
	// As in Kubernetes, a revision that someone else changes is corrected only at the StatefulSet's next reconcile.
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

// podChanged enqueues a StatefulSet when a Pod name that it may be waiting for becomes free, whoever owned that Pod.
func (c *controller) podChanged(old, pod *corev1.Pod) {
	if pod != nil {
		return
	}
	name, _, ok := splitName(old.Name)
	key := reconcile.Key{Namespace: old.Namespace, Name: name}
	if ok && c.sets.Get(key) != nil {
		c.queue.Add(key)
	}
}

// claimChanged enqueues a StatefulSet when one of its PVCs is deleted. As in Kubernetes, owner references that
// someone else has changed are corrected only at the StatefulSet's next reconcile.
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
		key := reconcile.Key{Namespace: either.Namespace, Name: prefix[i+1:]}
		if prefix[i] == '-' && c.sets.Get(key) != nil {
			c.rosters.Touch(key, ordinal)
			if claim == nil {
				c.queue.Add(key)
			}
		}
	}
}

// reconciliation holds the state of one reconcile of one StatefulSet.
type reconciliation struct {
	*controller
	*census
	set     *appsv1.StatefulSet
	roster  *roster.Roster[int64, census]
	history history.History
	// current is the revision of the Pods that an update has not reached. It is nil if that is the latest.
	current *appsv1.ControllerRevision
	// currentTemplate is the template in current, decoded on first use.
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
	err := (&reconciliation{controller: c, set: set}).run(ctx)
	if client.IsNamespaceClosed(err) {
		return nil
	}
	return err
}

func (r *reconciliation) run(ctx context.Context) error {
	set, selector := r.set, selectorOf(r.set)
	live := set.DeletionTimestamp == nil
	status := *set.Status.DeepCopy()
	status.ObservedGeneration = set.Generation
	// Kubernetes stops updating a terminating StatefulSet's counts once there is a revision that it may not adopt. Until
	// then it also maintains the history.
	if !live && (slices.Contains(set.Finalizers, metav1.FinalizerOrphanDependents) || r.keeper.HasOrphans(set.Namespace, selector)) {
		return r.writeStatus(ctx, status)
	}
	// A terminating namespace may delete the revisions before the status has counted the Pods down to zero.
	revisionErr := r.recordRevision(ctx, selector, &status)
	if revisionErr != nil && (live || !client.IsNamespaceClosed(revisionErr)) {
		return revisionErr
	}
	members, changed, err := r.rosters.Open(ctx, set, adopt.Terms[*corev1.Pod]{Selector: selector, Fits: func(pod *corev1.Pod) bool {
		name, _, ok := splitName(pod.Name)
		return ok && name == set.Name
	}})
	if err != nil {
		return err
	}
	r.roster, r.census = members, &members.State
	r.updateCensus(status.UpdateRevision, changed)
	r.count(&status)
	if live {
		err = r.converge(ctx)
	}
	if statusErr := r.writeStatus(ctx, status); statusErr != nil || revisionErr != nil {
		return errors.Join(err, statusErr)
	}
	unused := r.history.Unused(func(revision *appsv1.ControllerRevision) bool {
		return revision.Name == status.CurrentRevision || r.roster.Uses(revision.Name)
	})
	return errors.Join(err, r.keeper.Delete(ctx, unused[:history.Excess(len(unused), set.Spec.RevisionHistoryLimit)]))
}

func (r *reconciliation) recordRevision(ctx context.Context, selector labels.Selector, status *appsv1.StatefulSetStatus) (err error) {
	r.history, err = r.keeper.Record(ctx, history.Owner{
		Object: r.set, Selector: selector, Template: &r.set.Spec.Template, CollisionCount: status.CollisionCount, NeverReleases: true,
		Hash: revisionHash,
	})
	if err != nil {
		return err
	}
	status.UpdateRevision, status.CollisionCount = r.history.Latest.Name, &r.history.CollisionCount
	isCurrent := func(revision *appsv1.ControllerRevision) bool { return revision.Name == status.CurrentRevision }
	if i := slices.IndexFunc(r.history.Older, isCurrent); i >= 0 {
		r.current = r.history.Older[i]
	} else {
		status.CurrentRevision = status.UpdateRevision
	}
	return nil
}

// revisionHash has Kubernetes' value. Its length matters: with the StatefulSet's name, it must fit in a Pod's label.
func revisionHash(patch []byte, collisions int32) string {
	hash := fnv.New32()
	_, _ = hash.Write(patch)
	_, _ = hash.Write([]byte(strconv.Itoa(int(collisions))))
	return pods.EncodeHash(hash.Sum32())
}

// count fills in the status' numbers, and ends an update that is complete. Before 1.37, an OnDelete update never ends.
func (r *reconciliation) count(status *appsv1.StatefulSetStatus) {
	status.Replicas, status.ReadyReplicas, status.AvailableReplicas = int32(len(r.members)), r.ready, r.available
	status.UpdatedReplicas = r.byRevision[status.UpdateRevision]
	canEnd := r.release.AtLeast(37) || r.set.Spec.UpdateStrategy.Type == appsv1.RollingUpdateStatefulSetStrategyType
	allUpdatedAndReady := status.UpdatedReplicas == status.Replicas && status.ReadyReplicas == status.Replicas
	if canEnd && allUpdatedAndReady && int64(status.Replicas) == r.end-r.start {
		status.CurrentRevision = status.UpdateRevision
	}
	status.CurrentReplicas = r.byRevision[status.CurrentRevision]
}

func (r *reconciliation) writeStatus(ctx context.Context, status appsv1.StatefulSetStatus) error {
	if equality.Semantic.DeepEqual(&status, &r.set.Status) {
		return nil
	}
	_, err := client.EditStatus(ctx, r.client, r.set, func(live *appsv1.StatefulSet) bool {
		status.Conditions = live.Status.Conditions
		live.Status = status
		return true
	})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("write the status: %w", err)
	}
	return nil
}
