package discovery

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/discovery"

	"kinship.dev/kinship/internal/kube/catalog"
)

func (all *index) legacyGroups() *metav1.APIGroupList {
	custom := slices.SortedFunc(slices.Values(all.custom), func(a, b *group) int {
		return cmp.Compare(a.firstAPIService(), b.firstAPIService())
	})
	list := &metav1.APIGroupList{}
	for _, g := range slices.Concat(all.builtin, custom) {
		list.Groups = append(list.Groups, g.legacy())
	}
	return list
}

// firstAPIService returns the key by which Kubernetes sorts custom groups in the legacy list. It registers each version
// as an APIService named VERSION.GROUP, and orders a group by the first of those names.
func (g *group) firstAPIService() string { return slices.Min(g.versions) + "." + g.name }

func (g *group) legacy() metav1.APIGroup {
	versions := make([]metav1.GroupVersionForDiscovery, len(g.versions))
	for i, version := range g.versions {
		versions[i] = metav1.GroupVersionForDiscovery{GroupVersion: g.name + "/" + version, Version: version}
	}
	return metav1.APIGroup{Name: g.name, Versions: versions, PreferredVersion: versions[0]}
}

func (g *group) legacyResources(kinds []*catalog.Kind) []metav1.APIResource {
	var resources []metav1.APIResource
	for _, kind := range kinds {
		resources = append(resources, metav1.APIResource{
			Name: kind.Resource, SingularName: kind.Singular, Namespaced: kind.Namespaced, Kind: kind.Name,
			Verbs: kind.AdvertisedVerbs(), ShortNames: kind.ShortNames, Categories: kind.Categories,
			StorageVersionHash: g.storageVersionHash(kind),
		})
		for _, sub := range kind.AdvertisedSubresources() {
			body := bodyOf(kind, sub)
			resources = append(resources, metav1.APIResource{
				Name: kind.Resource + "/" + sub.Name, Namespaced: kind.Namespaced,
				Group: body.Group, Version: body.Version, Kind: body.Kind, Verbs: sub.Verbs,
			})
		}
	}
	return resources
}

// bodyOf returns a subresource's request and response kind. It omits the group and version if they are the resource's own.
func bodyOf(kind *catalog.Kind, sub catalog.Subresource) metav1.GroupVersionKind {
	body := kind.BodyOf(sub)
	if body.GroupVersion() == kind.GroupVersion() {
		return metav1.GroupVersionKind{Kind: body.Kind}
	}
	return metav1.GroupVersionKind(body)
}

func (g *group) storageVersionHash(kind *catalog.Kind) string {
	stored := cmp.Or(kind.ViewOf, kind)
	if kind.Custom {
		stored = g.stored[kind.Resource]
	}
	if stored == nil || !kind.Allows("watch") {
		return ""
	}
	version := stored.Version
	if !kind.Custom {
		version = g.release.StorageVersion(stored.GroupResource())
	}
	return discovery.StorageVersionHash(stored.Group, version, stored.Name)
}
