package endpointslice

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/backends"
	"kinship.dev/kinship/internal/reconcile"
)

type slice = discoveryv1.EndpointSlice

// A shape is what all endpoints of one slice have in common.
type shape struct {
	addressType discoveryv1.AddressType
	ports       []discoveryv1.EndpointPort
	// key is the same for shapes that differ only in the order of their ports.
	key string
}

func newShape(addressType discoveryv1.AddressType, ports []corev1.EndpointPort) shape {
	s := shape{addressType: addressType}
	for _, port := range ports {
		s.ports = append(s.ports, discoveryv1.EndpointPort{
			Name: &port.Name, Port: &port.Port, Protocol: &port.Protocol, AppProtocol: port.AppProtocol,
		})
	}
	backends.SortPorts(s.ports)
	s.key = shapeKey(addressType, s.ports)
	return s
}

func shapeKey(addressType discoveryv1.AddressType, ports []discoveryv1.EndpointPort) string {
	parts := make([]string, len(ports))
	for i, p := range ports {
		name, appProtocol := ptr.Deref(p.Name, ""), ptr.Deref(p.AppProtocol, "")
		parts[i] = fmt.Sprintf("%s/%d/%s/%s", name, ptr.Deref(p.Port, 0), ptr.Deref(p.Protocol, ""), appProtocol)
	}
	slices.Sort(parts)
	return string(addressType) + " " + strings.Join(parts, " ")
}

// An entry is an endpoint that belongs in a slice of some shape.
type entry struct {
	shape    shape
	endpoint discoveryv1.Endpoint
}

func endpointOf(backend backends.Backend) discoveryv1.Endpoint {
	address := backend.Address
	endpoint := discoveryv1.Endpoint{
		Addresses: []string{address.IP}, TargetRef: address.TargetRef, NodeName: address.NodeName,
		Conditions: discoveryv1.EndpointConditions{Ready: &backend.Ready},
	}
	if address.Hostname != "" {
		endpoint.Hostname = &address.Hostname
	}
	return endpoint
}

// A layout works out the fewest writes that put entries into slices. It copies a cached slice only
// shallowly, so it replaces fields and never changes what they point to.
type layout struct {
	// template has the metadata of a new slice. Annotations are left alone if it has none.
	template metav1.ObjectMeta
	capacity int
	// keepsHints makes an endpoint that is otherwise unchanged keep its hints, which are assigned afterwards.
	keepsHints bool
	// identify returns the key under which an endpoint is wanted.
	identify func(shapeKey string, endpoint *discoveryv1.Endpoint) string

	untouched, created, updated, deleted []*slice
}

// arrange makes the reviewed slices hold the wanted entries and no others. It may add entries to the
// untouched slices, but trusts what those hold. It empties wanted.
func (l *layout) arrange(reviewed []*slice, wanted map[string]entry) {
	slices.SortFunc(reviewed, byName)
	for _, current := range reviewed {
		l.review(current, wanted)
	}
	unplaced := map[string][]entry{}
	for _, id := range slices.Sorted(maps.Keys(wanted)) {
		key := wanted[id].shape.key
		unplaced[key] = append(unplaced[key], wanted[id])
	}
	clear(wanted)
	for _, key := range slices.Sorted(maps.Keys(unplaced)) {
		endpoints := make([]discoveryv1.Endpoint, len(unplaced[key]))
		for i, e := range unplaced[key] {
			endpoints[i] = e.endpoint
		}
		l.place(unplaced[key][0].shape, endpoints)
	}
}

func byName(a, b *slice) int { return cmp.Compare(a.Name, b.Name) }

func (l *layout) review(current *slice, wanted map[string]entry) {
	key := shapeKey(current.AddressType, current.Ports)
	kept := make([]discoveryv1.Endpoint, 0, len(current.Endpoints))
	for i := range current.Endpoints {
		id := l.identify(key, &current.Endpoints[i])
		if e, ok := wanted[id]; ok && e.shape.key == key && len(kept) < l.capacity {
			kept = append(kept, l.carryOver(current.Endpoints[i], e.endpoint))
			delete(wanted, id)
		}
	}
	switch {
	case len(kept) == 0:
		l.deleted = append(l.deleted, current)
	case l.hasMetadata(current) && backends.Same(kept, current.Endpoints):
		l.untouched = append(l.untouched, current)
	default:
		l.rewrite(current).Endpoints = kept
	}
}

func (l *layout) carryOver(listed, wanted discoveryv1.Endpoint) discoveryv1.Endpoint {
	hinted := wanted
	hinted.Hints = listed.Hints
	if l.keepsHints && backends.Same([]discoveryv1.Endpoint{hinted}, []discoveryv1.Endpoint{listed}) {
		return hinted
	}
	return wanted
}

func (l *layout) hasMetadata(s *slice) bool {
	return maps.Equal(s.Labels, l.template.Labels) && (l.template.Annotations == nil || maps.Equal(s.Annotations, l.template.Annotations))
}

