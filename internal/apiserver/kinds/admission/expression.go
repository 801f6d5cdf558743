package admission

import (
	"strings"

	"github.com/google/cel-go/cel"
	"k8s.io/apimachinery/pkg/util/validation/field"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/cel/environment"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

// compiler checks the CEL expressions of one object, which may use its earlier variables.
type compiler struct {
	cel      *plugincel.CompositedCompiler
	declared plugincel.OptionalVariableDeclarations
}

func newCompiler(at check.At, hasParams bool) compiler {
	composited, err := plugincel.NewCompositedCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
	if err != nil {
		at.Add(field.InternalError(at.Path(), err))
	}
	return compiler{composited, plugincel.OptionalVariableDeclarations{HasParams: hasParams, HasAuthorizer: true}}
}

func (c compiler) condition(at check.At, text string) {
	c.compile(at, expression{text: text, types: []*cel.Type{cel.BoolType}})
}

func (c compiler) message(at check.At, text string) {
	c.declared.HasAuthorizer = false
	c.compile(at, expression{text: text, types: []*cel.Type{cel.StringType}})
}

func (c compiler) annotation(at check.At, text string) {
	c.compile(at, expression{text: text, types: []*cel.Type{cel.StringType, cel.NullType}})
}

func (c compiler) mutation(at check.At, e plugincel.ExpressionAccessor) {
	c.declared.HasPatchTypes = true
	c.compile(at, expression{text: e.GetExpression(), types: e.ReturnTypes()})
}

func (c compiler) variable(at check.At, name, text string) {
	c.compile(at, expression{name, text, []*cel.Type{cel.AnyType, cel.DynType}})
}

func (c compiler) compile(at check.At, e expression) {
	if !at.Present(strings.TrimSpace(e.text)) || c.cel == nil {
		return
	}
	var result plugincel.CompilationResult
	if e.name != "" {
		result = c.cel.CompileAndStoreVariable(e, c.declared, environment.NewExpressions)
	} else {
		result = c.cel.CompileCELExpression(e, c.declared, environment.NewExpressions)
	}
	if result.Error != nil {
		at.Invalid(e.text, result.Error.Detail)
	}
}

// expression has a name if it defines a variable.
type expression struct {
	name, text string
	types      []*cel.Type
}

func (e expression) GetName() string          { return e.name }
func (e expression) GetExpression() string    { return e.text }
func (e expression) ReturnTypes() []*cel.Type { return e.types }
