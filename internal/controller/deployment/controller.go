// Package deployment moves each Deployment's Pods to its current template, by making and resizing
// ReplicaSets.
package deployment

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/adopt"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/reconcile"
)

const component = "deployment-controller"

type controller struct {
	client      client.Client
	events      *reconcile.Recorder
	clock       clock.PassiveClock
	deployments *reconcile.Cache[*appsv1.Deployment]
	replicaSets *reconcile.Cache[*appsv1.ReplicaSet]
	pods        *reconcile.Cache[*corev1.Pod]
	release     release.Release
	queue       *reconcile.Queue[reconcile.Key]
}

// Register adds the Deployment controller to a runtime.
func Register(rt *reconcile.Runtime) {
	cluster := rt.Client(client.Controller(component))
	c := &controller{
		client: cluster, events: rt.Recorder(cluster, component), clock: rt.Clock(), release: rt.Release(),
		deployments: reconcile.CacheOf[*appsv1.Deployment](rt), replicaSets: reconcile.CacheOf[*appsv1.ReplicaSet](rt),
		pods: reconcile.CacheOf[*corev1.Pod](rt),
	}
	c.queue = reconcile.NewQueue(rt, "deployment", c.reconcile)
	c.deployments.Enqueue(c.queue)
	c.pods.OnChange(c.podChanged)
	adopt.Watch(c.deployments, c.replicaSets, c.queue, selectorOf)
}

func selectorOf(d *appsv1.Deployment) labels.Selector { return pods.Selector(d.Spec.Selector) }

// reconciliation holds the state of one reconcile of one Deployment.
type reconciliation struct {
	*controller
	family
	d    *appsv1.Deployment
	size size
	now  time.Time

	// These are written to the Deployment when the reconcile ends.
	status   *appsv1.DeploymentStatus
	revision string
}

func (c *controller) reconcile(ctx context.Context, key reconcile.Key) error {
	// The timer is for the progress deadline, which each reconcile recomputes.
	c.queue.CancelTimer(key)
	d := c.deployments.Get(key)
	if d == nil {
		return nil
	}
	sets, err := adopt.Claim(ctx, c.client, c.replicaSets, d, adopt.Terms[*appsv1.ReplicaSet]{Selector: selectorOf(d)})
	if err != nil {
		return err
	}
	r := &reconciliation{
		controller: c, family: familyOf(d, sets), d: d, size: sizeOf(d), now: c.clock.Now(),
		status: d.Status.DeepCopy(), revision: d.Annotations[revisionKey],
	}
	err = r.step(ctx)
	if client.IsNamespaceClosed(err) {
		err = nil
	}
	if err = errors.Join(err, r.save(ctx)); err != nil {
		return fmt.Errorf("roll out %s: %w", key, err)
	}
	return nil
}

func (r *reconciliation) step(ctx context.Context) error {
	if err := r.refreshCurrent(ctx); err != nil {
		return err
	}
	if r.d.DeletionTimestamp != nil {
		r.countReplicas()
		return nil
	}
	r.notePause()
	if r.d.Spec.Paused {
		return r.scaleOnly(ctx)
	}
	if revision, asked := rollbackTarget(r.d); asked {
		return r.rollBack(ctx, revision)
	}
	if r.wasResized() {
		return r.scaleOnly(ctx)
	}
	return r.advance(ctx)
}

// scaleOnly applies a change in the number of replicas without advancing the rollout.
func (r *reconciliation) scaleOnly(ctx context.Context) error {
	if err := r.followReplicas(ctx); err != nil {
		return err
	}
	r.countReplicas()
	if _, rollingBack := rollbackTarget(r.d); r.d.Spec.Paused && !rollingBack {
		return r.pruneHistory(ctx)
	}
	return nil
}

func (r *reconciliation) advance(ctx context.Context) error {
	strategy := r.rollingUpdate
	if r.d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		strategy = r.recreate
	}
	if err := strategy(ctx); err != nil {
		return err
	}
	r.countReplicas()
	r.noteProgress()
	r.noteReplicaFailure()
	if r.isComplete() {
		return r.pruneHistory(ctx)
	}
	return nil
}

// save writes the revision through the status, as Kubernetes does: that leaves the generation alone.
func (r *reconciliation) save(ctx context.Context) error {
	if r.revision == r.d.Annotations[revisionKey] && equality.Semantic.DeepEqual(r.status, &r.d.Status) {
		return nil
	}
	_, err := client.EditStatus(ctx, r.client, r.d, func(live *appsv1.Deployment) bool {
		r.status.DeepCopyInto(&live.Status)
		if r.revision != "" {
			annotate(&live.ObjectMeta, revisionKey, r.revision)
		}
		return true
	})
	return client.IgnoreNotFound(err)
}