func (l *layout) rewrite(current *slice) *slice {
	next := *current
	next.Labels = l.template.Labels
	if l.template.Annotations != nil {
		next.Annotations = l.template.Annotations
	}
	l.updated = append(l.updated, &next)
	return &next
}

// place adds endpoints to slices. It first fills the slices that must be written anyway. The rest go into new slices,
// unless one existing slice has room for them all.
func (l *layout) place(s shape, endpoints []discoveryv1.Endpoint) {
	fits := func(candidate *slice, count int) bool {
		return len(candidate.Endpoints)+count <= l.capacity && shapeKey(candidate.AddressType, candidate.Ports) == s.key
	}
	fill := func(target *slice) {
		count := min(len(endpoints), l.capacity-len(target.Endpoints))
		target.Endpoints, endpoints = slices.Concat(target.Endpoints, endpoints[:count]), endpoints[count:]
	}
	fullestFirst := func(a, b *slice) int { return cmp.Or(len(b.Endpoints)-len(a.Endpoints), byName(a, b)) }
	slices.SortFunc(l.updated, fullestFirst)
	for _, target := range l.updated {
		if len(endpoints) > 0 && fits(target, 1) {
			fill(target)
		}
	}
	for len(endpoints) > 0 {
		best := -1
		for i, candidate := range l.untouched {
			if (best < 0 || fullestFirst(candidate, l.untouched[best]) < 0) && fits(candidate, len(endpoints)) {
				best = i
			}
		}
		if best < 0 {
			fill(l.blank(s))
			continue
		}
		fill(l.rewrite(l.untouched[best]))
		l.untouched = slices.Delete(l.untouched, best, best+1)
	}
}

// blank returns an empty slice that will be written. It reuses one that would be deleted, if it can.
func (l *layout) blank(s shape) *slice {
	i := slices.IndexFunc(l.deleted, func(spare *slice) bool { return spare.AddressType == s.addressType })
	if i < 0 {
		l.created = append(l.created, &slice{ObjectMeta: l.template, AddressType: s.addressType, Ports: s.ports})
		return l.created[len(l.created)-1]
	}
	reused := l.rewrite(l.deleted[i])
	// Kubernetes writes a new slice under the old name, so others' finalizers and references are lost.
	reused.Ports, reused.Endpoints, reused.Finalizers, reused.OwnerReferences = s.ports, nil, nil, l.template.OwnerReferences
	l.deleted = slices.Delete(l.deleted, i, i+1)
	return reused
}

// keepPlaceholder leaves one empty slice where there would be none, which tells readers that the
// Service has been seen.
func (l *layout) keepPlaceholder(addressType discoveryv1.AddressType) {
	if len(l.untouched)+len(l.created)+len(l.updated) > 0 {
		return
	}
	i := slices.IndexFunc(l.deleted, func(s *slice) bool { return l.isPlaceholder(s, addressType) })
	if i < 0 {
		l.blank(shape{addressType: addressType})
	} else {
		l.deleted = slices.Delete(l.deleted, i, i+1)
	}
}

// isPlaceholder treats an empty label as a missing one, as Kubernetes does here.
func (l *layout) isPlaceholder(s *slice, addressType discoveryv1.AddressType) bool {
	for key := range labels.Merge(s.Labels, l.template.Labels) {
		if s.Labels[key] != l.template.Labels[key] {
			return false
		}
	}
	return s.AddressType == addressType && len(s.Endpoints)+len(s.Ports) == 0
}

// withGoal lets the runaway detector tell new slices for changing Pods from the same slices being created repeatedly.
func (l *layout) withGoal(ctx context.Context) context.Context {
	detail := shapeKey(l.created[0].AddressType, l.created[0].Ports)
	if endpoints := l.created[0].Endpoints; len(endpoints) > 0 {
		detail += " " + strings.Join(endpoints[0].Addresses, " ")
	}
	return reconcile.WithGoal(ctx, len(l.created), detail)
}

// write creates, then updates, then deletes, so that an endpoint that moves is seldom missing. Events quote its errors.
func (l *layout) write(ctx context.Context, cluster client.Client, service reconcile.Key, trigger time.Time) error {
	for _, s := range slices.Concat(l.created, l.updated) {
		s.Annotations = maps.Clone(s.Annotations)
		backends.StampTrigger(&s.ObjectMeta, trigger)
	}
	for _, s := range l.created {
		if _, err := client.Create(l.withGoal(ctx), cluster, s); client.IsNamespaceClosed(err) {
			break
		} else if err != nil {
			return fmt.Errorf("failed to create EndpointSlice for Service %s: %w", service, err)
		}
	}
	for _, s := range l.updated {
		if _, err := client.Update(ctx, cluster, s); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("failed to update %s EndpointSlice for Service %s: %w", s.Name, service, err)
		}
	}
	for _, s := range l.deleted {
		if err := client.Delete(ctx, cluster, s, metav1.DeleteOptions{}); err != nil {
			return fmt.Errorf("failed to delete %s EndpointSlice for Service %s: %w", s.Name, service, err)
		}
	}
	return nil
}
