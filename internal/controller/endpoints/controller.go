// Package endpoints keeps an Endpoints object for each Service that selects Pods.
package endpoints

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/backends"
	"kinship.dev/kinship/internal/reconcile"
)

const (
	component      = "endpoint-controller"
	managedByLabel = "endpoints.kubernetes.io/managed-by"
	// capacity is the most addresses that Endpoints list.
	capacity = 1000
)

type controller struct {
	cluster   client.Client
	events    *reconcile.Recorder
	services  *reconcile.Cache[*corev1.Service]
	endpoints *reconcile.Cache[*backends.Endpoints]
	index     *backends.Index
}

// Register adds the Endpoints controller to a runtime.
func Register(rt *reconcile.Runtime) {
	c := &controller{
		cluster:  rt.Client(client.Controller(component)),
		services: reconcile.CacheOf[*corev1.Service](rt), endpoints: reconcile.CacheOf[*backends.Endpoints](rt),
	}
	c.events = rt.Recorder(c.cluster, component)
	queue := reconcile.NewQueue(rt, "endpoint", c.reconcile)
	c.index = backends.NewIndex(rt, queue)
	// As in Kubernetes, an edit to Endpoints lasts until the Service or one of its Pods changes.
	c.endpoints.OnChange(func(old, endpoints *backends.Endpoints) {
		if endpoints == nil && c.services.Get(reconcile.KeyOf(old)) != nil {
			queue.Add(reconcile.KeyOf(old))
		}
	})
}

func (c *controller) reconcile(ctx context.Context, key reconcile.Key) error {
	changes := c.index.TakeChanges(key)
	svc, current := c.services.Get(key), c.endpoints.Get(key)
	if svc == nil && current != nil {
		// Endpoints have no owner reference, and go with their Service even if a user made them.
		return client.Delete(ctx, c.cluster, current, metav1.DeleteOptions{})
	}
	if !backends.Selects(svc) {
		return nil
	}
	next := &backends.Endpoints{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	if current != nil {
		current.ObjectMeta.DeepCopyInto(&next.ObjectMeta)
	}
	chosen, truncated := c.choose(svc, current)
	next.Subsets, next.Labels = backends.Pack(chosen), backends.Labels(svc)
	next.Labels[managedByLabel] = component
	delete(next.Annotations, corev1.EndpointsOverCapacity)
	if truncated {
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, corev1.EndpointsOverCapacity, "truncated")
	}
	upToDate := current != nil && sameLabels(current.Labels, next.Labels) &&
		maps.Equal(current.Annotations, next.Annotations) && backends.Same(current.Subsets, next.Subsets)
	if upToDate {
		return nil
	}
	backends.StampTrigger(&next.ObjectMeta, changes.Trigger)
	if current != nil {
		_, err := client.Update(ctx, c.cluster, next)
		if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			c.events.Warning(ctx, next, "FailedToUpdateEndpoint", "Failed to update endpoint %s: %v", key, err)
		}
		return client.IgnoreNotFound(err)
	}
	_, err := client.Create(ctx, c.cluster, next)
	if err == nil || client.IsNamespaceClosed(err) {
		return nil
	}
	// Kubernetes leaves out the namespace here, so this Event lands in the namespace default.
	next.Namespace = ""
	c.events.Warning(ctx, next, "FailedToCreateEndpoint", "Failed to create endpoint for service %s: %v", key, err)
	return err
}

// sameLabels ignores the headless label, which Kubernetes corrects only along with some other change.
func sameLabels(a, b map[string]string) bool {
	a, b = maps.Clone(a), maps.Clone(b)
	delete(a, corev1.IsHeadlessService)
	delete(b, corev1.IsHeadlessService)
	return maps.Equal(a, b)
}

// choose returns the backends to list, and whether some did not fit. Ready ones come first, and among
// equals those that are listed already, so that a large Service's Endpoints seldom change.
func (c *controller) choose(svc *corev1.Service, current *backends.Endpoints) (chosen []backends.Backend, truncated bool) {
	var ready, waiting []backends.Backend
	consider := func(pod *corev1.Pod) {
		if pod.DeletionTimestamp != nil && !svc.Spec.PublishNotReadyAddresses || len(waiting) > capacity && !backends.IsReady(svc, pod) {
			return
		}
		backend, ok := backends.Of(svc, pod)
		// Kubernetes sets nodeName even if it is empty. That is invalid, so one Pod with no node blocks every write.
		backend.Address.NodeName = new(pod.Spec.NodeName)
		switch {
		case !ok || len(backend.Ports) == 0 && len(svc.Spec.Ports) > 0:
		case backend.Ready:
			ready = append(ready, backend)
		default:
			waiting = append(waiting, backend)
		}
	}
	key, listed := reconcile.KeyOf(svc), listedPods(current)
	for name := range listed {
		if pod := c.index.Member(key, name); pod != nil {
			consider(pod)
		}
	}
	for pod := range c.index.Members(key) {
		if len(ready) > capacity {
			break
		}
		if !listed[pod.Name] {
			consider(pod)
		}
	}
	chosen = slices.Concat(ready, waiting)
	return chosen[:min(len(chosen), capacity)], len(chosen) > capacity
}

func listedPods(endpoints *backends.Endpoints) map[string]bool {
	if endpoints == nil {
		return nil
	}
	listed := map[string]bool{}
	for _, backend := range backends.Unpack(endpoints.Subsets) {
		if target := backend.Address.TargetRef; target != nil {
			listed[target.Name] = true
		}
	}
	return listed
}
