package discovery

import (
	"crypto/sha256"
	"fmt"
	"net/http"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/endpoints/discovery/aggregated"

	"kinship.dev/kinship/internal/kube/catalog"
)

// aggregatedList is an aggregated discovery document, with its ETag.
type aggregatedList struct {
	groups apidiscoveryv2.APIGroupDiscoveryList
	etag   string
}

func aggregate(groups ...*group) *aggregatedList {
	var list apidiscoveryv2.APIGroupDiscoveryList
	for _, g := range groups {
		list.Items = append(list.Items, g.aggregated())
	}
	encoded, err := list.Marshal()
	utilruntime.Must(err) // Strings and lists of them always encode.
	return &aggregatedList{groups: list, etag: fmt.Sprintf("%X", sha256.Sum256(encoded))}
}

func (l *aggregatedList) serve(w http.ResponseWriter, r *http.Request) {
	groups := l.groups // The encoder writes the kind into what it is given.
	aggregated.ServeHTTPWithETag(&groups, l.etag, apidiscoveryv2.SchemeGroupVersion, codecs(), w, r)
}

func (g *group) aggregated() apidiscoveryv2.APIGroupDiscovery {
	described := apidiscoveryv2.APIGroupDiscovery{ObjectMeta: metav1.ObjectMeta{Name: g.name}}
	for _, name := range g.versions {
		version := apidiscoveryv2.APIVersionDiscovery{Version: name, Freshness: apidiscoveryv2.DiscoveryFreshnessCurrent}
		for _, kind := range g.kinds[name] {
			version.Resources = append(version.Resources, aggregatedResource(kind))
		}
		described.Versions = append(described.Versions, version)
	}
	return described
}

// aggregatedResource includes the group and version in responseKind only for custom kinds, as Kubernetes does.
func aggregatedResource(kind *catalog.Kind) apidiscoveryv2.APIResourceDiscovery {
	resource := apidiscoveryv2.APIResourceDiscovery{
		Resource: kind.Resource, SingularResource: kind.Singular, ResponseKind: &metav1.GroupVersionKind{Kind: kind.Name},
		Scope: apidiscoveryv2.ScopeCluster, Verbs: kind.AdvertisedVerbs(), ShortNames: kind.ShortNames, Categories: kind.Categories,
	}
	if kind.Namespaced {
		resource.Scope = apidiscoveryv2.ScopeNamespace
	}
	if kind.Custom {
		*resource.ResponseKind = metav1.GroupVersionKind(kind.GVK())
	}
	for _, sub := range kind.AdvertisedSubresources() {
		body := bodyOf(kind, sub)
		if kind.Custom {
			body = metav1.GroupVersionKind(kind.BodyOf(sub))
		}
		resource.Subresources = append(resource.Subresources,
			apidiscoveryv2.APISubresourceDiscovery{Subresource: sub.Name, ResponseKind: &body, Verbs: sub.Verbs})
	}
	return resource
}
