package extension

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/policy/generic"
	"k8s.io/apiserver/pkg/admission/plugin/policy/matching"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	corelisters "k8s.io/client-go/listers/core/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

func (c *cluster) validatingPolicies() plugin {
	p := &policies[*validating.Policy, *validating.PolicyBinding, validating.Validator]{
		cluster: c, compile: compileValidating,
		policy: validating.NewValidatingAdmissionPolicyAccessor, binding: validating.NewValidatingAdmissionPolicyBindingAccessor,
		dispatch: func(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces, hooks []validating.PolicyHook) error {
			return validating.NewDispatcher(c.authorizer, generic.NewPolicyMatcher(c.matcher())).Dispatch(ctx, audited{a, c.log}, o, hooks)
		},
	}
	return p.plugin()
}

func (c *cluster) mutatingPolicies() plugin {
	p := &policies[*mutating.Policy, *mutating.PolicyBinding, mutating.PolicyEvaluator]{
		cluster: c, compile: compileMutating,
		policy: mutating.NewMutatingAdmissionPolicyAccessor, binding: mutating.NewMutatingAdmissionPolicyBindingAccessor,
		dispatch: func(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces, hooks []mutating.PolicyHook) error {
			if a.GetOperation() == admission.Delete {
				return nil // There is no object to change.
			}
			return mutating.NewDispatcher(c.authorizer, c.matcher(), typeConverters{c}).Dispatch(ctx, a, o, hooks)
		},
	}
	return p.plugin()
}

func (c *cluster) matcher() *matching.Matcher {
	return matching.NewMatcher(corelisters.NewNamespaceLister(newIndexer()), namespaceReader{live: c.client})
}

// policies runs admission policies. P is the policy type, B the binding type, and E the compiled evaluator.
type policies[P, B catalog.Object, E any] struct {
	*cluster
	policy   func(P) generic.PolicyAccessor
	binding  func(B) generic.BindingAccessor
	compile  func(P) E
	dispatch func(context.Context, admission.Attributes, admission.ObjectInterfaces, []generic.PolicyHook[P, B, E]) error

	// compiled caches evaluators across setups, so that a change to one policy does not recompile the others.
	compiled map[revision]func() E
}

type revision struct {
	uid        types.UID
	generation int64
}

// boundPolicy is a policy that has a binding.
type boundPolicy[P, B catalog.Object, E any] struct {
	policy    P
	bindings  []B
	reach     reach
	evaluator func() E
}

func (p *policies[P, B, E]) plugin() plugin {
	return p.newPlugin(p.setUp, catalog.For[B](), catalog.For[P]())
}

func (p *policies[P, B, E]) setUp() (s setup, err error) {
	all, policiesErr := client.List[P](context.Background(), p.client, "")
	bindings, bindingsErr := client.List[B](context.Background(), p.client, "")
	byPolicy := map[string][]B{}
	for _, binding := range bindings {
		name := p.binding(binding).GetPolicyName().Name
		byPolicy[name] = append(byPolicy[name], binding)
	}
	var inForce []boundPolicy[P, B, E]
	compiled := map[revision]func() E{}
	for _, policy := range all {
		constraints := p.policy(policy).GetMatchConstraints()
		key := revision{policy.GetUID(), policy.GetGeneration()}
		bound := boundPolicy[P, B, E]{policy: policy, bindings: byPolicy[policy.GetName()], evaluator: p.compiled[key]}
		if len(bound.bindings) == 0 || constraints == nil {
			continue
		}
		if bound.evaluator == nil {
			bound.evaluator = sync.OnceValue(func() E { return p.compile(policy) })
		}
		for _, rule := range constraints.ResourceRules {
			bound.reach = append(bound.reach, rule.RuleWithOperations)
		}
		compiled[key] = bound.evaluator
		inForce = append(inForce, bound)
		s.reach = append(s.reach, bound.reach...)
	}
	p.compiled = compiled
	s.dispatch = func(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
		if slices.Contains(exempt, a.GetResource().GroupResource()) {
			return nil
		}
		var hooks []generic.PolicyHook[P, B, E]
		for _, bound := range inForce {
			if bound.reach.coversRequest(a) {
				hooks = append(hooks, p.hook(ctx, bound))
			}
		}
		return p.dispatch(ctx, a, o, hooks)
	}
	return s, errors.Join(policiesErr, bindingsErr)
}

// hook resolves paramKind on each request, since its CRD may be created or deleted at any time.
func (p *policies[P, B, E]) hook(ctx context.Context, bound boundPolicy[P, B, E]) generic.PolicyHook[P, B, E] {
	hook := generic.PolicyHook[P, B, E]{Policy: bound.policy, Bindings: bound.bindings, Evaluator: bound.evaluator()}
	named := p.policy(bound.policy).GetParamKind()
	if named == nil {
		return hook
	}
	gvk := schema.FromAPIVersionAndKind(named.APIVersion, named.Kind)
	kind := p.client.Kinds().ByKind(gvk)
	if kind == nil || !kind.Allows("watch") {
		hook.ConfigurationError = fmt.Errorf("failed to find resource referenced by paramKind: '%v'", gvk)
		return hook
	}
	hook.ParamInformer, hook.ParamScope = parameters{ctx: ctx, live: p.client, kind: kind}, meta.RESTScopeRoot
	if kind.Namespaced {
		hook.ParamScope = meta.RESTScopeNamespace
	}
	return hook
}

// exempt lists the resources that policies never apply to, so that a bad policy cannot lock everyone out.
var exempt = []schema.GroupResource{
	{Group: v1.GroupName, Resource: "validatingadmissionpolicies"},
	{Group: v1.GroupName, Resource: "validatingadmissionpolicybindings"},
	{Group: v1.GroupName, Resource: "mutatingadmissionpolicies"},
	{Group: v1.GroupName, Resource: "mutatingadmissionpolicybindings"},
	{Group: "authentication.k8s.io", Resource: "selfsubjectreviews"},
	{Group: "authentication.k8s.io", Resource: "tokenreviews"},
	{Group: "authorization.k8s.io", Resource: "localsubjectaccessreviews"},
	{Group: "authorization.k8s.io", Resource: "selfsubjectaccessreviews"},
	{Group: "authorization.k8s.io", Resource: "selfsubjectrulesreviews"},
	{Group: "authorization.k8s.io", Resource: "subjectaccessreviews"},
}

// audited writes a policy's audit annotations to the ordinary log, since Kinship keeps no audit log.
type audited struct {
	admission.Attributes
	log *slog.Logger
}

func (a audited) AddAnnotation(key, value string) error {
	a.log.Info("audit", "operation", a.GetOperation(), "resource", a.GetResource().GroupResource().String(),
		"namespace", a.GetNamespace(), "name", a.GetName(), "key", key, "value", value)
	return nil
}
