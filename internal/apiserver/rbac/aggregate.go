package rbac

import (
	"cmp"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// AggregationManager is the field manager that writes aggregated rules.
const AggregationManager = "clusterrole-aggregation-controller"

// Aggregate returns copies of the rules that a role's aggregationRule selects from all the ClusterRoles, without duplicates.
// They are ordered by selector, and then by the name of the source role.
//
// Kubernetes copies from one aggregated role to the next until nothing changes. Going straight to the sources gives the
// same result, except that roles which select each other cannot keep a deleted rule alive.
func Aggregate(role *rbacv1.ClusterRole, all []*rbacv1.ClusterRole) []rbacv1.PolicyRule {
	var gathered []rbacv1.PolicyRule
	visited, seen := map[string]bool{role.Name: true}, map[string]bool{}
	var gather func(sources []*rbacv1.ClusterRole)
	gather = func(sources []*rbacv1.ClusterRole) {
		for _, source := range sources {
			if visited[source.Name] {
				continue
			}
			visited[source.Name] = true
			if further := sourcesOf(source, all); len(further) > 0 {
				gather(further)
				continue
			}
			for _, rule := range source.Rules {
				encoded, _ := rule.Marshal() // Lists of strings always encode.
				if !seen[string(encoded)] {
					seen[string(encoded)] = true
					gathered = append(gathered, *rule.DeepCopy())
				}
			}
		}
	}
	gather(sourcesOf(role, all))
	return gathered
}

func sourcesOf(role *rbacv1.ClusterRole, all []*rbacv1.ClusterRole) (sources []*rbacv1.ClusterRole) {
	if role.AggregationRule == nil {
		return nil
	}
	for _, given := range role.AggregationRule.ClusterRoleSelectors {
		selector, err := metav1.LabelSelectorAsSelector(&given)
		if err != nil {
			continue // Validation refuses it.
		}
		start := len(sources)
		for _, other := range all {
			if other.Name != role.Name && selector.Matches(labels.Set(other.Labels)) {
				sources = append(sources, other)
			}
		}
		slices.SortFunc(sources[start:], func(a, b *rbacv1.ClusterRole) int { return cmp.Compare(a.Name, b.Name) })
	}
	return sources
}
