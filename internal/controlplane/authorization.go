package controlplane

import (
	"context"
	"fmt"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"

	"kinship.dev/kinship/internal/apiserver/admission"
	"kinship.dev/kinship/internal/apiserver/rbac"
	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/reconcile"
)

// Authorization says who may do what.
type Authorization struct {
	// AllowAll lets every authenticated user do anything, in place of RBAC.
	AllowAll bool
}

func (c *Cluster) setUpAuthorization(ctx context.Context) error {
	var resolver authorizer.RuleResolver
	if c.config.Authorization.AllowAll {
		all := authorizerfactory.NewAlwaysAllowAuthorizer()
		c.authorizer, resolver = all, all
	} else {
		if err := persist(func() error { return c.presetDefaultRoles(ctx) }); err != nil {
			return fmt.Errorf("store the default roles: %w", err)
		}
		policy := rbac.NewPolicy(c.storeDefaultRoles)
		c.registry.Follow(policy.Observe, rbac.Kinds()...)
		c.registry.Guard(policy.RefuseEscalation, rbac.Kinds()...)
		c.authorizer, resolver = authorizer.AuthorizerFunc(policy.Authorize), policy
	}
	c.registry.Authorize(c.authorizer)
	reviews := rbac.Reviews{Authorizer: c.authorizer, Resolver: resolver}
	for _, kind := range rbac.ReviewKinds() {
		c.registry.Answer(kind, "", reviews.Answer)
	}
	return nil
}

// presetDefaultRoles gives the cluster its default roles and bindings, which are stored on first use, or
// by storeDefaultRoles.
func (c *Cluster) presetDefaultRoles(ctx context.Context) (err error) {
	aggregated := c.controllers["clusterrole-aggregation"]
	c.storeDefaultRoles, err = c.registry.Preset(ctx, registry.Preset{
		Kinds: rbac.Kinds(), Namespaces: rbac.DefaultNamespaces(), Max: rbac.MaxDefaults,
		Objects: func(started time.Time) []catalog.Object { return rbac.Defaults(started, aggregated) },
	})
	return err
}

// registerDefaultRoles is for a ClusterRole from a dump. That may add to the default ones, which must be
// done before the cluster settles.
func (c *Cluster) registerDefaultRoles(rt *reconcile.Runtime) {
	if c.storeDefaultRoles == nil {
		return
	}
	queue := reconcile.NewQueue(rt, "default-roles", func(context.Context, struct{}) error { c.storeDefaultRoles(); return nil })
	clusterRoles := catalog.For[*rbacv1.ClusterRole]()
	rt.OnMetadata(func(change client.Change) {
		if change.Kind == clusterRoles {
			queue.Add(struct{}{})
		}
	})
}

func (c *Cluster) authorizationPlugins() admission.Plugins {
	return admission.Plugins{"OwnerReferencesPermissionEnforcement": {rbac.OwnerReferences{Authorizer: c.authorizer, Kinds: c.registry.Kinds}}}
}
