// Package crdcleanup deletes the custom resources of a terminating CRD, and then removes the CRD's finalizer. In
// Kubernetes this is part of the API server, so it cannot be disabled.
package crdcleanup

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/apiserver/kinds/apiextensions"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/reconcile"
)

type customResourceDefinition = apiextensionsv1.CustomResourceDefinition

const finalizer = apiextensionsv1.CustomResourceCleanupFinalizer

// pause stands for the time that Kubernetes takes to reach a deleted CRD's instances. That is enough for `kubectl delete -f`
// to delete the one object that follows the CRD, but seldom more. So any other deletion ends the pause.
const pause = 50 * time.Millisecond

var crdKind = catalog.For[*customResourceDefinition]()

type controller struct {
	rt     *reconcile.Runtime
	client client.Client
	// storage deletes the instances. As in Kubernetes, no webhook or policy sees those deletes.
	storage client.Client
	// finishKind may be nil.
	finishKind func(context.Context, *catalog.Kind) error
	// paused is the CRD that was deleted last, or nil.
	paused atomic.Pointer[pausedResource]
}

type pausedResource struct {
	resource schema.GroupResource
	*reconcile.Pause
}

// Register adds the controller to a runtime. If finishKind is not nil, a CRD with no instances left keeps its
// finalizer until finishKind succeeds.
func Register(rt *reconcile.Runtime, finishKind func(context.Context, *catalog.Kind) error) {
	c := &controller{rt: rt, client: rt.Client(client.APIServer()), storage: rt.Client(client.Storage()), finishKind: finishKind}
	queue := reconcile.NewQueue(rt, "crdcleanup", c.reconcile)
	// A CRD is named after its resource. Handlers run one at a time, so this map needs no lock.
	cleaning := map[schema.GroupResource]bool{}
	rt.OnAwait(crdKind, func(reconcile.Key) { c.endPause() })
	rt.OnMetadata(func(change client.Change) {
		if change.Kind == crdKind {
			resource := schema.ParseGroupResource(change.Object.GetName())
			if change.Deleted || !awaitsCleanup(change.Object) {
				delete(cleaning, resource)
			} else if !cleaning[resource] {
				cleaning[resource] = true
				c.endPause()
				c.paused.Store(&pausedResource{resource, queue.Pause(resource, pause)})
				queue.Add(resource) // A CRD with no instances need not wait.
			}
			return
		}
		if change.Deleted {
			c.endPause()
		}
		if resource := change.Kind.GroupResource(); change.Deleted && cleaning[resource] {
			queue.Add(resource)
		}
	})
}

func (c *controller) endPause() {
	if paused := c.paused.Swap(nil); paused != nil {
		paused.End()
	}
}

func awaitsCleanup(crd metav1.Object) bool {
	return crd.GetDeletionTimestamp() != nil && slices.Contains(crd.GetFinalizers(), finalizer)
}

func (c *controller) reconcile(ctx context.Context, resource schema.GroupResource) error {
	crd, err := client.Get[*customResourceDefinition](ctx, c.client, "", resource.String())
	if err != nil || !awaitsCleanup(crd) {
		return client.IgnoreNotFound(err)
	}
	kind := c.client.Kinds().Preferred(resource)
	switch {
	case kind == nil:
		return c.release(ctx, crd, "NeverEstablished", "resource was never established")
	case !kind.Custom:
		return c.release(ctx, crd, "OverlappingBuiltInResource", "instances overlap with built-in resources in storage")
	}
	instances, err := c.client.List(ctx, kind, "")
	if paused := c.paused.Load(); len(instances) > 0 && paused != nil && paused.resource == resource && !paused.Over() {
		return nil
	}
	if err == nil {
		err = c.deleteInstances(ctx, kind, instances)
	}
	switch {
	case err != nil:
		return errors.Join(err, c.report(ctx, crd, true, "InstanceDeletionFailed", "could not issue all deletes: "+err.Error()))
	case len(instances) > 0: // Each removal triggers another reconcile, and the last of those finds no instances.
		return c.report(ctx, crd, true, "InstanceDeletionInProgress", "CustomResource deletion is in progress")
	}
	if c.finishKind != nil {
		if err := c.finishKind(ctx, kind); err != nil {
			return err
		}
	}
	return c.release(ctx, crd, "InstanceDeletionCompleted", "removed all instances")
}

func (c *controller) deleteInstances(ctx context.Context, kind *catalog.Kind, instances []catalog.Object) (err error) {
	for _, instance := range instances {
		if instance.GetDeletionTimestamp() == nil {
			// With no propagation policy, each instance's own finalizers decide it.
			failure := c.storage.Delete(ctx, client.RefTo(kind, instance), metav1.DeleteOptions{})
			if err == nil {
				err = client.IgnoreNotFound(failure)
			}
		}
	}
	return err
}

func (c *controller) report(ctx context.Context, crd *customResourceDefinition, terminating bool, reason, message string) error {
	_, err := client.EditStatus(ctx, c.client, crd, func(live *customResourceDefinition) bool {
		return apiextensions.SetCondition(live, c.rt.Clock().Now(), apiextensionsv1.Terminating, terminating, reason, message)
	})
	return client.IgnoreNotFound(err)
}

func (c *controller) release(ctx context.Context, crd *customResourceDefinition, reason, message string) error {
	if err := c.report(ctx, crd, false, reason, message); err != nil {
		return err
	}
	return client.RemoveFinalizer(ctx, c.client, client.RefTo(crdKind, crd), finalizer)
}
