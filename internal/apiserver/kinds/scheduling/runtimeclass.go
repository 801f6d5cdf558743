package scheduling

import (
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
)

type runtimeClass = *nodev1.RuntimeClass

func runtimeClassRules() *rules.Bound {
	return rules.For[runtimeClass]{
		BareFinalizers: true, CreateOnUpdate: true, RequireVersion: true,
		Validate:       check.Object(validateRuntimeClass),
		ValidateUpdate: check.Change(func(at check.At, c, old runtimeClass) { check.Immutable(at.Child("handler"), c.Handler, old.Handler) }),
		Warn:           warnAboutNodeSelector,
		Columns: []rules.Column[runtimeClass]{
			rules.NameColumn[runtimeClass](),
			rules.Text("Handler", "The runtime's name for it.", func(c runtimeClass) string { return c.Handler }),
			rules.AgeColumn[runtimeClass](),
		},
	}.Bind()
}

func validateRuntimeClass(at check.At, c runtimeClass) {
	at.Child("handler").DNSLabel(c.Handler)
	if c.Overhead != nil {
		podspec.ValidateOverhead(at.Child("overhead"), c.Overhead.PodFixed)
	}
	if c.Scheduling != nil {
		at.Child("scheduling", "nodeSelector").Labels(c.Scheduling.NodeSelector)
		// Kubernetes names the field twice.
		podspec.ValidateTolerations(at.Child("scheduling", "tolerations", "tolerations"), c.Scheduling.Tolerations)
		var seen check.Seen[corev1.Toleration]
		for i, toleration := range c.Scheduling.Tolerations {
			toleration.TolerationSeconds = nil
			seen.Unique(at.Child("scheduling", "tolerations").Index(i), toleration)
		}
	}
}

func warnAboutNodeSelector(c, _ runtimeClass) (warnings []string) {
	if c.Scheduling != nil {
		for key := range c.Scheduling.NodeSelector {
			warnings = append(warnings, podspec.WarnNodeLabel("scheduling.nodeSelector", key)...)
		}
	}
	return warnings
}
