package endpointslice

import (
	"context"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/endpointslice/topologycache"

	"kinship.dev/kinship/internal/controller/shared/backends"
	"kinship.dev/kinship/internal/reconcile"
)

// topology gives the hints of topology-aware routing, which share a Service's endpoints among the zones by their CPUs.
type topology struct {
	nodes  *reconcile.Cache[*corev1.Node]
	events *reconcile.Recorder
	zones  *topologycache.TopologyCache

	mu sync.Mutex
	// current is true while zones reflects the nodes. They are read only once a Service asks for hints.
	current bool
}

// asksForTopologyHints reads a Service's annotation. The older one takes precedence.
func asksForTopologyHints(svc *corev1.Service) bool {
	mode, found := svc.Annotations[corev1.DeprecatedAnnotationTopologyAwareHints]
	if !found {
		mode = svc.Annotations[corev1.AnnotationTopologyMode]
	}
	return mode == "Auto" || mode == "auto"
}

// invalidate notes that the nodes have changed, and reports whether any Service has used them since the last change.
func (t *topology) invalidate() (wasUsed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	wasUsed, t.current = t.current, false
	return wasUsed
}

// assign adds hints to a layout's slices, or removes them if the zones cannot be served evenly.
func (t *topology) assign(ctx context.Context, svc *corev1.Service, l *layout) {
	t.mu.Lock()
	if !t.current {
		t.zones.SetNodes(logr.Discard(), t.nodes.All())
		t.current = true
	}
	t.mu.Unlock()
	var events []*topologycache.EventBuilder
	l.created, l.updated, events = t.zones.AddHints(logr.Discard(), &topologycache.SliceInfo{
		ServiceKey: reconcile.KeyOf(svc).String(), AddressType: discoveryv1.AddressType(backends.Family(svc)),
		ToCreate: slices.Clip(l.created), ToUpdate: l.updated, Unchanged: slices.Clone(l.untouched),
	})
	for _, event := range events {
		t.events.Record(ctx, reconcile.Involved(svc), event.EventType, event.Reason, event.Message)
	}
}

// withdraw warns that a Service which had hints no longer asks for them.
func (t *topology) withdraw(ctx context.Context, svc *corev1.Service) {
	key := reconcile.KeyOf(svc)
	if t.zones.HasPopulatedHints(key.String()) {
		t.forget(key)
		t.events.Warning(ctx, svc, "TopologyAwareHintsDisabled", "%s",
			topologycache.FormatWithAddressType(topologycache.TopologyAwareHintsDisabled, discoveryv1.AddressType(backends.Family(svc))))
	}
}

func (t *topology) forget(service reconcile.Key) {
	t.zones.RemoveHints(service.String(), discoveryv1.AddressTypeIPv4)
	t.zones.RemoveHints(service.String(), discoveryv1.AddressTypeIPv6)
}
