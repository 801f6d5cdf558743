package discovery

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/version"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"kinship.dev/kinship/internal/kube/apiservices"
	"kinship.dev/kinship/internal/kube/catalog"
)

// A Remote is a group version that an APIService assigns to another server.
type Remote struct {
	Spec apiregistrationv1.APIServiceSpec
	// Describe may ask that server.
	Describe func(context.Context) apidiscoveryv2.APIVersionDiscovery
}

// WithRemotes merges other servers' group versions into /apis and /apis/GROUP, in order of priority. While there are none,
// and for all other paths, local answers.
func WithRemotes(local http.Handler, kinds func() *catalog.Catalog, remotes func() []Remote) http.Handler {
	own := &handler{kinds: kinds}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path, all := strings.Trim(r.URL.Path, "/"), remotes()
		name, isBelow := strings.CutPrefix(path, "apis/")
		switch {
		case isBelow && slices.ContainsFunc(all, func(remote Remote) bool { return remote.Spec.Group == name }):
			respond(w, r, new(merge(own.index(), all)[name].legacy()))
		case path != "apis" || len(all) == 0:
			local.ServeHTTP(w, r)
		case wantsAggregated(r):
			merge(own.index(), all).aggregated(r.Context()).serve(w, r)
		default:
			respond(w, r, merge(own.index(), all).legacy())
		}
	})
}

// mergedGroup holds a group's local and remote versions alike, with the preferred one first.
type (
	mergedGroup  []Remote
	mergedGroups map[string]mergedGroup
)

func merge(local *index, remotes []Remote) mergedGroups {
	groups := mergedGroups{}
	for _, remote := range remotes {
		groups[remote.Spec.Group] = append(groups[remote.Spec.Group], remote)
	}
	for _, g := range slices.Concat(local.builtin, local.custom) {
		for i, name := range g.versions {
			if !slices.ContainsFunc(groups[g.name], func(remote Remote) bool { return remote.Spec.Version == name }) {
				describe := func(context.Context) apidiscoveryv2.APIVersionDiscovery { return g.aggregated().Versions[i] }
				groups[g.name] = append(groups[g.name], Remote{apiservices.Local(g.kinds[name][0]).Spec, describe})
			}
		}
	}
	for _, versions := range groups {
		slices.SortFunc(versions, func(a, b Remote) int {
			return cmp.Or(
				cmp.Compare(b.Spec.VersionPriority, a.Spec.VersionPriority), version.CompareKubeAwareVersionStrings(b.Spec.Version, a.Spec.Version))
		})
	}
	return groups
}

// leader returns the APIService that gives the group its place: that with the highest priority, and then the first name.
func (g mergedGroup) leader() apiregistrationv1.APIServiceSpec {
	return slices.MinFunc(g, func(a, b Remote) int {
		return cmp.Or(cmp.Compare(b.Spec.GroupPriorityMinimum, a.Spec.GroupPriorityMinimum), cmp.Compare(a.Spec.Version, b.Spec.Version))
	}).Spec
}

func (groups mergedGroups) sorted(tieBreak func(apiregistrationv1.APIServiceSpec) string) []mergedGroup {
	return slices.SortedFunc(maps.Values(groups), func(a, b mergedGroup) int {
		first, second := a.leader(), b.leader()
		return cmp.Or(cmp.Compare(second.GroupPriorityMinimum, first.GroupPriorityMinimum), cmp.Compare(tieBreak(first), tieBreak(second)))
	})
}

func (g mergedGroup) legacy() metav1.APIGroup {
	named := group{name: g[0].Spec.Group}
	for _, remote := range g {
		named.versions = append(named.versions, remote.Spec.Version)
	}
	return named.legacy()
}

func (groups mergedGroups) legacy() *metav1.APIGroupList {
	list := &metav1.APIGroupList{}
	for _, g := range groups.sorted(func(spec apiregistrationv1.APIServiceSpec) string { return spec.Version + "." + spec.Group }) {
		list.Groups = append(list.Groups, g.legacy())
	}
	return list
}

func (groups mergedGroups) aggregated(ctx context.Context) *aggregatedList {
	var list apidiscoveryv2.APIGroupDiscoveryList
	var asking sync.WaitGroup
	for _, g := range groups.sorted(func(spec apiregistrationv1.APIServiceSpec) string { return spec.Group }) {
		versions := make([]apidiscoveryv2.APIVersionDiscovery, len(g))
		for i, remote := range g {
			asking.Go(func() { versions[i] = remote.Describe(ctx) })
		}
		named := metav1.ObjectMeta{Name: g[0].Spec.Group}
		list.Items = append(list.Items, apidiscoveryv2.APIGroupDiscovery{ObjectMeta: named, Versions: versions})
	}
	asking.Wait()
	encoded, err := list.Marshal()
	utilruntime.Must(err) // Strings and lists of them always encode.
	return &aggregatedList{groups: list, etag: fmt.Sprintf("%X", sha256.Sum256(encoded))}
}
