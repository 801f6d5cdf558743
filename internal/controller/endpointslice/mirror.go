package endpointslice

import (
	"context"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	netutils "k8s.io/utils/net"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/backends"
	"kinship.dev/kinship/internal/reconcile"
)

const (
	mirroredPerSubset = 1000
	// leaderAnnotation marks Endpoints that serve only as a lock.
	leaderAnnotation = "control-plane.alpha.kubernetes.io/leader"
)

type mirror struct {
	cluster   client.Client
	events    *reconcile.Recorder
	services  *reconcile.Cache[*corev1.Service]
	endpoints *reconcile.Cache[*backends.Endpoints]
	slices    managedSlices
}

// RegisterMirroring adds to a runtime the controller that copies the Endpoints of a Service with no
// selector into slices.
func RegisterMirroring(rt *reconcile.Runtime) {
	m := &mirror{
		cluster:  rt.Client(client.Controller("endpointslicemirroring-controller")),
		services: reconcile.CacheOf[*corev1.Service](rt), endpoints: reconcile.CacheOf[*backends.Endpoints](rt),
	}
	m.events = rt.Recorder(m.cluster, "endpoint-slice-mirroring-controller")
	queue := reconcile.NewQueue(rt, "endpointslicemirroring", m.reconcile)
	m.slices = watchSlices(rt, "endpointslicemirroring-controller.k8s.io", queue)
	m.services.Enqueue(queue)
	m.endpoints.Enqueue(queue)
}

func isMirrored(svc *corev1.Service, endpoints *backends.Endpoints) bool {
	if svc == nil || len(svc.Spec.Selector) > 0 || endpoints == nil {
		return false
	}
	_, isLock := endpoints.Annotations[leaderAnnotation]
	return !isLock && endpoints.Labels[discoveryv1.LabelSkipMirror] != "true"
}

func (m *mirror) reconcile(ctx context.Context, key reconcile.Key) error {
	endpoints, existing := m.endpoints.Get(key), m.slices.of(key)
	l := &layout{capacity: mirroredPerSubset, identify: mirroredID}
	if !isMirrored(m.services.Get(key), endpoints) {
		l.deleted = existing
		return l.write(ctx, m.cluster, key, time.Time{})
	}
	labels, annotations := map[string]string{}, map[string]string{}
	maps.Copy(labels, endpoints.Labels)
	maps.Copy(annotations, endpoints.Annotations)
	delete(annotations, corev1.EndpointsLastChangeTriggerTime)
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	l.template = m.slices.template(endpoints, "Endpoints", labels)
	l.template.Annotations = annotations

	var owned []*slice
	for _, s := range existing {
		if metav1.IsControlledBy(s, endpoints) {
			owned = append(owned, s)
		} else if endpoints.DeletionTimestamp == nil {
			l.deleted = append(l.deleted, s)
		}
	}
	wanted, skipped := mirroredEntries(endpoints)
	l.arrange(owned, wanted)
	if endpoints.DeletionTimestamp != nil {
		l.created = nil
	}
	if skipped > 0 && len(l.created)+len(l.updated) > 0 {
		m.events.Warning(ctx, endpoints, "TooManyAddressesToMirror",
			"A max of %d addresses can be mirrored to EndpointSlices per Endpoints subset. %d addresses were skipped", mirroredPerSubset, skipped)
	}
	return l.write(ctx, m.cluster, key, time.Time{})
}

func mirroredID(shapeKey string, endpoint *discoveryv1.Endpoint) string {
	return shapeKey + " " + strings.Join(endpoint.Addresses, " ") + " " + podName(endpoint)
}

func mirroredEntries(endpoints *backends.Endpoints) (wanted map[string]entry, skipped int) {
	wanted = map[string]entry{}
	for _, subset := range backends.Pack(backends.Unpack(endpoints.Subsets)) {
		all := backends.Unpack([]backends.Subset{subset})
		skipped += max(0, len(all)-mirroredPerSubset)
		ipv4, ipv6 := newShape(discoveryv1.AddressTypeIPv4, subset.Ports), newShape(discoveryv1.AddressTypeIPv6, subset.Ports)
		for _, backend := range all[:min(len(all), mirroredPerSubset)] {
			e := entry{ipv4, endpointOf(backend)}
			if netutils.IsIPv6String(backend.Address.IP) {
				e.shape = ipv6
			}
			wanted[mirroredID(e.shape.key, &e.endpoint)] = e
		}
	}
	return wanted, skipped
}
