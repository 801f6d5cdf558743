package availability

import (
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	admissionv1 "k8s.io/api/admissionregistration/v1"
)

// use is how much an expression needs to know of a field.
type use int

const (
	// unnamed fields can be reached only by a computed key, or by iteration.
	unnamed use = iota
	// tested fields only have to be there or not.
	tested
	// compared fields are compared with literals. Redaction keeps a value that equals one, so a placeholder gives the right answer.
	compared
	read
)

// usage is what a program's expressions do with objects.
type usage struct {
	fields map[string]use
	// readsBody means that they may read more of the request's object than its metadata.
	readsBody bool
}

func usageOf(spec *admissionv1.ValidatingAdmissionPolicySpec) usage {
	var sources []string
	for _, c := range spec.MatchConditions {
		sources = append(sources, c.Expression)
	}
	for _, v := range spec.Variables {
		sources = append(sources, v.Expression)
	}
	for _, v := range spec.Validations {
		sources = append(sources, v.Expression)
	}
	u := usage{fields: map[string]use{}}
	env, err := cel.NewEnv(cel.OptionalTypes())
	for _, source := range sources {
		if err != nil {
			break
		}
		if parsed, issues := env.Parse(source); issues.Err() == nil {
			for _, e := range ast.MatchDescendants(ast.NavigateAST(parsed.NativeRep()), ast.AllMatcher()) {
				u.add(e)
			}
		}
	}
	return u
}

func (u *usage) add(e ast.NavigableExpr) {
	parent, _ := e.Parent()
	if name := e.AsIdent(); name == "object" || name == "oldObject" {
		harmless := slices.Contains([]string{"metadata", "kind", "apiVersion"}, fieldOf(parent)) || isComparison(parent, e)
		u.readsBody = u.readsBody || !harmless
	}
	if e.Kind() == ast.CallKind && e.AsCall().FunctionName() == operators.In {
		key, _ := e.AsCall().Args()[0].AsLiteral().(types.String)
		u.fields[string(key)] = max(u.fields[string(key)], tested)
	}
	field, how := fieldOf(e), read
	if isCall(parent, "orValue") {
		e = parent
		parent, _ = e.Parent()
	}
	switch {
	case e.Kind() == ast.SelectKind && e.AsSelect().IsTestOnly(), isCall(parent, "hasValue"):
		how = tested
	case isComparison(parent, e):
		how = compared
	}
	u.fields[field] = max(u.fields[field], how)
}

func isCall(e ast.Expr, functions ...string) bool {
	return e != nil && e.Kind() == ast.CallKind && slices.Contains(functions, e.AsCall().FunctionName())
}

// fieldOf returns the field that an expression selects by name, if it does. e may be nil.
func fieldOf(e ast.Expr) string {
	if isCall(e, operators.Index, operators.OptIndex, operators.OptSelect) {
		key, _ := e.AsCall().Args()[1].AsLiteral().(types.String)
		return string(key)
	}
	if e != nil && e.Kind() == ast.SelectKind {
		return e.AsSelect().FieldName()
	}
	return ""
}

// isComparison reports whether e compares its operand with literals. The empty string does not count, since it is
// also what stands for an annotation's value.
func isComparison(e, operand ast.Expr) bool {
	if !isCall(e, operators.Equals, operators.NotEquals, operators.In) {
		return false
	}
	others := slices.DeleteFunc(slices.Clone(e.AsCall().Args()), func(arg ast.Expr) bool { return arg.ID() == operand.ID() })
	if isCall(e, operators.In) {
		if others[0].Kind() != ast.ListKind {
			return false
		}
		others = others[0].AsList().Elements()
	}
	return !slices.ContainsFunc(others, func(other ast.Expr) bool {
		return other.Kind() != ast.LiteralKind || other.AsLiteral() == types.String("")
	})
}
