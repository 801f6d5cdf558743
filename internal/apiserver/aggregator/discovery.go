package aggregator

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints"
	clientdiscovery "k8s.io/client-go/discovery"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"kinship.dev/kinship/internal/apiserver/discovery"
	"kinship.dev/kinship/internal/apiserver/webhook"
)

// How long, on the wall clock, a backend's resources are cached, and a failure to read them.
const (
	discoveryLife = time.Minute
	failureLife   = 500 * time.Millisecond
)

// discovered caches a backend's resources.
type discovered struct {
	mu        sync.Mutex
	expires   time.Time
	resources []apidiscoveryv2.APIResourceDiscovery
	err       error
}

func (d *discovered) expire() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.expires = time.Time{}
}

// Remotes returns the aggregated APIs, for discovery.
func (a *Aggregator) Remotes() []discovery.Remote {
	var remotes []discovery.Remote
	for gv, target := range a.all() {
		if gv.Group != "" && gv.Group != apiregistrationv1.GroupName {
			remotes = append(remotes, discovery.Remote{Spec: target.service.Spec, Describe: target.describe})
		}
	}
	return remotes
}

// describe returns the API's entry in aggregated discovery. That of an API which does not answer is stale and empty.
func (t *api) describe(ctx context.Context) apidiscoveryv2.APIVersionDiscovery {
	version := apidiscoveryv2.APIVersionDiscovery{Version: t.gv.Version, Freshness: apidiscoveryv2.DiscoveryFreshnessStale}
	endpoint, err := t.resolve()
	if err != nil || !t.available {
		return version
	}
	if webhook.IsAssumed(endpoint) {
		version.Freshness = apidiscoveryv2.DiscoveryFreshnessCurrent
		return version
	}
	cache := &t.discovered
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if time.Now().After(cache.expires) {
		// Others will use the result, so it must not depend on one client staying connected.
		cache.resources, cache.err = t.readResources(context.WithoutCancel(ctx), endpoint)
		cache.expires = time.Now().Add(discoveryLife)
		if cache.err != nil {
			t.config.Log.Info("discovery of an aggregated API failed", "apiService", t.service.Name, "error", cache.err)
			cache.expires = time.Now().Add(failureLife)
		}
	}
	if cache.err == nil {
		version.Freshness, version.Resources = apidiscoveryv2.DiscoveryFreshnessCurrent, cache.resources
	}
	return version
}

// readResources asks for aggregated discovery, and falls back to the legacy document of the group version.
func (b *backend) readResources(ctx context.Context, endpoint *url.URL) ([]apidiscoveryv2.APIResourceDiscovery, error) {
	all, err := b.get(ctx, endpoint, "/apis", clientdiscovery.AcceptV2)
	if err != nil {
		return nil, err
	}
	isAggregated, _ := clientdiscovery.ContentTypeIsGVK(all.contentType, apidiscoveryv2.SchemeGroupVersion.WithKind("APIGroupDiscoveryList"))
	if all.code == http.StatusOK && isAggregated {
		return b.resourcesIn(all.body)
	}
	legacy, err := b.get(ctx, endpoint, pathOf(b.gv), runtime.ContentTypeJSON)
	if err != nil {
		return nil, err
	}
	if legacy.code != http.StatusOK {
		return nil, fmt.Errorf("%s answered with status %d", pathOf(b.gv), legacy.code)
	}
	var list metav1.APIResourceList
	if err := json.Unmarshal(legacy.body, &list); err != nil {
		return nil, fmt.Errorf("decode %s: %w", pathOf(b.gv), err)
	}
	return endpoints.ConvertGroupVersionIntoToDiscovery(list.APIResources)
}

func (b *backend) resourcesIn(aggregated []byte) ([]apidiscoveryv2.APIResourceDiscovery, error) {
	var list apidiscoveryv2.APIGroupDiscoveryList
	if err := json.Unmarshal(aggregated, &list); err != nil {
		return nil, fmt.Errorf("decode /apis: %w", err)
	}
	for _, group := range list.Items {
		for _, version := range group.Versions {
			if group.Name == b.gv.Group && version.Version == b.gv.Version {
				return version.Resources, nil
			}
		}
	}
	return nil, nil
}
