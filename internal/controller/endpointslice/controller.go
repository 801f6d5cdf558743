// Package endpointslice keeps the EndpointSlices of Services: from their Pods, or, for a Service with
// no selector, from its Endpoints.
package endpointslice

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/backends"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

const endpointsPerSlice = 100

type controller struct {
	cluster  client.Client
	events   *reconcile.Recorder
	services *reconcile.Cache[*corev1.Service]
	nodes    *reconcile.Cache[*corev1.Node]
	index    *backends.Index
	slices   managedSlices
	// trackers has a *tracker for each Service whose last reconcile succeeded.
	trackers sync.Map
}

// Register adds to a runtime the controller for Services that select Pods.
func Register(rt *reconcile.Runtime) {
	c := &controller{
		cluster:  rt.Client(client.Controller("endpointslice-controller")),
		services: reconcile.CacheOf[*corev1.Service](rt), nodes: reconcile.CacheOf[*corev1.Node](rt),
	}
	c.events = rt.Recorder(c.cluster, "endpoint-slice-controller")
	queue := reconcile.NewQueue(rt, "endpointslice", c.reconcile)
	c.index = backends.NewIndex(rt, queue)
	c.slices = watchSlices(rt, "endpointslice-controller.k8s.io", queue)
	c.nodes.OnChange(func(old, node *corev1.Node) {
		if old == nil || node == nil || old.Labels[corev1.LabelTopologyZone] != node.Labels[corev1.LabelTopologyZone] {
			c.index.Resync()
		}
	})
}

func (c *controller) reconcile(ctx context.Context, key reconcile.Key) error {
	changes := c.index.TakeChanges(key)
	stored, _ := c.trackers.LoadAndDelete(key)
	svc := c.services.Get(key)
	if !backends.Selects(svc) {
		return nil // The garbage collector deletes a deleted Service's slices.
	}
	var owned, foreign []*slice
	for _, s := range c.slices.of(key) {
		if metav1.IsControlledBy(s, svc) {
			owned = append(owned, s)
		} else {
			foreign = append(foreign, s)
		}
	}
	tracked, known := stored.(*tracker)
	if !known || changes.Everything {
		tracked, changes.Everything = &tracker{}, true
	}
	work, consistent := tracked.scope(owned, changes.Pods)
	if changes.Everything || !consistent {
		work = scope{reviewed: owned, pods: map[string]bool{}}
		for pod := range c.index.Members(key) {
			work.pods[pod.Name] = true
		}
	}
	l := &layout{
		template: c.slices.template(svc, "Service", backends.Labels(svc)), capacity: endpointsPerSlice, untouched: work.trusted,
		identify: func(_ string, endpoint *discoveryv1.Endpoint) string { return podName(endpoint) },
	}
	l.arrange(work.reviewed, c.entries(svc, work.pods))
	family := discoveryv1.AddressType(backends.Family(svc))
	// Kubernetes keeps a lone placeholder slice, whoever owns it.
	if len(owned)+len(l.created) == 0 && len(foreign) == 1 && l.isPlaceholder(foreign[0], family) {
		return nil
	}
	l.keepPlaceholder(family)
	// Do not fight the garbage collector while it deletes or orphans the slices.
	if svc.DeletionTimestamp != nil {
		l.created = nil
	}
	if svc.DeletionTimestamp == nil || !slices.Contains(svc.Finalizers, metav1.FinalizerOrphanDependents) {
		l.deleted = append(l.deleted, foreign...)
	}
	err := l.write(ctx, c.cluster, changes.Trigger)
	if err == nil && consistent {
		c.trackers.Store(key, tracked)
	} else if err != nil && !apierrors.IsConflict(err) {
		c.events.Warning(ctx, svc, "FailedToUpdateEndpointSlices", "Error updating Endpoint Slices for Service %s: %v", key, err)
	}
	return err
}

// entries returns the entries of those of the named Pods that belong in the Service's slices.
func (c *controller) entries(svc *corev1.Service, names map[string]bool) map[string]entry {
	entries := make(map[string]entry, len(names))
	var last shape
	var lastPorts []corev1.EndpointPort
	for name := range names {
		pod := c.index.Member(reconcile.KeyOf(svc), name)
		if pod == nil {
			continue
		}
		backend, ok := backends.Of(svc, pod)
		node := c.nodes.Get(reconcile.Key{Name: pod.Spec.NodeName})
		if !ok || node == nil && !svc.Spec.PublishNotReadyAddresses {
			continue
		}
		if last.key == "" || !slices.Equal(backend.Ports, lastPorts) {
			last, lastPorts = newShape(discoveryv1.AddressType(backends.Family(svc)), backend.Ports), backend.Ports
		}
		endpoint := endpointOf(backend)
		endpoint.Conditions.Serving, endpoint.Conditions.Terminating = ptr.To(pods.IsReady(pod)), ptr.To(pod.DeletionTimestamp != nil)
		if node != nil && node.Labels[corev1.LabelTopologyZone] != "" {
			endpoint.Zone = ptr.To(node.Labels[corev1.LabelTopologyZone])
		}
		if backend.Ready {
			endpoint.Hints = hints(ptr.Deref(svc.Spec.TrafficDistribution, ""), &endpoint)
		}
		entries[name] = entry{last, endpoint}
	}
	return entries
}

func hints(distribution string, endpoint *discoveryv1.Endpoint) *discoveryv1.EndpointHints {
	var hints discoveryv1.EndpointHints
	if distribution != "" && endpoint.Zone != nil {
		hints.ForZones = []discoveryv1.ForZone{{Name: *endpoint.Zone}}
	}
	if distribution == corev1.ServiceTrafficDistributionPreferSameNode && endpoint.NodeName != nil {
		hints.ForNodes = []discoveryv1.ForNode{{Name: *endpoint.NodeName}}
	}
	if hints.ForZones == nil && hints.ForNodes == nil {
		return nil
	}
	return &hints
}

func podName(endpoint *discoveryv1.Endpoint) string {
	if endpoint.TargetRef == nil {
		return ""
	}
	return endpoint.TargetRef.Name
}
