package admission

import (
	"cmp"
	"slices"
	"strings"

	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch"
	"k8s.io/client-go/util/jsonpath"

	"kinship.dev/kinship/internal/apiserver/kinds/cell"
	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/catalog"
)

type (
	validating        = *v1.ValidatingAdmissionPolicy
	validatingBinding = *v1.ValidatingAdmissionPolicyBinding
	mutating          = *v1.MutatingAdmissionPolicy
	mutatingBinding   = *v1.MutatingAdmissionPolicyBinding
)

func policyRules() []*rules.Bound {
	return []*rules.Bound{
		bind(rules.For[validating]{
			Default:  func(p validating) { defaultPolicy(&p.Spec.FailurePolicy, p.Spec.MatchConstraints) },
			Validate: check.Object(validateValidating),
			Parts: map[string]rules.Part[validating]{"status": {
				Prepare: rules.KeepMetadata[validating], Ignores: []string{"metadata"}, Validate: check.Change(validatePolicyStatus),
			}},
			Columns: policyColumns("Validations", func(p validating) (int, *v1.ParamKind) { return len(p.Spec.Validations), p.Spec.ParamKind }),
		}),
		bind(rules.For[mutating]{
			Default:  func(p mutating) { defaultPolicy(&p.Spec.FailurePolicy, p.Spec.MatchConstraints) },
			Validate: check.Object(validateMutating),
			Columns:  policyColumns("Mutations", func(p mutating) (int, *v1.ParamKind) { return len(p.Spec.Mutations), p.Spec.ParamKind }),
		}),
		bind(rules.For[validatingBinding]{
			Default: func(b validatingBinding) { defaultMatchResources(b.Spec.MatchResources) },
			Validate: check.Object(func(at check.At, b validatingBinding) {
				validateBinding(at.Child("spec"), b.Spec.PolicyName, b.Spec.ParamRef, b.Spec.MatchResources)
				validateActions(at.Child("spec", "validationActions"), b.Spec.ValidationActions)
			}),
			Columns: bindingColumns(func(b validatingBinding) (string, *v1.ParamRef) { return b.Spec.PolicyName, b.Spec.ParamRef }),
		}),
		bind(rules.For[mutatingBinding]{
			Default: func(b mutatingBinding) { defaultMatchResources(b.Spec.MatchResources) },
			Validate: check.Object(func(at check.At, b mutatingBinding) {
				validateBinding(at.Child("spec"), b.Spec.PolicyName, b.Spec.ParamRef, b.Spec.MatchResources)
				validateMutable(at.Child("spec", "matchResources"), b.Spec.MatchResources)
			}),
			Columns: bindingColumns(func(b mutatingBinding) (string, *v1.ParamRef) { return b.Spec.PolicyName, b.Spec.ParamRef }),
		}),
	}
}

// bind adds what policies and bindings have in common.
func bind[T catalog.Object](r rules.For[T]) *rules.Bound {
	r.BareFinalizers, r.RequireVersion = true, true
	r.Changed = rules.SpecChanged[T]
	return r.Bind()
}

func defaultPolicy(failure **v1.FailurePolicyType, match *v1.MatchResources) {
	*failure = cmp.Or(*failure, new(v1.Fail))
	defaultMatchResources(match)
}

func validatePolicy(
	at check.At, failure *v1.FailurePolicyType, params *v1.ParamKind, match *v1.MatchResources, conditions []v1.MatchCondition,
) {
	check.OneOfIfSet(at.Child("failurePolicy"), failure, v1.Fail, v1.Ignore)
	if params != nil {
		validateParamKind(at.Child("paramKind"), params)
	}
	if match == nil {
		at.Child("matchConstraints").Required("")
	} else if len(match.ResourceRules) == 0 {
		at.Child("matchConstraints", "resourceRules").Required("")
	}
	validateMatchResources(at.Child("matchConstraints"), match)
	validateConditions(at.Child("matchConditions"), conditions, params != nil)
}

func validateParamKind(at check.At, params *v1.ParamKind) {
	if at := at.Child("kind"); at.Present(params.Kind) {
		if problems := validation.IsDNS1035Label(strings.ToLower(params.Kind)); len(problems) > 0 {
			at.Invalid(params.Kind, "may have mixed case, but should otherwise match: "+strings.Join(problems, ","))
		}
	}
	at = at.Child("apiVersion")
	if !at.Present(params.APIVersion) {
		return
	}
	parsed, err := schema.ParseGroupVersion(params.APIVersion)
	if err != nil {
		at.Invalid(params.APIVersion, err.Error())
		return
	}
	if parsed.Group != "" {
		at.DNSSubdomain(parsed.Group)
	}
	at.Format(parsed.Version, validation.IsDNS1035Label)
}

