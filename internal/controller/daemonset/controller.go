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
	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/reconcile"
)

const (
	hashLabel       = appsv1.DefaultDaemonSetUniqueLabelKey
	generationLabel = "pod-template-generation"
)

type controller struct {
	podcontrol.Control
	clock   clock.PassiveClock
	release release.Release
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
		sets: reconcile.CacheOf[*appsv1.DaemonSet](rt), nodes: reconcile.CacheOf[*corev1.Node](rt), release: rt.Release(),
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
		// As in Kubernetes, a new NoSchedule taint shows in the status only at the DaemonSet's next reconcile.
		if is != was && (was != nodeFit || is != nodeNoSchedule) {
			c.queue.Add(reconcile.KeyOf(set))
		}
	}
}

// reconciliation holds the state of one reconcile of one DaemonSet.
type reconciliation struct {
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
	err := (&reconciliation{controller: c, set: set}).run(ctx)
	if client.IsNamespaceClosed(err) {
		return nil
	}
	return err
}

func (r *reconciliation) run(ctx context.Context) error {
	selector := selectorOf(r.set)
	past, err := r.keeper.Record(ctx, history.Owner{
		Object: r.set, Selector: selector, Template: &r.set.Spec.Template, CollisionCount: r.set.Status.CollisionCount, BreaksTies: true,
		Hash: r.newHash,
	})
	if err == nil {
		err = r.labelRevisions(ctx, past)
	}
	if err != nil {
		return err
	}
	members, changed, err := r.rosters.Open(ctx, r.set, adopt.Terms[*corev1.Pod]{Selector: selector})
	if err != nil {
		return err
	}
	r.roster, r.census, r.now = members, &members.State, r.clock.Now()
	r.updateCensus(hashOf(past.Latest), changed)
	if len(past.Copies) > 0 {
		// Relabelling Pods triggers another reconcile, which will have an up-to-date census.
		if err := r.mergeRevisions(ctx, past.Copies); err != nil || r.writes > 0 {
			return err
		}
	}
	if err := errors.Join(r.converge(ctx), r.writeStatus(ctx, past.CollisionCount)); err != nil {
		return err
	}
	// Revisions in use count towards the limit, but are not deleted.
	unused := past.Unused(func(revision *appsv1.ControllerRevision) bool { return r.roster.Uses(hashOf(revision)) })
	return r.keeper.Delete(ctx, unused[:min(len(unused), history.Excess(len(past.Older), r.set.Spec.RevisionHistoryLimit))])
}

func (r *reconciliation) newHash(_ []byte, collisions int32) string {
	count := r.set.Status.CollisionCount
	if collisions > 0 {
		count = &collisions
	}
	return pods.TemplateHash(r.release, &r.set.Spec.Template, count)
}

func hashOf(revision *appsv1.ControllerRevision) string {
	return cmp.Or(revision.Labels[hashLabel], revision.Name)
}

// labelRevisions gives the hash label to adopted revisions that lack it.
func (r *reconciliation) labelRevisions(ctx context.Context, past history.History) error {
	for _, revision := range append([]*appsv1.ControllerRevision{past.Latest}, past.Older...) {
		if _, labelled := revision.Labels[hashLabel]; labelled {
			continue
		}
		_, err := client.Edit(ctx, r.Client, revision, func(live *appsv1.ControllerRevision) bool {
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
func (r *reconciliation) mergeRevisions(ctx context.Context, copies []*appsv1.ControllerRevision) error {
	hashes := map[string]bool{}
	for _, revision := range copies {
		hashes[hashOf(revision)] = hashOf(revision) != r.hash
	}
	for _, slot := range r.roster.Slots() {
		for _, pod := range slot {
			if !hashes[pod.Labels[hashLabel]] {
				continue
			}
			_, err := client.Edit(ctx, r.Client, pod, func(live *corev1.Pod) bool {
				metav1.SetMetaDataLabel(&live.ObjectMeta, hashLabel, r.hash)
				return true
			})
			if client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("relabel Pod %s: %w", pod.Name, err)
			}
			r.writes++
		}
	}
	return r.keeper.Delete(ctx, copies)
}

func (r *reconciliation) writeStatus(ctx context.Context, collisions int32) error {
	status := r.set.Status
	status.ObservedGeneration = r.set.Generation
	status.DesiredNumberScheduled, status.CurrentNumberScheduled = r.totals[desired], r.totals[scheduled]
	status.NumberMisscheduled, status.UpdatedNumberScheduled = r.totals[misscheduled], r.totals[updated]
	status.NumberReady, status.NumberAvailable = r.totals[ready], r.totals[available]
	status.NumberUnavailable = r.totals[desired] - r.totals[available]
	if collisions > 0 {
		status.CollisionCount = &collisions
	}
	if equality.Semantic.DeepEqual(&status, &r.set.Status) {
		return nil
	}
	_, err := client.EditStatus(ctx, r.Client, r.set, func(live *appsv1.DaemonSet) bool {
		status.Conditions = live.Status.Conditions
		live.Status = status
		return true
	})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("write the status: %w", err)
	}
	return nil
}
