// Package deployment moves each Deployment's Pods to its current template, by making and resizing
// ReplicaSets. It never looks at a Pod: the ReplicaSets' status says all that it needs.
package deployment

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/adopt"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

const component = "deployment-controller"

type controller struct {
	client      client.Client
	events      *reconcile.Recorder
	clock       clock.PassiveClock
	deployments *reconcile.Cache[*appsv1.Deployment]
	replicaSets *reconcile.Cache[*appsv1.ReplicaSet]
	queue       *reconcile.Queue[reconcile.Key]
}

// Register adds the Deployment controller to a runtime.
func Register(rt *reconcile.Runtime) {
	cluster := rt.Client(client.Controller(component))
	c := &controller{
		client: cluster, events: rt.Recorder(cluster, component), clock: rt.Clock(),
		deployments: reconcile.CacheOf[*appsv1.Deployment](rt), replicaSets: reconcile.CacheOf[*appsv1.ReplicaSet](rt),
	}
	c.queue = reconcile.NewQueue(rt, "deployment", c.reconcile)
	c.deployments.Enqueue(c.queue)
	adopt.Watch(c.deployments, c.replicaSets, c.queue, selectorOf)
}

func selectorOf(d *appsv1.Deployment) labels.Selector { return pods.Selector(d.Spec.Selector) }

// turn is one step of one Deployment.
type turn struct {
	*controller
	family
	d    *appsv1.Deployment
	size size
	now  time.Time

	// These are written to the Deployment when the turn ends.
	status   *appsv1.DeploymentStatus
	revision string
}

func (c *controller) reconcile(ctx context.Context, key reconcile.Key) error {
	// The timer is for the progress deadline, which each turn works out anew.
	c.queue.CancelTimer(key)
	d := c.deployments.Get(key)
	if d == nil {
		return nil
	}
	sets, err := adopt.Claim(ctx, c.client, c.replicaSets, d, adopt.Terms[*appsv1.ReplicaSet]{Selector: selectorOf(d)})
	if err != nil {
		return err
	}
	t := &turn{
		controller: c, family: familyOf(d, sets), d: d, size: sizeOf(d), now: c.clock.Now(),
		status: d.Status.DeepCopy(), revision: d.Annotations[revisionKey],
	}
	err = t.step(ctx)
	if client.IsNamespaceClosed(err) {
		err = nil
	}
	if err = errors.Join(err, t.save(ctx)); err != nil {
		return fmt.Errorf("roll out %s: %w", key, err)
	}
	return nil
}

func (t *turn) step(ctx context.Context) error {
	if err := t.refreshCurrent(ctx); err != nil {
		return err
	}
	if t.d.DeletionTimestamp != nil {
		t.countReplicas()
		return nil
	}
	t.notePause()
	if t.d.Spec.Paused {
		return t.hold(ctx)
	}
	if revision, asked := rollbackTarget(t.d); asked {
		return t.rollBack(ctx, revision)
	}
	if t.wasResized() {
		return t.hold(ctx)
	}
	return t.advance(ctx)
}

// hold follows the number of replicas, and takes the rollout no further.
func (t *turn) hold(ctx context.Context) error {
	if err := t.followReplicas(ctx); err != nil {
		return err
	}
	t.countReplicas()
	if _, rollingBack := rollbackTarget(t.d); t.d.Spec.Paused && !rollingBack {
		return t.pruneHistory(ctx)
	}
	return nil
}

func (t *turn) advance(ctx context.Context) error {
	strategy := t.rollingUpdate
	if t.d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		strategy = t.recreate
	}
	if err := strategy(ctx); err != nil {
		return err
	}
	t.countReplicas()
	t.noteProgress()
	t.noteReplicaFailure()
	if t.isComplete() {
		return t.pruneHistory(ctx)
	}
	return nil
}

// save writes the revision through the status, as Kubernetes does: that leaves the generation alone.
func (t *turn) save(ctx context.Context) error {
	if t.revision == t.d.Annotations[revisionKey] && equality.Semantic.DeepEqual(t.status, &t.d.Status) {
		return nil
	}
	_, err := client.EditStatus(ctx, t.client, t.d, func(live *appsv1.Deployment) bool {
		t.status.DeepCopyInto(&live.Status)
		if t.revision != "" {
			annotate(&live.ObjectMeta, revisionKey, t.revision)
		}
		return true
	})
	return client.IgnoreNotFound(err)
}
