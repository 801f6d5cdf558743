package availability

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/utils/ptr"
)

// program is the CEL of a policy, or a webhook's matchConditions. The API server's compiler compiles it. Its validator cannot
// run it, since that has no way to say that a value is unknown.
type program struct {
	spec        *admissionv1.ValidatingAdmissionPolicySpec
	failsClosed bool
	compiled    func() (*compiled, error)
	usage       func() usage
}

type compiled struct {
	compiler *cel.CompositedCompiler
	// messages has one entry for each of validations.
	conditions, validations, messages, annotations []cel.CompilationResult
}

func newProgram(spec *admissionv1.ValidatingAdmissionPolicySpec) *program {
	return &program{
		spec: spec, failsClosed: ptr.Deref(spec.FailurePolicy, "") != admissionv1.Ignore,
		compiled: sync.OnceValues(func() (*compiled, error) { return compile(spec) }),
		usage:    sync.OnceValue(func() usage { return usageOf(spec) }),
	}
}

func compile(spec *admissionv1.ValidatingAdmissionPolicySpec) (*compiled, error) {
	compiler, err := cel.NewCompositedCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
	if err != nil {
		return nil, err
	}
	c, declared := &compiled{compiler: compiler}, cel.OptionalVariableDeclarations{HasParams: spec.ParamKind != nil, HasAuthorizer: true}
	add := func(to *[]cel.CompilationResult, expression cel.ExpressionAccessor) {
		*to = append(*to, compiler.CompileCELExpression(expression, declared, environment.StoredExpressions))
	}
	for _, v := range spec.Variables {
		compiler.CompileAndStoreVariable(&validating.Variable{Name: v.Name, Expression: v.Expression}, declared, environment.StoredExpressions)
	}
	for _, condition := range spec.MatchConditions {
		add(&c.conditions, new(matchconditions.MatchCondition(condition)))
	}
	for _, v := range spec.Validations {
		add(&c.validations, &validating.ValidationCondition{Expression: v.Expression})
		add(&c.messages, &validating.MessageExpressionCondition{MessageExpression: cmp.Or(v.MessageExpression, `""`)})
	}
	for _, annotation := range spec.AuditAnnotations {
		add(&c.annotations, &validating.AuditAnnotationCondition{ValueExpression: annotation.ValueExpression})
	}
	return c, nil
}

// verdict is what a program makes of a request.
type verdict struct {
	// skipped means that the matchConditions leave the request out.
	skipped bool
	// denial is the message of a validation that fails, or an error under the failure policy Fail.
	denial string
	// overrides means that the denial holds whatever the binding's validationActions are.
	overrides bool
	// misconfigured means that the denial is for want of params.
	misconfigured bool
	// unknown, if not empty, names what the verdict depends on and was not seen.
	unknown string
}

// result is the outcome of one expression. One of its fields is set.
type result struct {
	value            ref.Val
	failure, unknown string
}

// evaluator runs a program's expressions on one set of variables.
type evaluator struct {
	activation interpreter.Activation
	reading    *reading
}

func (c *compiled) evaluator(r *reading, variables map[string]any) evaluator {
	activation, _ := interpreter.NewActivation(variables) // Only a value that is not a map fails.
	variables[cel.VariableVarName] = c.compiler.CreateContext(context.Background()).Variables(activation)
	return evaluator{activation, r}
}

func (e evaluator) run(expression cel.CompilationResult) result {
	if expression.Error != nil {
		return result{unknown: "an expression that does not compile here"} // A newer cluster may know more functions.
	}
	value, _, err := expression.Program.ContextEval(context.Background(), e.activation)
	switch {
	case e.reading.spoiled != "":
		return result{unknown: e.reading.spoiled}
	case types.IsUnknown(value):
		return result{unknown: e.reading.missed}
	case err != nil && strings.Contains(err.Error(), "fails to compile"):
		return result{unknown: "a variable that does not compile here"}
	case err != nil:
		return result{failure: fmt.Sprintf("expression '%s' resulted in error: %v", expression.ExpressionAccessor.GetExpression(), err)}
	}
	return result{value: value}
}

// run decides as the API server does: a false matchCondition comes before any error, and an error before the validations.
func (p *program) run(r *reading, variables func(withNamespace bool) map[string]any) verdict {
	c, err := p.compiled()
	if err != nil {
		return verdict{unknown: "expressions that do not compile here"}
	}
	var failure, unknown string
	e := c.evaluator(r, variables(false))
	for _, condition := range c.conditions {
		res := e.run(condition)
		if res.value == types.False {
			return verdict{skipped: true}
		}
		failure, unknown = cmp.Or(failure, res.failure), cmp.Or(unknown, res.unknown)
	}
	switch {
	case failure != "" && p.failsClosed:
		return verdict{denial: failure, unknown: unknown}
	case failure != "":
		return verdict{skipped: true}
	case p.spec.MatchConstraints == nil: // A webhook's conditions are all there is.
		return verdict{unknown: unknown}
	}
	v := p.validate(c, c.evaluator(r, variables(true)))
	if v.denial != "" {
		v.unknown = unknown
	}
	return v
}

func (p *program) validate(c *compiled, e evaluator) (v verdict) {
	for _, annotation := range c.annotations {
		if res := e.run(annotation); res.failure != "" && p.failsClosed {
			return verdict{denial: res.failure, overrides: true}
		}
	}
	for i, validation := range c.validations {
		switch res := e.run(validation); {
		case res.unknown != "":
			v.unknown = cmp.Or(v.unknown, res.unknown)
		case res.failure != "" && p.failsClosed:
			return verdict{denial: res.failure}
		case res.failure == "" && res.value != types.True:
			spec := p.spec.Validations[i]
			message, _ := e.run(c.messages[i]).value.(types.String)
			fallback := "failed expression: " + strings.TrimSpace(spec.Expression)
			return verdict{denial: cmp.Or(strings.TrimSpace(string(message)), strings.TrimSpace(spec.Message), fallback)}
		}
	}
	return v
}
