package controlplane

import (
	"context"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"

	"kinship.dev/kinship/internal/admission"
	"kinship.dev/kinship/internal/catalog"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/rbac"
	"kinship.dev/kinship/internal/reconcile"
	"kinship.dev/kinship/internal/registry"
)

// Authorization says who may do what.
type Authorization struct {
	// AllowAll lets every authenticated user do anything, in place of RBAC.
	AllowAll bool
}

func (c *Cluster) setUpAuthorization() {
	var resolver authorizer.RuleResolver
	if c.config.Authorization.AllowAll {
		all := authorizerfactory.NewAlwaysAllowAuthorizer()
		c.authorizer, resolver = all, all
	} else {
		policy := rbac.NewPolicy(c.presetDefaultRoles())
		c.registry.Follow(policy.Observe, rbac.Kinds()...)
		c.registry.Guard(policy.RefuseEscalation, rbac.Kinds()...)
		c.authorizer, resolver = authorizer.AuthorizerFunc(policy.Authorize), policy
	}
	c.registry.Authorize(c.authorizer)
	reviews := rbac.Reviews{Authorizer: c.authorizer, Resolver: resolver}
	for _, kind := range rbac.ReviewKinds() {
		c.registry.Answer(kind, "", reviews.Answer)
	}
}

// presetDefaultRoles gives the cluster its default roles and bindings, which are stored on first use, or
// when the result is called.
func (c *Cluster) presetDefaultRoles() (store func()) {
	aggregated := c.controllers["clusterrole-aggregation"]
	store = c.registry.Preset(registry.Preset{
		Kinds: rbac.Kinds(), Namespaces: rbac.DefaultNamespaces(), Max: rbac.MaxDefaults,
		Objects: func(started time.Time) []catalog.Object { return rbac.Defaults(started, aggregated) },
	})
	// A ClusterRole from a dump may add to the default ones, which must be done before the cluster settles.
	queue := reconcile.NewQueue(c.runtime, "default-roles", func(context.Context, struct{}) error { store(); return nil })
	clusterRoles := catalog.For[*rbacv1.ClusterRole]()
	c.runtime.OnMetadata(func(change client.Change) {
		if change.Kind == clusterRoles {
			queue.Add(struct{}{})
		}
	})
	return store
}

func (c *Cluster) authorizationPlugins() admission.Plugins {
	return admission.Plugins{"OwnerReferencesPermissionEnforcement": {rbac.OwnerReferences{Authorizer: c.authorizer, Kinds: c.registry.Kinds}}}
}
