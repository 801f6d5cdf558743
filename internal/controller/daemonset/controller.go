// Package daemonset keeps one Pod of each DaemonSet on every node that it selects and tolerates.
package daemonset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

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
	"kinship.dev/kinship/internal/controller/shared/podcontrol"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

const (
	hashLabel       = appsv1.DefaultDaemonSetUniqueLabelKey
	generationLabel = "pod-template-generation"
)

type controller struct {
	podcontrol.Control
	clock   clock.PassiveClock
	queue   *reconcile.Queue[reconcile.Key]
	sets    *reconcile.Cache[*appsv1.DaemonSet]
	nodes   *reconcile.Cache[*corev1.Node]
	keeper  *history.Keeper
	rosters *roster.Book[string, census]
}

// Register adds the DaemonSet controller to a runtime.
func Register(rt *reconcile.Runtime) {
	cluster := rt.Client(client.Controller("daemon-set-controller"))
	c := &controller{
		Control: podcontrol.Control{Client: cluster, Events: rt.Recorder(cluster, "daemonset-controller")}, clock: rt.Clock(),
		sets: reconcile.CacheOf[*appsv1.DaemonSet](rt), nodes: reconcile.CacheOf[*corev1.Node](rt),
	}
	c.queue = reconcile.NewQueue(rt, "daemonset", c.reconcile)
	c.keeper = history.NewKeeper(rt, cluster, hashLabel)
	adopt.Watch(c.sets, reconcile.CacheOf[*appsv1.ControllerRevision](rt), c.queue, selectorOf)
	c.rosters = roster.NewBook[string, census](rt, cluster, c.queue, selectorOf, nodeOf)
	c.sets.Enqueue(c.queue)
	c.nodes.OnChange(c.nodeChanged)
}

func selectorOf(set *appsv1.DaemonSet) labels.Selector { return pods.Selector(set.Spec.Selector) }

func (c *controller) nodeChanged(old, node *corev1.Node) {
	if old != nil && node != nil && maps.Equal(old.Labels, node.Labels) && equality.Semantic.DeepEqual(old.Spec.Taints, node.Spec.Taints) {
		return
	}
	for _, set := range c.sets.All() {
		placement := newPlacement(&set.Spec.Template.Spec)
		was, is := placement.fit(old), placement.fit(node)
		c.rosters.Touch(reconcile.KeyOf(set), reconcile.Latest(old, node).Name)
		// As in Kubernetes, a new NoSchedule taint shows in the status only when the set next has a turn.
		if is != was && (was != nodeFit || is != nodeClosed) {
			c.queue.Add(reconcile.KeyOf(set))
		}
	}
}

// A turn is one pass over one set.
type turn struct {
	*controller
	*census
	set    *appsv1.DaemonSet
	roster *roster.Roster[string, census]
	now    time.Time
	// writes counts the Pods that have been created, deleted or relabelled.
	writes int
}

func (c *controller) reconcile(ctx context.Context, key reconcile.Key) error {
	set := c.sets.Get(key)
	if set == nil || set.DeletionTimestamp != nil {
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
	selector := selectorOf(t.set)
	past, err := t.keeper.Record(ctx, history.Owner{
		Object: t.set, Selector: selector, Template: &t.set.Spec.Template, CollisionCount: t.set.Status.CollisionCount, BreaksTies: true,
	})
	if err == nil {
		err = t.labelRevisions(ctx, past)
	}
	if err != nil {
		return err
	}
	members, changed, err := t.rosters.Open(ctx, t.set, adopt.Terms[*corev1.Pod]{Selector: selector})
	if err != nil {
		return err
	}
	t.roster, t.census, t.now = members, &members.State, t.clock.Now()
	t.takeCensus(hashOf(past.Latest), changed)
	if len(past.Copies) > 0 {
		// Pods that were relabelled bring a turn, whose census is right.
		if err := t.mergeRevisions(ctx, past.Copies); err != nil || t.writes > 0 {
			return err
		}
	}
	if err := errors.Join(t.converge(ctx), t.writeStatus(ctx, past.CollisionCount)); err != nil {
		return err
	}
	// Revisions in use count towards the limit, though they stay.
	unused := past.Unused(func(revision *appsv1.ControllerRevision) bool { return t.roster.Uses(hashOf(revision)) })
	return t.keeper.Delete(ctx, unused[:min(len(unused), history.Excess(len(past.Older), t.set.Spec.RevisionHistoryLimit))])
}

func hashOf(revision *appsv1.ControllerRevision) string {
	return cmp.Or(revision.Labels[hashLabel], revision.Name)
}

// labelRevisions gives the hash label to adopted revisions that lack it.
func (t *turn) labelRevisions(ctx context.Context, past history.History) error {
	for _, revision := range append([]*appsv1.ControllerRevision{past.Latest}, past.Older...) {
		if _, labelled := revision.Labels[hashLabel]; labelled {
			continue
		}
		_, err := client.Edit(ctx, t.Client, revision, func(live *appsv1.ControllerRevision) bool {
			metav1.SetMetaDataLabel(&live.ObjectMeta, hashLabel, hashOf(live))
			return true
		})
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// mergeRevisions moves the Pods of the latest revision's copies to it, and deletes the copies.
func (t *turn) mergeRevisions(ctx context.Context, copies []*appsv1.ControllerRevision) error {
	hashes := map[string]bool{}
	for _, revision := range copies {
		hashes[hashOf(revision)] = hashOf(revision) != t.hash
	}
	for _, slot := range t.roster.Slots() {
		for _, pod := range slot {
			if !hashes[pod.Labels[hashLabel]] {
				continue
			}
			_, err := client.Edit(ctx, t.Client, pod, func(live *corev1.Pod) bool {
				metav1.SetMetaDataLabel(&live.ObjectMeta, hashLabel, t.hash)
				return true
			})
			if client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("relabel Pod %s: %w", pod.Name, err)
			}
			t.writes++
		}
	}
	return t.keeper.Delete(ctx, copies)
}

func (t *turn) writeStatus(ctx context.Context, collisions int32) error {
	status := t.set.Status
	status.ObservedGeneration = t.set.Generation
	status.DesiredNumberScheduled, status.CurrentNumberScheduled = t.totals[desired], t.totals[scheduled]
	status.NumberMisscheduled, status.UpdatedNumberScheduled = t.totals[misscheduled], t.totals[updated]
	status.NumberReady, status.NumberAvailable = t.totals[ready], t.totals[available]
	status.NumberUnavailable = t.totals[desired] - t.totals[available]
	if collisions > 0 {
		status.CollisionCount = &collisions
	}
	if equality.Semantic.DeepEqual(&status, &t.set.Status) {
		return nil
	}
	_, err := client.EditStatus(ctx, t.Client, t.set, func(live *appsv1.DaemonSet) bool {
		status.Conditions = live.Status.Conditions
		live.Status = status
		return true
	})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("write the status: %w", err)
	}
	return nil
}
