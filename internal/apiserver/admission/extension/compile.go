package extension

import (
	v1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	"k8s.io/apiserver/pkg/cel/environment"
)

// compiler compiles the CEL expressions of one policy, with that policy's variables in scope.
type compiler struct {
	*cel.CompositedCompiler
	declared cel.OptionalVariableDeclarations
}

func newCompiler(params *v1.ParamKind, variables []v1.Variable) (c compiler, err error) {
	c.declared = cel.OptionalVariableDeclarations{HasParams: params != nil, HasAuthorizer: true}
	c.CompositedCompiler, err = cel.NewCompositedCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
	if err != nil {
		return c, err
	}
	for _, v := range variables {
		c.CompileAndStoreVariable(&validating.Variable{Name: v.Name, Expression: v.Expression}, c.declared, environment.StoredExpressions)
	}
	return c, nil
}

func compileEach[T any](c compiler, items []T, expression func(T) cel.ExpressionAccessor) cel.ConditionEvaluator {
	expressions := make([]cel.ExpressionAccessor, len(items))
	for i, item := range items {
		expressions[i] = expression(item)
	}
	return c.CompileCondition(expressions, c.declared, environment.StoredExpressions)
}

func (c compiler) matcher(policy string, conditions []v1.MatchCondition, onFailure *v1.FailurePolicyType) matchconditions.Matcher {
	if len(conditions) == 0 {
		return nil
	}
	compiled := compileEach(c, conditions, func(m v1.MatchCondition) cel.ExpressionAccessor { return new(matchconditions.MatchCondition(m)) })
	return matchconditions.NewMatcher(compiled, onFailure, "policy", "validate", policy)
}

func compileValidating(policy *validating.Policy) validating.Validator {
	spec := &policy.Spec
	c, err := newCompiler(spec.ParamKind, spec.Variables)
	if err != nil {
		return validating.NewValidator(nil, nil, nil, nil, spec.FailurePolicy, err)
	}
	matcher := c.matcher(policy.Name, spec.MatchConditions, spec.FailurePolicy)
	checks := compileEach(c, spec.Validations, func(v v1.Validation) cel.ExpressionAccessor {
		return &validating.ValidationCondition{Expression: v.Expression, Message: v.Message, Reason: v.Reason}
	})
	annotations := compileEach(c, spec.AuditAnnotations, func(a v1.AuditAnnotation) cel.ExpressionAccessor {
		return &validating.AuditAnnotationCondition{Key: a.Key, ValueExpression: a.ValueExpression}
	})
	c.declared.HasAuthorizer = false
	messages := compileEach(c, spec.Validations, func(v v1.Validation) cel.ExpressionAccessor {
		if v.MessageExpression == "" {
			return nil
		}
		return &validating.MessageExpressionCondition{MessageExpression: v.MessageExpression}
	})
	return validating.NewValidator(checks, matcher, annotations, messages, spec.FailurePolicy, nil)
}

func compileMutating(policy *mutating.Policy) mutating.PolicyEvaluator {
	spec := &policy.Spec
	c, err := newCompiler(spec.ParamKind, spec.Variables)
	if err != nil {
		return mutating.PolicyEvaluator{Error: err}
	}
	evaluator := mutating.PolicyEvaluator{CompositedCompiler: c.CompositedCompiler}
	evaluator.Matcher = c.matcher(policy.Name, spec.MatchConditions, spec.FailurePolicy)
	c.declared.HasPatchTypes = true
	compile := func(e cel.ExpressionAccessor) cel.MutatingEvaluator {
		return c.CompileMutatingEvaluator(e, c.declared, environment.StoredExpressions)
	}
	for _, m := range spec.Mutations {
		var patcher patch.Patcher
		if m.JSONPatch != nil {
			patcher = patch.NewJSONPatcher(compile(&patch.JSONPatchCondition{Expression: m.JSONPatch.Expression}))
		} else if m.ApplyConfiguration != nil {
			patcher = patch.NewApplyConfigurationPatcher(compile(&patch.ApplyConfigurationCondition{Expression: m.ApplyConfiguration.Expression}))
		}
		evaluator.Mutators = append(evaluator.Mutators, patcher)
	}
	return evaluator
}
