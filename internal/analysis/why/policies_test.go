package why_test

import (
	"fmt"
	"testing"

	"kinship.dev/kinship/internal/analysis/why"
)

// guarded adds a policy on the deletes and updates of Secrets, and its binding, to some objects.
func guarded(expression string, objects ...string) []string {
	return append(objects, fmt.Sprintf(`ValidatingAdmissionPolicy/rule | | spec: {validations: [{expression: %q}], matchConstraints: {
  resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [DELETE, UPDATE]}]}}`, expression),
		"ValidatingAdmissionPolicyBinding/binding | LATER | spec: {policyName: rule, validationActions: [Deny]}")
}

func TestPolicies(t *testing.T) {
	const (
		owner, dependent = "ConfigMap/top | FOREGROUND", "Secret/s | ownerReferences: [BLOCKS(ConfigMap/top)]"
		unknown          = `authorizer.requestResource.check("purge").allowed()`
		reported         = `Namespace/ns | DELETED | spec: {finalizers: [kubernetes]}, status: {conditions: [{status: "True",
  type: NamespaceDeletionContentFailure, message: "ValidatingAdmissionPolicy 'rule' with binding 'binding' denied request: no"}]}`
	)
	denying := list("policy-refuses:denying binding")
	check(t, []verdictCase{
		{"a dependent's delete", guarded("false", owner, dependent), denying},
		{"the collector is exempt", guarded(`request.userInfo.username.endsWith("collector")`, owner, dependent), nil},
		{"a finalizer's removal", guarded("false", "Secret/s | FOREGROUND"), denying},
		{"unknown, and overdue", guarded(unknown, owner, dependent), list("policy-refuses:suspected binding")},
		{"unknown, and reported", guarded(unknown, reported, "Secret/s"), denying},
		{"reported, and mended since", guarded("true", reported, "Secret/s"), nil},
	})
}

func TestAnExemptionFromAPolicySaysWhatItLoses(t *testing.T) {
	answer := explain(t, guarded("false", "ConfigMap/top | FOREGROUND", "Secret/s | ownerReferences: [BLOCKS(ConfigMap/top)]",
		"Secret/unrelated | ownerReferences: [OWNED(ConfigMap/gone)]")...)
	steps := answer.Causes[0].Advice
	last := steps[len(steps)-1]
	if last.Risk != why.Destructive || len(last.Effect.Deletes) != 3 {
		t.Errorf("%q is %s and deletes %v; want the owner and both Secrets", last.Text, last.Risk, last.Effect.Deletes)
	}
}
