package controlplane

import (
	"context"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"

	"kinship.dev/kinship/internal/apiserver/rbac"
	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/reconcile"
)

// Authorization selects the authorization mode. The default is RBAC.
type Authorization struct {
	// AllowAll lets every authenticated user do anything, in place of RBAC.
	AllowAll bool
}

// authorizationExtensions returns the authorizer, the guards against privilege escalation, and the access reviews.
func (c *Cluster) authorizationExtensions(reg *registry.Registry) registry.Extensions {
	extensions := registry.Extensions{Guards: map[*catalog.Kind]registry.Guard{}, Virtual: map[registry.Route]registry.Virtual{}}
	var resolver authorizer.RuleResolver
	if c.config.Authorization.AllowAll {
		all := authorizerfactory.NewAlwaysAllowAuthorizer()
		extensions.Authorizer, resolver = all, all
	} else {
		policy := rbac.NewPolicy(reg.StorePreset)
		reg.Follow(policy.Observe, rbac.Kinds()...)
		for _, kind := range rbac.Kinds() {
			extensions.Guards[kind] = policy.RefuseEscalation
		}
		extensions.Authorizer, resolver = authorizer.AuthorizerFunc(policy.Authorize), policy
	}
	reviews := rbac.Reviews{Authorizer: extensions.Authorizer, Resolver: resolver}
	for _, kind := range rbac.ReviewKinds() {
		extensions.Virtual[registry.Route{Kind: kind}] = registry.Virtual{Answer: reviews.Answer}
	}
	return extensions
}

// defaultRoles returns Kubernetes' default roles and bindings.
func (c *Cluster) defaultRoles() registry.Preset {
	aggregated := c.controllers["clusterrole-aggregation"]
	return registry.Preset{
		Kinds: rbac.Kinds(), Namespaces: rbac.DefaultNamespaces(), Max: rbac.MaxDefaults,
		Objects: func(started time.Time) []catalog.Object { return rbac.Defaults(c.config.Release, started, aggregated) },
	}
}

// registerDefaultRoles stores the default roles as soon as any ClusterRole is seen. One that was loaded from a dump may
// aggregate into them, and that must happen before the cluster settles.
func (c *Cluster) registerDefaultRoles(rt *reconcile.Runtime) {
	if c.config.Authorization.AllowAll {
		return
	}
	queue := reconcile.NewQueue(rt, "default-roles", func(context.Context, struct{}) error {
		c.registry.StorePreset()
		return nil
	})
	clusterRoles := catalog.For[*rbacv1.ClusterRole]()
	rt.OnMetadata(func(change client.Change) {
		if change.Kind == clusterRoles {
			queue.Add(struct{}{})
		}
	})
}
