// Package scheduling holds the rules of PriorityClasses and RuntimeClasses.
package scheduling

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/cell"
	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/pods"
)

type priorityClass = *schedulingv1.PriorityClass

const highestUserPriority = 1_000_000_000

// Rules returns the rules of the package's kinds.
func Rules() []*rules.Bound { return []*rules.Bound{priorityClassRules(), runtimeClassRules()} }

func priorityClassRules() *rules.Bound {
	return rules.For[priorityClass]{
		AnyPrefixOnUpdate: true,
		Default: func(c priorityClass) {
			c.PreemptionPolicy = cmp.Or(c.PreemptionPolicy, new(corev1.PreemptLowerPriority))
		},
		Changed:  func(_, _ priorityClass) bool { return false },
		Validate: check.Object(validatePriorityClass),
		ValidateUpdate: check.Change(func(at check.At, c, old priorityClass) {
			if c.Value != old.Value {
				at.Child("value").Forbidden("may not be changed in an update.")
			}
			check.Immutable(at.Child("preemptionPolicy"), c.PreemptionPolicy, old.PreemptionPolicy)
		}),
		Columns: []rules.Column[priorityClass]{
			rules.NameColumn[priorityClass](),
			rules.Number("Value", "The priority of its Pods.", func(c priorityClass) int64 { return int64(c.Value) }),
			rules.Flag("Global-Default", "Whether Pods that name no class get this one.", func(c priorityClass) bool { return c.GlobalDefault }),
			rules.AgeColumn[priorityClass](),
			rules.Text("PreemptionPolicy", "Whether its Pods displace others.", func(c priorityClass) string {
				return cell.Optional(c.PreemptionPolicy, "")
			}),
		},
	}.Bind()
}

func validatePriorityClass(at check.At, c priorityClass) {
	if strings.HasPrefix(c.Name, "system-") {
		if problem := systemClassProblem(c); problem != "" {
			at.Child("metadata", "name").Forbidden("priority class names with 'system-' prefix are reserved for system use only. error: " + problem)
		}
	} else if c.Value > highestUserPriority {
		at.Child("value").Forbidden(fmt.Sprint("maximum allowed value of a user defined priority is ", highestUserPriority))
	}
	check.RequiredOneOf(at.Child("preemptionPolicy"), *c.PreemptionPolicy, corev1.PreemptLowerPriority, corev1.PreemptNever)
}

func systemClassProblem(c priorityClass) string {
	value := pods.SystemPriority(c.Name)
	switch {
	case value == 0:
		return c.Name + " is not a known system priority class"
	case c.Value != value:
		return fmt.Sprintf("value of %s PriorityClass must be %d", c.Name, value)
	case c.GlobalDefault:
		return "globalDefault of " + c.Name + " PriorityClass must be false"
	}
	return ""
}
