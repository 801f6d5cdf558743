// Package flowcontrol holds the rules of FlowSchemas and PriorityLevelConfigurations.
package flowcontrol

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

const notEnforced = "requests are not queued or limited by priority level"

// Rules returns the rules of the package's kinds.
func Rules(release.Release) []*rules.Bound { return []*rules.Bound{schemaRules(), levelRules()} }

// keepAllMetadata lets a write to the status change only managedFields.
func keepAllMetadata(meta *metav1.ObjectMeta, old metav1.ObjectMeta) {
	old.ManagedFields = meta.ManagedFields
	*meta = old
}

func mustBeFixed(name string) string {
	return fmt.Sprintf("spec of '%s' must equal the fixed value", name)
}

// validateConditionTypes checks that each of a status's conditions has a type of its own.
func validateConditionTypes(at check.At, types []string) {
	var seen check.Seen[string]
	for i, name := range types {
		at := at.Child("status", "conditions").Index(i).Child("type")
		seen.Unique(at, name)
		at.Present(name)
	}
}
