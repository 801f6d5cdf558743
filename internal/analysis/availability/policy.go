package availability

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// The kinds of validating policies and their bindings.
var (
	PolicyKind  = snapshot.For[*admissionv1.ValidatingAdmissionPolicy]()
	BindingKind = snapshot.For[*admissionv1.ValidatingAdmissionPolicyBinding]()
)

// Binding is a ValidatingAdmissionPolicyBinding whose policy was seen.
type Binding struct {
	Config, Policy *snapshot.Object
	// Denies means that its validationActions include Deny. Even without that, a binding that is misconfigured refuses.
	Denies bool
	// Conditional means that the policy has matchConditions.
	Conditional bool

	policy   *policy
	scope    *scope
	paramRef *admissionv1.ParamRef
}

// policy is what the bindings of a ValidatingAdmissionPolicy share.
type policy struct {
	*program
	scope *scope
	// paramKind is empty if the policy takes no params.
	paramKind schema.GroupVersionKind
}

func readBindings(snap *snapshot.Snapshot) []*Binding {
	policies := map[string]*policy{}
	for _, obj := range snap.OfKind(PolicyKind) {
		if body, ok := snapshot.As[*admissionv1.ValidatingAdmissionPolicy](obj); ok {
			p := &policy{program: newProgram(&body.Spec), scope: newScope(body.Spec.MatchConstraints)}
			if kind := body.Spec.ParamKind; kind != nil {
				p.paramKind = schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind)
			}
			policies[obj.Name] = p
		}
	}
	var bindings []*Binding
	for _, obj := range snap.OfKind(BindingKind) {
		body, ok := snapshot.As[*admissionv1.ValidatingAdmissionPolicyBinding](obj)
		if !ok || policies[body.Spec.PolicyName] == nil {
			continue
		}
		b := &Binding{
			Config: obj, Policy: snap.Find(PolicyKind, "", body.Spec.PolicyName), policy: policies[body.Spec.PolicyName],
			Denies: slices.Contains(body.Spec.ValidationActions, admissionv1.Deny), paramRef: body.Spec.ParamRef,
		}
		b.Conditional = len(b.policy.spec.MatchConditions) > 0
		if b.policy.lacksParamKind(snap) {
			body.Spec.MatchResources = nil // The policy fails before the API server looks at its bindings.
		}
		if b.scope = newScope(body.Spec.MatchResources); len(b.scope.rules) == 0 {
			b.scope.rules, b.scope.exact = b.policy.scope.rules, b.policy.scope.exact
		}
		bindings = append(bindings, b)
	}
	return bindings
}

// lacksParamKind reports whether the cluster is known not to serve the policy's paramKind.
func (p *policy) lacksParamKind(snap *snapshot.Snapshot) bool {
	return !p.paramKind.Empty() && snap.Kind(p.paramKind.GroupKind()) == nil && snap.Sees(p.paramKind.GroupKind(), "")
}

// Denials yields the bindings that deny a request at a moment, or may.
func (a *Admission) Denials(request Request, now Moment) iter.Seq[Refusal] {
	return func(yield func(Refusal) bool) {
		if len(a.Bindings) == 0 || isExemptFromPolicies(request) {
			return
		}
		for b := range a.bindings.candidates(a.snap, request.Object) {
			if now(b.Config) == nil || now(b.Policy) == nil {
				continue
			}
			byPolicy, matches := b.policy.scope.match(a.snap, request)
			byBinding, bound := b.scope.match(a.snap, request)
			if !matches || !bound {
				continue
			}
			v := a.judge(b, input{request: request, version: byPolicy.version}, now)
			unknown := cmp.Or(v.unknown, byPolicy.unknown, byBinding.unknown)
			if (v.denial != "" || v.unknown != "") && !yield(Refusal{Guard{Binding: b}, v.denial, unknown, v.misconfigured}) {
				return
			}
		}
	}
}

// isExemptFromPolicies is true of policies and bindings. Unlike webhooks, policies do apply to webhook configurations.
func isExemptFromPolicies(request Request) bool {
	kind := request.Object.Kind
	return configuresAdmission(request) && kind != "ValidatingWebhookConfiguration" && kind != "MutatingWebhookConfiguration"
}

// judge evaluates a binding's policy once for each of its params. One denial is enough.
func (a *Admission) judge(b *Binding, in input, now Moment) verdict {
	params, result := a.paramsOf(b, in.request, now)
	result.misconfigured = result.denial != ""
	if result.misconfigured && !b.policy.failsClosed {
		return verdict{}
	}
	for _, in.param = range params {
		v := a.evaluate(b.policy.program, in, now)
		switch {
		case !b.Denies && !v.overrides:
		case v.unknown != "":
			result = v
		case v.denial != "":
			return v
		}
	}
	return result
}

