package rbac

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/component-helpers/auth/rbac/validation"

	"kinship.dev/kinship/internal/kube/catalog"
)

// RefuseEscalation returns an error if the request in ctx writes a role or a binding that grants more
// than its user holds, unless the user may escalate or bind that role. old is nil for a new object.
func (p *Policy) RefuseEscalation(ctx context.Context, obj, old catalog.Object) error {
	who, _ := request.UserFrom(ctx)
	if slices.Contains(who.GetGroups(), user.SystemPrivilegedGroup) || old != nil && changesOnlyOwnership(obj, old) {
		return nil
	}
	w := write{policy: p, who: who, namespace: request.NamespaceValue(ctx), obj: obj}
	switch obj := obj.(type) {
	case *rbacv1.Role:
		return w.checkRole(ctx, obj.Rules, false)
	case *rbacv1.ClusterRole:
		before, _ := old.(*rbacv1.ClusterRole)
		return w.checkRole(ctx, obj.Rules, aggregates(obj) || aggregates(before))
	case *rbacv1.RoleBinding:
		return w.checkBinding(ctx, obj.RoleRef)
	case *rbacv1.ClusterRoleBinding:
		return w.checkBinding(ctx, obj.RoleRef)
	}
	return nil
}

// changesOnlyOwnership exempts the garbage collector's updates, since it holds few of the permissions that a role grants.
func changesOnlyOwnership(obj, old catalog.Object) bool {
	rest := obj.DeepCopyObject().(catalog.Object)
	rest.GetObjectKind().SetGroupVersionKind(old.GetObjectKind().GroupVersionKind())
	rest.SetOwnerReferences(old.GetOwnerReferences())
	rest.SetFinalizers(old.GetFinalizers())
	rest.SetManagedFields(old.GetManagedFields())
	rest.SetSelfLink(old.GetSelfLink())
	return equality.Semantic.DeepEqual(rest, old)
}

func aggregates(role *rbacv1.ClusterRole) bool {
	return role != nil && role.AggregationRule != nil && len(role.AggregationRule.ClusterRoleSelectors) > 0
}

// write is one user's write of a role or a binding.
type write struct {
	policy    *Policy
	who       user.Info
	namespace string
	obj       catalog.Object
}

func (w write) may(ctx context.Context, verb string, resource schema.GroupResource, name string) bool {
	decision, _, _ := w.policy.Authorize(ctx, authorizer.AttributesRecord{
		User: w.who, Verb: verb, Namespace: w.namespace, APIGroup: resource.Group, Resource: resource.Resource, Name: name, ResourceRequest: true,
	})
	return decision == authorizer.DecisionAllow
}

func (w write) forbid(cause error) error {
	if cause == nil {
		return nil
	}
	return apierrors.NewForbidden(catalog.Of(w.obj).GroupResource(), w.obj.GetName(), cause)
}

func (w write) checkRole(ctx context.Context, rules []rbacv1.PolicyRule, aggregated bool) error {
	// The name comes from the URL, so an escalate permission with resourceNames does not cover a create.
	info, _ := request.RequestInfoFrom(ctx)
	if w.may(ctx, "escalate", catalog.Of(w.obj).GroupResource(), info.Name) {
		return nil
	}
	if err := w.mustHold(rules); err != nil {
		return w.forbid(err)
	}
	all := []string{"*"}
	if aggregated && w.mustHold([]rbacv1.PolicyRule{{Verbs: all, APIGroups: all, Resources: all}, {Verbs: all, NonResourceURLs: all}}) != nil {
		return w.forbid(errors.New("must have cluster-admin privileges to use the aggregationRule"))
	}
	return nil
}

func (w write) checkBinding(ctx context.Context, role rbacv1.RoleRef) error {
	if role.Kind != roleKind && role.Kind != clusterRoleKind {
		return fmt.Errorf("unsupported role reference kind: %q", role.Kind)
	}
	if w.may(ctx, "bind", schema.GroupResource{Group: role.APIGroup, Resource: resourceOf(role).Resource}, role.Name) {
		return nil
	}
	done := w.policy.read()
	rules, found := w.policy.rulesOfRole(role, w.namespace)
	done()
	switch {
	case found:
		return w.forbid(w.mustHold(rules))
	case role.Kind == roleKind && w.namespace == "":
		return apierrors.NewBadRequest("Namespace parameter required.")
	case role.Name == "":
		return apierrors.NewBadRequest("Name parameter required.")
	}
	// Kubernetes gives the role's name with the binding's resource.
	return apierrors.NewNotFound(catalog.Of(w.obj).GroupResource(), role.Name)
}

func resourceOf(role rbacv1.RoleRef) schema.GroupResource {
	return rbacv1.Resource(strings.ToLower(role.Kind) + "s")
}

// mustHold returns an error that lists the rules that the user lacks, if there are any.
func (w write) mustHold(rules []rbacv1.PolicyRule) error {
	held, missing := w.policy.held(w.who, w.namespace)
	covered, lacking := validation.Covers(held, rules)
	if covered {
		return nil
	}
	message := fmt.Sprintf("user %q (groups=%q) is attempting to grant RBAC permissions not currently held:\n%s",
		w.who.GetName(), w.who.GetGroups(), strings.Join(describeLacking(lacking), "\n"))
	if len(missing) > 0 {
		causes := make([]error, len(missing))
		for i, role := range missing {
			causes[i] = apierrors.NewNotFound(resourceOf(role), role.Name)
		}
		message += fmt.Sprintf("; resolution errors: %v", causes)
	}
	return errors.New(message)
}

// describeLacking formats rules that have one value in each list. Rules for the same resource share a line.
func describeLacking(rules []rbacv1.PolicyRule) []string {
	var lines []string
	verbs := map[string][]string{}
	for _, rule := range rules {
		if len(rule.NonResourceURLs) > 0 {
			lines = append(lines, fmt.Sprintf("{NonResourceURLs:%q, Verbs:%q}", rule.NonResourceURLs, rule.Verbs))
			continue
		}
		target := fmt.Sprintf("APIGroups:%q, Resources:%q", rule.APIGroups, rule.Resources)
		if len(rule.ResourceNames) > 0 {
			target += fmt.Sprintf(", ResourceNames:%q", rule.ResourceNames)
		}
		verbs[target] = append(verbs[target], rule.Verbs...)
	}
	for target, lacking := range verbs {
		lines = append(lines, fmt.Sprintf("{%s, Verbs:%q}", target, lacking))
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}
