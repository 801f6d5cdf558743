package remote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"kinship.dev/kinship/internal/base/wake"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

// discoveryPeriod is for aggregated APIs, whose kinds can change with no write to anything.
const discoveryPeriod = 30 * time.Second

var (
	crdKind     = catalog.For[*apiextensionsv1.CustomResourceDefinition]()
	apiServices = schema.GroupResource{Group: "apiregistration.k8s.io", Resource: "apiservices"}
)

// kindSet holds the kinds that the server serves. Custom kinds come from their CRDs, because discovery lags behind those.
type kindSet struct {
	discovered []*catalog.Kind
	// defined has the kinds of each CRD. A deleted CRD keeps its entry, with no kinds, to override stale discovery.
	defined map[string][]*catalog.Kind
	all     []*catalog.Kind
	catalog *catalog.Catalog
}

func newKindSet() kindSet {
	return kindSet{defined: map[string][]*catalog.Kind{}, catalog: catalog.New(nil)}
}

// merge combines the discovered kinds with those of the CRDs, and reports whether the catalog changed.
func (k *kindSet) merge() bool {
	all := slices.DeleteFunc(slices.Clone(k.discovered), func(kind *catalog.Kind) bool {
		_, defined := k.defined[kind.String()]
		return defined && kind.Custom
	})
	for _, name := range slices.Sorted(maps.Keys(k.defined)) {
		all = append(all, k.defined[name]...)
	}
	if reflect.DeepEqual(all, k.all) {
		return false
	}
	k.all, k.catalog = all, catalog.New(all)
	return true
}

// Discover brings the kinds up to date. If a group does not respond, it keeps its kinds and Discover returns an error.
func (c *Cluster) Discover(ctx context.Context) error {
	if err := c.catchUpOn(ctx, "", c.runningStreams([]*catalog.Kind{crdKind})); err != nil {
		return err
	}
	c.discovering.Lock()
	defer c.discovering.Unlock()
	_, lists, err := c.discovery.ServerGroupsAndResourcesWithContext(ctx)
	failed, partly := discovery.GroupDiscoveryFailedErrorGroups(err)
	if apierrors.IsForbidden(err) {
		return errors.New("the user may not discover the server's kinds") // The library's message is "unknown".
	}
	if err != nil && !partly {
		return fmt.Errorf("discover the server's kinds: %w", err)
	}
	var found []*catalog.Kind
	for _, list := range lists {
		found = append(found, kindsIn(list)...)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	for _, kind := range c.kinds.discovered {
		if failed[kind.GroupVersion()] != nil {
			found = append(found, kind)
		}
	}
	if len(found) == 0 {
		return fmt.Errorf("discover the server's kinds: %s serves no Kubernetes API", c.rest.Get().URL().Host)
	}
	slices.SortStableFunc(found, func(a, b *catalog.Kind) int { return strings.Compare(a.GVR().String(), b.GVR().String()) })
	c.kinds.discovered = found
	c.syncStreams()
	return err
}

// kindsIn converts a discovery document. For a built-in kind it returns the catalog's entry, which controllers compare by
// pointer.
func kindsIn(list *metav1.APIResourceList) []*catalog.Kind {
	version, err := schema.ParseGroupVersion(list.GroupVersion)
	if err != nil {
		return nil
	}
	var kinds []*catalog.Kind
	for _, resource := range list.APIResources {
		if strings.Contains(resource.Name, "/") {
			continue
		}
		gvr := version.WithResource(resource.Name)
		kind := catalog.Builtin().ByResource(gvr)
		if kind == nil {
			kind = &catalog.Kind{
				Group: version.Group, Version: version.Version, Name: resource.Kind, ListName: resource.Kind + "List",
				Resource: resource.Name, Namespaced: resource.Namespaced, Verbs: resource.Verbs,
				Custom: catalog.Builtin().Preferred(gvr.GroupResource()) == nil,
			}
			for _, other := range list.APIResources {
				if name, below := strings.CutPrefix(other.Name, resource.Name+"/"); below {
					kind.Subresources = append(kind.Subresources, catalog.Subresource{Name: name, Verbs: other.Verbs})
				}
			}
		}
		kinds = append(kinds, kind)
	}
	return kinds
}

func isBuiltin(kind *catalog.Kind) bool { return catalog.Builtin().ByResource(kind.GVR()) == kind }

func (c *Cluster) keepDiscovering() {
	for {
		select {
		case <-c.life.Done():
			return
		case <-c.discoveryStale:
		case <-time.After(discoveryPeriod):
		}
		if err := c.Discover(c.life); err != nil && c.life.Err() == nil {
			c.log.Info("discovery failed, will retry", "error", err)
		}
	}
}

// noteKinds tracks the CRDs and APIServices, which add and remove kinds. It needs c.mu held.
func (c *Cluster) noteKinds(change client.Change) {
	switch change.Kind.GroupResource() {
	case apiServices:
		wake.Up(c.discoveryStale)
	case crdKind.GroupResource():
		crd, ok := change.Object.(*apiextensionsv1.CustomResourceDefinition)
		if !ok {
			wake.Up(c.discoveryStale)
			return
		}
		c.kinds.defined[crd.Name] = nil
		if !change.Deleted {
			c.kinds.defined[crd.Name] = catalog.Defined(crd)
		}
	}
}

// syncStreams publishes a new catalog, and gives each of its resources a stream. It needs c.mu held.
func (c *Cluster) syncStreams() {
	if !c.kinds.merge() {
		return
	}
	c.publish(client.Change{Kinds: c.kinds.catalog})
	chosen := map[schema.GroupResource]*catalog.Kind{}
	for _, kind := range c.kinds.catalog.Served() {
		resource := kind.GroupResource()
		fed, whole := c.wants(kind)
		needed := fed || kind == crdKind
		watchable := kind.ViewOf == nil && kind.Allows("list") && kind.Allows("watch")
		// Prefer the storage version, in which a custom resource needs no conversion webhook.
		preferred := chosen[resource] == nil || whole || kind.Storage
		if needed && watchable && preferred {
			chosen[resource] = kind
		}
	}
	for resource, s := range c.streams {
		s.retired = chosen[resource] == nil
	}
	for resource, kind := range chosen {
		s := c.streams[resource]
		if s == nil {
			s = newStream(c)
			c.streams[resource] = s
		}
		_, whole := c.wants(kind)
		s.kind, s.whole = kind, whole || kind == crdKind
		if !s.running && c.life.Err() == nil {
			s.running = true
			c.running.Go(s.run)
		}
	}
}

// runningStreams returns the streams of the kinds, or of all if there are none.
func (c *Cluster) runningStreams(kinds []*catalog.Kind) []*stream {
	c.mu.Lock()
	defer c.mu.Unlock()
	var streams []*stream
	for _, s := range c.streams {
		if !s.retired && (len(kinds) == 0 || slices.Contains(kinds, s.kind)) {
			streams = append(streams, s)
		}
	}
	return streams
}
