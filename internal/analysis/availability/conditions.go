package availability

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"
)

// conditions are a webhook's matchConditions.
type conditions struct {
	// evaluator evaluates the conditions that do not depend on the requesting user. It is nil if there are none.
	evaluator func() cel.ConditionEvaluator
	// dependsOnUser means that some condition depends on the requesting user.
	dependsOnUser bool
	// parsesValues means that some condition looks inside a value that redaction may have replaced.
	parsesValues bool
}

// Redaction keeps what an expression compares a value with, but cannot know what these functions would find in it.
var (
	redactable    = regexp.MustCompile(`\b(spec|status|data|annotations)\b`)
	parsingValues = regexp.MustCompile(`\b(contains|startsWith|endsWith|matches|find|split|size|int|double|lowerAscii|upperAscii)\(`)
)

func newConditions(specs []admissionv1.MatchCondition) (c conditions) {
	var expressions []cel.ExpressionAccessor
	for _, spec := range specs {
		if strings.Contains(spec.Expression, "userInfo") || strings.Contains(spec.Expression, "authorizer") {
			c.dependsOnUser = true
		} else {
			expressions = append(expressions, (*matchconditions.MatchCondition)(&spec))
			c.parsesValues = c.parsesValues || redactable.MatchString(spec.Expression) && parsingValues.MatchString(spec.Expression)
		}
	}
	if len(expressions) > 0 {
		c.evaluator = sync.OnceValue(func() cel.ConditionEvaluator {
			compiler := cel.NewConditionCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
			return compiler.CompileCondition(expressions, cel.OptionalVariableDeclarations{}, environment.StoredExpressions)
		})
	}
	return c
}

// met reports whether no condition is false. If one fails to evaluate, the answer is not sure, since the
// snapshot may lack the part of the object that it reads.
func (c conditions) met(request Request) (met, sure bool) {
	if c.evaluator == nil {
		return true, !c.dependsOnUser
	}
	if c.parsesValues && request.Object.Redacted {
		return true, false
	}
	var before, after runtime.Object
	if request.Operation != admission.Create {
		before = request.Object.Unstructured()
	}
	if request.Operation != admission.Delete {
		changed := request.Object.Unstructured()
		changed.SetFinalizers(slices.DeleteFunc(changed.GetFinalizers(), func(name string) bool { return name == request.Finalizer }))
		after = changed
	}
	attributes := request.attributes(request.Object.GroupVersionKind().Version, after, before)
	input := &admission.VersionedAttributes{
		Attributes: attributes, VersionedKind: attributes.GetKind(),
		VersionedObject: admission.NewLazyObject(after), VersionedOldObject: admission.NewLazyObject(before),
	}
	resource, kind := metav1.GroupVersionResource(attributes.GetResource()), metav1.GroupVersionKind(attributes.GetKind())
	review := cel.CreateAdmissionRequest(attributes, resource, kind)
	const budget = celconfig.RuntimeCELCostBudgetMatchConditions
	results, _, err := c.evaluator().ForInput(context.Background(), input, review, cel.OptionalVariableBindings{}, nil, budget)
	sure = err == nil && !c.dependsOnUser
	for _, result := range results {
		if result.Error != nil {
			sure = false
		} else if result.EvalResult.Value() == false {
			return false, true
		}
	}
	return true, sure
}