func validateVariables(list check.At, compiler compiler, variables []v1.Variable) {
	for i, variable := range variables {
		if at := list.Index(i).Child("name"); at.Present(variable.Name) && len(content.IsCIdentifier(variable.Name)) > 0 {
			at.Invalid(variable.Name, "must be a valid CEL identifier")
		}
		compiler.variable(list.Index(i).Child("expression"), variable.Name, variable.Expression)
	}
}

func validateValidating(at check.At, p validating) {
	at, spec := at.Child("spec"), &p.Spec
	validatePolicy(at, spec.FailurePolicy, spec.ParamKind, spec.MatchConstraints, spec.MatchConditions)
	compiler := newCompiler(at, spec.ParamKind != nil)
	validateVariables(at.Child("variables"), compiler, spec.Variables)
	if len(spec.Validations)+len(spec.AuditAnnotations) == 0 {
		at.Child("validations").Required("validations or auditAnnotations must contain at least one item")
		at.Child("auditAnnotations").Required("validations or auditAnnotations must contain at least one item")
	}
	for i, v := range spec.Validations {
		at := at.Child("validations").Index(i)
		compiler.condition(at.Child("expression"), v.Expression)
		if v.MessageExpression != "" {
			compiler.message(at.Child("messageExpression"), v.MessageExpression)
		}
		if message := strings.TrimSpace(v.Message); message == "" && v.Message != "" {
			at.Child("message").Invalid(v.Message, "must be non-empty if specified")
		} else if strings.ContainsAny(message, "\r\n") {
			at.Child("message").Invalid(v.Message, "must not contain line breaks")
		}
		check.OneOfIfSet(at.Child("reason"), v.Reason,
			metav1.StatusReasonForbidden, metav1.StatusReasonInvalid, metav1.StatusReasonRequestEntityTooLarge)
	}
	var keys check.Seen[string]
	for i, annotation := range spec.AuditAnnotations {
		at := at.Child("auditAnnotations").Index(i)
		at.Child("key").QualifiedName(p.Name + "/" + annotation.Key)
		keys.Unique(at.Child("key"), annotation.Key)
		compiler.annotation(at.Child("valueExpression"), annotation.ValueExpression)
	}
}

func validatePolicyStatus(at check.At, p, _ validating) {
	at = at.Child("status")
	at.Add(metavalidation.ValidateConditions(p.Status.Conditions, at.Child("conditions").Path())...)
	for i, warning := range cmp.Or(p.Status.TypeChecking, &v1.TypeChecking{}).ExpressionWarnings {
		at := at.Child("typeChecking", "expressionWarnings").Index(i)
		at.Child("warning").Present(warning.Warning)
		if ref := strings.TrimSpace(warning.FieldRef); at.Child("fieldRef").Present(ref) {
			if err := jsonpath.New("spec").Parse("{" + ref + "}"); err != nil {
				at.Child("fieldRef").Invalid(ref, "invalid JSONPath: "+err.Error())
			}
		}
	}
}

func validateMutating(at check.At, p mutating) {
	at, spec := at.Child("spec"), &p.Spec
	validatePolicy(at, spec.FailurePolicy, spec.ParamKind, spec.MatchConstraints, spec.MatchConditions)
	check.RequiredOneOf(at.Child("reinvocationPolicy"), spec.ReinvocationPolicy, v1.IfNeededReinvocationPolicy, v1.NeverReinvocationPolicy)
	if len(spec.Mutations) == 0 {
		at.Child("mutations").Required("mutations must contain at least one item")
	}
	validateMutable(at.Child("matchConstraints"), spec.MatchConstraints)
	compiler := newCompiler(at, spec.ParamKind != nil)
	validateVariables(at.Child("variables"), compiler, spec.Variables)
	for i, mutation := range spec.Mutations {
		validateMutation(at.Child("mutations").Index(i), compiler, mutation)
	}
}

// validateMutable refuses the operations that have no object to mutate.
func validateMutable(at check.At, match *v1.MatchResources) {
	for _, rule := range cmp.Or(match, &v1.MatchResources{}).ResourceRules {
		for _, operation := range rule.Operations {
			check.OneOf(at.Child("resourceRules", "operations"), operation, v1.OperationAll, v1.Connect, v1.Create, v1.Update)
		}
	}
}

