// Package extension runs users' admission webhooks and policies, on Kubernetes' own dispatchers.
//
// Kubernetes feeds the dispatchers from informers. Here they read the registry, so a configuration applies to
// every request that starts after its write has returned, and nothing runs in the background.
package extension

import (
	"context"
	"log/slog"
	"path"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"kinship.dev/kinship/internal/apiserver/disarm"
	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

// Plugins returns the four plugins, by name. authz backs the authorizer variable in CEL expressions.
func Plugins(reg *registry.Registry, authz authorizer.Authorizer, disarmed disarm.Set,
	log *slog.Logger,
) map[string][]admission.Interface {
	c := &cluster{reg, reg.As(client.APIServer()), authz, disarmed, log}
	var mutatingPolicies []admission.Interface
	if reg.Release().Enabled("MutatingAdmissionPolicy") {
		mutatingPolicies = append(mutatingPolicies, mutator{c.mutatingPolicies(), "MutatingAdmissionPolicy"})
	}
	return map[string][]admission.Interface{
		"MutatingAdmissionPolicy":    mutatingPolicies,
		"MutatingAdmissionWebhook":   {mutator{c.mutatingWebhooks(), "MutatingAdmissionWebhook"}},
		"ValidatingAdmissionPolicy":  {validator{c.validatingPolicies()}},
		"ValidatingAdmissionWebhook": {validator{c.validatingWebhooks()}},
	}
}

// cluster is what the plugins read.
type cluster struct {
	registry   *registry.Registry
	client     client.Client
	authorizer authorizer.Authorizer
	disarmed   disarm.Set
	log        *slog.Logger
}

type dispatch func(context.Context, admission.Attributes, admission.ObjectInterfaces) error

// setup is an immutable snapshot of a plugin's configuration: which requests it may match, and how to dispatch them.
type setup struct {
	reach    reach
	dispatch dispatch
}

type plugin struct {
	registry *registry.Registry
	// trigger is the kind that configures the plugin. Until an object of that kind exists, the plugin has nothing to do.
	trigger *catalog.Kind
	current func() (setup, error)
}

func (c *cluster) newPlugin(build func() (setup, error), trigger *catalog.Kind, others ...*catalog.Kind) plugin {
	return plugin{c.registry, trigger, registry.Derive(c.registry, build, append(others, trigger)...)}
}

func (p plugin) Handles(admission.Operation) bool {
	if p.registry.Changes(p.trigger) == 0 {
		return false
	}
	s, err := p.current()
	return err != nil || len(s.reach) > 0
}

// Concerns implements registry.Selective.
func (p plugin) Concerns(operation admission.Operation, resource schema.GroupResource, subresource string) bool {
	s, err := p.current()
	return err != nil || s.reach.covers(operation, resource, subresource)
}

func (p plugin) run(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	s, err := p.current()
	if err != nil {
		return apierrors.NewInternalError(err)
	}
	if !s.reach.coversRequest(a) {
		return nil
	}
	return s.dispatch(ctx, a, o)
}

type mutator struct {
	plugin
	name string
}

// Admit also records how a controller's write was mutated, so that the controller can explain a runaway reconcile loop.
func (m mutator) Admit(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	rewrites := client.RewritesOf(ctx)
	if rewrites == nil || a.GetObject() == nil || !m.Concerns(a.GetOperation(), a.GetResource().GroupResource(), a.GetSubresource()) {
		return m.run(ctx, a, o)
	}
	before := a.GetObject().DeepCopyObject()
	err := m.run(ctx, a, o)
	// The dispatchers ask for reinvocation when they have changed the object.
	if err == nil && a.GetReinvocationContext().ShouldReinvoke() {
		resource := path.Join(a.GetResource().Resource, a.GetSubresource())
		*rewrites = append(*rewrites, client.Rewrite{By: m.name, Resource: resource, Before: before, After: a.GetObject().DeepCopyObject()})
	}
	return err
}

type validator struct{ plugin }

func (v validator) Validate(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	return v.run(ctx, a, o)
}
