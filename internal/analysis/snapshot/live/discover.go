package live

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// discover returns the cluster's kinds, and a gap for each group version that did not answer.
func (a *api) discover(ctx context.Context) (kinds []*snapshot.Kind, gaps []snapshot.Gap, _ error) {
	var groups []*metav1.APIGroup
	var lists []*metav1.APIResourceList
	err := retryThrottled(ctx, func() (err error) {
		groups, lists, err = a.discovery.ServerGroupsAndResourcesWithContext(ctx)
		return err
	})
	failed, partly := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partly {
		return nil, nil, err
	}
	for gv, cause := range failed {
		detail := cause.Error()
		if errors.As(cause, &discovery.StaleGroupVersionError{}) {
			detail = "its server is unavailable"
		}
		scope := snapshot.Scope{Group: gv.Group}
		gaps = append(gaps, snapshot.Gap{Scope: scope, Version: gv.Version, Cause: snapshot.DiscoveryFailed, Detail: detail})
	}
	kinds = kindsOf(groups, lists)
	if len(kinds) == 0 {
		return nil, nil, cmp.Or(err, errors.New("it serves no Kubernetes API"))
	}
	return kinds, gaps, nil
}

func kindsOf(groups []*metav1.APIGroup, lists []*metav1.APIResourceList) []*snapshot.Kind {
	resources := map[string][]metav1.APIResource{}
	for _, list := range lists {
		resources[list.GroupVersion] = list.APIResources
	}
	var kinds []*snapshot.Kind
	byName := map[schema.GroupKind]*snapshot.Kind{}
	for _, group := range groups {
		for _, version := range slices.Insert(group.Versions, 0, group.PreferredVersion) {
			for _, resource := range resources[version.GroupVersion] {
				if strings.Contains(resource.Name, "/") {
					continue
				}
				kind := &snapshot.Kind{
					Group: group.Name, Name: resource.Kind, Versions: []string{version.Version},
					Resource: resource.Name, Singular: resource.SingularName, ShortNames: resource.ShortNames,
					Categories: resource.Categories, Namespaced: resource.Namespaced, Verbs: resource.Verbs,
				}
				switch known := byName[kind.GroupKind()]; {
				case known == nil:
					kinds, byName[kind.GroupKind()] = append(kinds, kind), kind
				case !listable(known) && listable(kind):
					// Two resources may share a kind, as OpenShift's processedtemplates and templates do.
					*known = *kind
				case !slices.Contains(known.Versions, version.Version):
					known.Versions = append(known.Versions, version.Version)
				}
			}
		}
	}
	return kinds
}
