// Package aggregation gathers the rules of aggregated ClusterRoles.
package aggregation

import (
	"context"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/apiserver/rbac"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/reconcile"
)

const aggregated = "aggregated"

// Register adds the controller to a runtime.
func Register(rt *reconcile.Runtime) {
	identity := client.Controller("clusterrole-aggregation-controller")
	identity.Manager = rbac.AggregationManager
	cluster, roles := rt.Client(identity), reconcile.CacheOf[*rbacv1.ClusterRole](rt)
	queue := reconcile.NewQueue(rt, "clusterrole-aggregation", func(ctx context.Context, key reconcile.Key) error {
		role, all := roles.Get(key), roles.All()
		if role == nil || equality.Semantic.DeepEqual(rbac.Aggregate(role, all), role.Rules) {
			return nil
		}
		_, err := client.Edit(ctx, cluster, role, func(live *rbacv1.ClusterRole) bool { return gather(live, all) })
		return client.IgnoreNotFound(err)
	})
	index := roles.NewIndex(func(role *rbacv1.ClusterRole) string {
		if role.AggregationRule == nil {
			return ""
		}
		return aggregated
	})
	roles.OnChange(func(_, _ *rbacv1.ClusterRole) {
		for _, role := range index.Get(aggregated) {
			queue.Add(reconcile.KeyOf(role))
		}
	})
}

// gather sets the role's rules, and reports whether that changed them.
func gather(role *rbacv1.ClusterRole, all []*rbacv1.ClusterRole) bool {
	rules := rbac.Aggregate(role, all)
	// Kubernetes uses server-side apply, so an empty list removes only the rules that this controller wrote.
	wrote := slices.ContainsFunc(role.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == rbac.AggregationManager
	})
	if role.AggregationRule == nil || len(rules) == 0 && !wrote || equality.Semantic.DeepEqual(rules, role.Rules) {
		return false
	}
	role.Rules = rules
	return true
}
