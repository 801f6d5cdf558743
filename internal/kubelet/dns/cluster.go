package dns

import (
	"net/netip"
	"sync"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"kinship.dev/kinship/internal/kubelet/serviceproxy"
	"kinship.dev/kinship/internal/reconcile"
)

// caches is a Cluster that reads the controllers' caches.
type caches struct {
	namespaces  *reconcile.Cache[*corev1.Namespace]
	services    *reconcile.Cache[*corev1.Service]
	byClusterIP *reconcile.Index[*corev1.Service]
	slices      serviceproxy.SliceIndex

	mu sync.Mutex
	// byEndpoint has the EndpointSlices that list each address.
	byEndpoint map[string]sets.Set[sliceKey]
}

type sliceKey struct {
	service reconcile.Key
	name    string
}

func keyOf(slice *discoveryv1.EndpointSlice) sliceKey {
	return sliceKey{serviceproxy.ServiceOf(slice), slice.Name}
}

// Watch returns the cluster that a runtime sees. Call it before the runtime runs.
func Watch(rt *reconcile.Runtime, slices serviceproxy.SliceIndex) Cluster {
	c := &caches{
		namespaces: reconcile.CacheOf[*corev1.Namespace](rt), services: reconcile.CacheOf[*corev1.Service](rt),
		slices: slices, byEndpoint: map[string]sets.Set[sliceKey]{},
	}
	c.byClusterIP = c.services.NewIndex(func(svc *corev1.Service) string { return svc.Spec.ClusterIP })
	reconcile.CacheOf[*discoveryv1.EndpointSlice](rt).OnChange(c.sliceChanged)
	return c
}

func (c *caches) sliceChanged(old, slice *discoveryv1.EndpointSlice) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, address := range addressesIn(old) {
		if c.byEndpoint[address].Delete(keyOf(old)).Len() == 0 {
			delete(c.byEndpoint, address)
		}
	}
	for _, address := range addressesIn(slice) {
		if c.byEndpoint[address] == nil {
			c.byEndpoint[address] = sets.New[sliceKey]()
		}
		c.byEndpoint[address].Insert(keyOf(slice))
	}
}

func addressesIn(slice *discoveryv1.EndpointSlice) (addresses []string) {
	if slice == nil {
		return nil
	}
	for _, endpoint := range slice.Endpoints {
		addresses = append(addresses, endpoint.Addresses...)
	}
	return addresses
}

func (c *caches) HasNamespace(name string) bool {
	return c.namespaces.Get(reconcile.Key{Name: name}) != nil
}

func (c *caches) Service(key types.NamespacedName) *corev1.Service { return c.services.Get(key) }

func (c *caches) SlicesOf(service types.NamespacedName) []*discoveryv1.EndpointSlice {
	return c.slices.Of(service)
}

func (c *caches) ServicesAt(address netip.Addr) []*corev1.Service {
	services := c.byClusterIP.Get(address.String())
	if len(services) > 0 {
		return services
	}
	c.mu.Lock()
	listing := c.byEndpoint[address.String()].UnsortedList()
	c.mu.Unlock()
	for _, slice := range listing {
		if svc := c.services.Get(slice.service); svc != nil {
			services = append(services, svc)
		}
	}
	return services
}
