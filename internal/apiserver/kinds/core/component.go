package core

import (
	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/rules"
)

type component = *corev1.ComponentStatus

func componentRules() *rules.Bound {
	health := func(c component) (healthy corev1.ComponentCondition) {
		if len(c.Conditions) > 0 {
			return c.Conditions[0]
		}
		return healthy
	}
	return rules.For[component]{
		Deprecation: "v1 ComponentStatus is deprecated in v1.19+",
		Columns: []rules.Column[component]{
			rules.NameColumn[component](),
			rules.Text("Status", "Whether the component is healthy.", func(c component) string {
				if health(c).Status == corev1.ConditionTrue {
					return "Healthy"
				}
				return "Unhealthy"
			}),
			rules.Text("Message", "The result of its health check.", func(c component) string { return health(c).Message }),
			rules.Text("Error", "Why the check could not be made.", func(c component) string { return health(c).Error }),
		},
	}.Bind()
}
