// Package endpointslice keeps the EndpointSlices of Services: from their Pods, or, for a Service with
// no selector, from its Endpoints.
package endpointslice

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/endpointslice/topologycache"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/backends"
	"kinship.dev/kinship/internal/kube/nodes"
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
	stalls   *stalls
	topology *topology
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
	const manager = "endpointslice-controller.k8s.io"
	c.stalls = watchStalls(rt, manager, queue) // It must see a slice's change before the next handler queues the Service.
	c.slices = watchSlices(rt, manager, queue)
	c.topology = &topology{nodes: c.nodes, events: c.events, zones: topologycache.NewTopologyCache()}
	c.nodes.OnChange(func(old, node *corev1.Node) {
		if old == nil || node == nil || old.Labels[corev1.LabelTopologyZone] != node.Labels[corev1.LabelTopologyZone] {
			c.topology.invalidate()
			c.index.Resync()
		} else if nodes.Readiness(old) != nodes.Readiness(node) && c.topology.invalidate() {
			c.index.Resync()
		}
	})
}

func (c *controller) reconcile(ctx context.Context, key reconcile.Key) error {
	changes := c.index.TakeChanges(key)
	stored, _ := c.trackers.LoadAndDelete(key)
	svc := c.services.Get(key)
	if !backends.Selects(svc) {
		c.topology.forget(key)
		return nil // The garbage collector deletes a deleted Service's slices.
	}
	if c.stalls.has(key) {
		return nil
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
		identify:   func(_ string, endpoint *discoveryv1.Endpoint) string { return podName(endpoint) },
		keepsHints: asksForTopologyHints(svc),
	}
	entries, skipped := c.entries(svc, work.pods)
	l.arrange(work.reviewed, entries)
	if skipped != nil {
		c.reportFailure(ctx, svc, skipped)
	}
	if l.keepsHints {
		c.topology.assign(ctx, svc, l)
	} else {
		c.topology.withdraw(ctx, svc)
	}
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
	c.stalls.expectDeletes(l.deleted)
	err := l.write(ctx, c.cluster, key, changes.Trigger)
	if err == nil && consistent {
		c.trackers.Store(key, tracked)
	} else if err != nil && !apierrors.IsConflict(err) {
		c.reportFailure(ctx, svc, err)
	}
	return err
}

func (c *controller) reportFailure(ctx context.Context, svc *corev1.Service, err error) {
	c.events.Warning(ctx, svc, "FailedToUpdateEndpointSlices", "Error updating Endpoint Slices for Service %s: %v", reconcile.KeyOf(svc), err)
}

// entries returns the entries of those of the named Pods that belong in the Service's slices. Its error names the
// Pods that were skipped because their node is missing.
func (c *controller) entries(svc *corev1.Service, names map[string]bool) (map[string]entry, error) {
	entries := make(map[string]entry, len(names))
	var skipped []error
	var last shape
	var lastPorts []corev1.EndpointPort
	for _, name := range slices.Sorted(maps.Keys(names)) {
		pod := c.index.Member(reconcile.KeyOf(svc), name)
		if pod == nil {
			continue
		}
		backend, ok := backends.Of(svc, pod)
		node := c.nodes.Get(reconcile.Key{Name: pod.Spec.NodeName})
		if node == nil && !svc.Spec.PublishNotReadyAddresses {
			skipped = append(skipped, fmt.Errorf("skipping Pod %s for Service %s: Node %s Not Found", name, reconcile.KeyOf(svc), pod.Spec.NodeName))
			continue
		}
		if !ok {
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
		if backend.Ready && !asksForTopologyHints(svc) {
			endpoint.Hints = hints(ptr.Deref(svc.Spec.TrafficDistribution, ""), &endpoint)
		}
		entries[name] = entry{last, endpoint}
	}
	return entries, utilerrors.NewAggregate(skipped)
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