type paramsKey struct {
	binding   *Binding
	namespace string
}

// paramsOf returns a binding's params for a request; a policy that has none is evaluated once, with nil.
// The verdict is a denial if the binding is misconfigured, and unknown if there may be more params.
func (a *Admission) paramsOf(b *Binding, request Request, now Moment) ([]*snapshot.Object, verdict) {
	gk, ref := b.policy.paramKind.GroupKind(), b.paramRef
	kind := a.snap.Kind(gk)
	switch {
	case gk.Empty():
		return []*snapshot.Object{nil}, verdict{}
	case b.policy.lacksParamKind(a.snap):
		return nil, verdict{denial: fmt.Sprintf("its paramKind %s is not served", gk)}
	case kind == nil:
		return nil, verdict{unknown: "its params, of kind " + gk.String()}
	case ref == nil:
		return []*snapshot.Object{nil}, verdict{}
	case !kind.Namespaced && ref.Namespace != "":
		return nil, verdict{denial: "its paramRef names a namespace, but " + gk.String() + " is cluster-scoped"}
	}
	key := paramsKey{binding: b}
	if kind.Namespaced {
		if key.namespace = cmp.Or(ref.Namespace, request.namespace()); key.namespace == "" {
			return nil, verdict{denial: "its paramRef names no namespace, and the object is cluster-scoped"}
		}
	}
	seen, cached := a.params[key]
	if !cached {
		seen = findParams(a.snap, gk, key.namespace, ref)
		a.params[key] = seen
	}
	params := slices.DeleteFunc(slices.Clone(seen), func(obj *snapshot.Object) bool { return now(obj) == nil })
	required := ptr.Deref(ref.ParameterNotFoundAction, "") == admissionv1.DenyAction
	switch {
	case (ref.Name == "" || len(seen) == 0) && !a.snap.Sees(gk, key.namespace) && (b.Denies || required):
		return params, verdict{unknown: "its params, of kind " + gk.String()}
	case len(params) == 0 && required:
		return nil, verdict{denial: "its params do not exist, and its parameterNotFoundAction is Deny"}
	}
	return params, verdict{}
}

func findParams(snap *snapshot.Snapshot, kind schema.GroupKind, namespace string, ref *admissionv1.ParamRef) (found []*snapshot.Object) {
	if ref.Name != "" {
		if obj := snap.Find(kind, namespace, ref.Name); obj != nil {
			found = append(found, obj)
		}
		return found
	}
	selector, err := metav1.LabelSelectorAsSelector(ref.Selector)
	for _, obj := range snap.In(kind, namespace) {
		if err == nil && selector.Matches(labels.Set(obj.Labels)) {
			found = append(found, obj)
		}
	}
	return found
}

// PolicyParts yields the bindings, their policies, and the params that requests have been judged by so far.
func (a *Admission) PolicyParts() iter.Seq[*snapshot.Object] {
	return func(yield func(*snapshot.Object) bool) {
		for _, b := range a.Bindings {
			if !yield(b.Config) || !yield(b.Policy) {
				return
			}
		}
		for _, params := range a.params {
			for _, obj := range params {
				if !yield(obj) {
					return
				}
			}
		}
	}
}

// BodiesRead returns the kinds whose bodies the snapshot's policies and matchConditions may read during a deletion.
// Secrets are left out, since their values are never held.
func BodiesRead(snap *snapshot.Snapshot) map[schema.GroupKind]bool {
	kinds := map[schema.GroupKind]bool{}
	examine := func(p *program, s *scope) (applies bool) {
		for _, kind := range snap.Kinds() {
			sample := &snapshot.Object{Type: kind}
			if kind.Namespaced {
				sample.Namespace = metav1.NamespaceDefault
			}
			if !s.mayCover(Deletion(sample)) && !s.mayCover(Update(sample, "")) {
				continue
			}
			if applies = true; p.usage().readsBody {
				kinds[kind.GroupKind()] = true
			}
		}
		return applies
	}
	for _, hook := range readWebhooks(snap) {
		if hook.Conditional {
			examine(hook.conditions, hook.scope)
		}
	}
	applies := map[*policy]bool{}
	for _, b := range readBindings(snap) {
		if _, examined := applies[b.policy]; !examined {
			applies[b.policy] = examine(b.policy.program, b.policy.scope)
		}
		if applies[b.policy] && b.paramRef != nil && !b.policy.paramKind.Empty() {
			kinds[b.policy.paramKind.GroupKind()] = true
		}
	}
	delete(kinds, snapshot.Secret)
	return kinds
}

// mayCover is like covers, for an object of any name.
func (s *scope) mayCover(request Request) bool {
	unnamed := slices.Clone(s.rules)
	for i := range unnamed {
		unnamed[i].ResourceNames = nil
	}
	_, covered := s.covers(unnamed, request)
	return covered
}