func validateMutation(at check.At, compiler compiler, m v1.Mutation) {
	check.RequiredOneOf(at.Child("patchType"), m.PatchType, v1.PatchTypeApplyConfiguration, v1.PatchTypeJSONPatch)
	if m.PatchType != v1.PatchTypeApplyConfiguration && m.PatchType != v1.PatchTypeJSONPatch {
		return
	}
	isChosen := func(name string, patchType v1.PatchType, present bool) bool {
		if m.PatchType == patchType && !present {
			at.Child(name).Required("must be specified when patchType is " + string(m.PatchType))
		} else if m.PatchType != patchType && present {
			at.Child(name).Invalid("{"+name+"}", "must not be specified when patchType is "+string(m.PatchType))
		}
		return m.PatchType == patchType && present
	}
	if isChosen("jsonPatch", v1.PatchTypeJSONPatch, m.JSONPatch != nil) {
		compiler.mutation(at.Child("jsonPatch", "expression"), &patch.JSONPatchCondition{Expression: m.JSONPatch.Expression})
	}
	if isChosen("applyConfiguration", v1.PatchTypeApplyConfiguration, m.ApplyConfiguration != nil) {
		mutation := &patch.ApplyConfigurationCondition{Expression: m.ApplyConfiguration.Expression}
		compiler.mutation(at.Child("applyConfiguration", "expression"), mutation)
	}
}

func validateBinding(at check.At, policy string, params *v1.ParamRef, match *v1.MatchResources) {
	if at.Child("policyName").Present(policy) {
		at.Child("policyName").DNSSubdomain(policy)
	}
	validateMatchResources(at.Child("matchResources"), match)
	if params == nil {
		return
	}
	at = at.Child("paramRef")
	at.Child("name").Format(params.Name, content.IsPathSegmentName)
	at.Child("selector").LabelSelector(params.Selector)
	switch {
	case params.Name == "" && params.Selector == nil:
		at.Required("one of name or selector must be specified")
	case params.Name != "" && params.Selector != nil:
		at.Child("name").Forbidden("name and selector are mutually exclusive")
		at.Child("selector").Forbidden("name and selector are mutually exclusive")
	}
	notFoundAction := v1.ParameterNotFoundActionType(cell.Optional(params.ParameterNotFoundAction, ""))
	check.RequiredOneOf(at.Child("parameterNotFoundAction"), notFoundAction, v1.DenyAction, v1.AllowAction)
}

func validateActions(at check.At, actions []v1.ValidationAction) {
	var seen check.Seen[v1.ValidationAction]
	for i, action := range actions {
		check.OneOf(at.Index(i), action, v1.Audit, v1.Deny, v1.Warn)
		seen.Unique(at.Index(i), action)
	}
	if len(actions) == 0 {
		at.Required("at least one validation action is required")
	} else if slices.Contains(actions, v1.Deny) && slices.Contains(actions, v1.Warn) {
		at.Invalid(actions, "must not contain both Deny and Warn "+
			"(repeating the same validation failure information in the API response and headers serves no purpose)")
	}
}

func policyColumns[T catalog.Object](counted string, parts func(T) (int, *v1.ParamKind)) []rules.Column[T] {
	return []rules.Column[T]{
		rules.NameColumn[T](),
		rules.Number(counted, "How many the policy has.", func(p T) int64 { count, _ := parts(p); return int64(count) }),
		rules.Text("ParamKind", "The kind of its parameters.", func(p T) string {
			if _, kind := parts(p); kind != nil {
				return kind.APIVersion + "/" + kind.Kind
			}
			return cell.Unset
		}),
		rules.AgeColumn[T](),
	}
}

func bindingColumns[T catalog.Object](parts func(T) (string, *v1.ParamRef)) []rules.Column[T] {
	return []rules.Column[T]{
		rules.NameColumn[T](),
		rules.Text("PolicyName", "The policy that it binds.", func(b T) string { name, _ := parts(b); return name }),
		rules.Text("ParamRef", "The policy's parameters.", func(b T) string {
			switch _, ref := parts(b); {
			case ref == nil:
				return cell.Unset
			case ref.Name == "":
				return ref.Selector.String()
			default:
				return cmp.Or(ref.Namespace, "*") + "/" + ref.Name
			}
		}),
		rules.AgeColumn[T](),
	}
}
