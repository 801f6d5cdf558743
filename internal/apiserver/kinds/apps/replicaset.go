package apps

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

func replicaSetRules(rel release.Release) *rules.Bound {
	template := func(rs *appsv1.ReplicaSet) *corev1.PodTemplateSpec { return &rs.Spec.Template }
	return rules.For[*appsv1.ReplicaSet]{
		AnyPrefixOnUpdate: true,
		Default: func(rs *appsv1.ReplicaSet) {
			podspec.Default(rel, &rs.Spec.Template.Spec)
			podspec.FillPointer(&rs.Spec.Replicas, 1)
		},
		Gated: rules.Gated(rel, func(gates *rules.Gates, rs *appsv1.ReplicaSet) {
			podspec.DropGated(gates, &rs.Spec.Template.Spec)
			rules.Drop(gates, terminatingReplicasGate, &rs.Status.TerminatingReplicas)
		}),
		Validate: check.ObjectIn(rel, validateReplicaSet),
		ValidateUpdate: check.ChangeIn(rel, func(at check.At, rs, old *appsv1.ReplicaSet) {
			check.Immutable(at.Child("spec", "selector"), rs.Spec.Selector, old.Spec.Selector)
		}),
		Warn:    podspec.WarnController("spec.template", template),
		Changed: rules.SpecChanged[*appsv1.ReplicaSet],
		Parts:   map[string]rules.Part[*appsv1.ReplicaSet]{"status": {Validate: check.ChangeIn(rel, validateReplicaSetStatus)}},
		Scale: &rules.Scale[*appsv1.ReplicaSet]{
			Get: func(rs *appsv1.ReplicaSet) (int32, int32, string) {
				return *rs.Spec.Replicas, rs.Status.Replicas, selectorText(rs.Spec.Selector)
			},
			Set: func(rs *appsv1.ReplicaSet, wanted int32) { rs.Spec.Replicas = &wanted },
		},
		Columns: podspec.WideColumns(template, func(rs *appsv1.ReplicaSet) *metav1.LabelSelector { return rs.Spec.Selector },
			podspec.ReplicaColumns(func(rs *appsv1.ReplicaSet) (int32, int32, int32) {
				return *rs.Spec.Replicas, rs.Status.Replicas, rs.Status.ReadyReplicas
			})...),
	}.Bind()
}

func validateReplicaSet(at check.At, rs *appsv1.ReplicaSet) {
	at = at.Child("spec")
	check.NonNegativeIfSet(at.Child("replicas"), rs.Spec.Replicas)
	check.NonNegative(at.Child("minReadySeconds"), rs.Spec.MinReadySeconds)
	validateReplicated(at, rs.Spec.Selector, &rs.Spec.Template)
}

func validateReplicaSetStatus(at check.At, rs, _ *appsv1.ReplicaSet) {
	at, status := at.Child("status"), &rs.Status
	check.NonNegative(at.Child("observedGeneration"), status.ObservedGeneration)
	check.NonNegativeIfSet(at.Child("terminatingReplicas"), status.TerminatingReplicas)
	podspec.ValidateReplicaCounts(at, status.Replicas, status.ReadyReplicas, status.AvailableReplicas,
		podspec.Count{Name: "fullyLabeledReplicas", Value: status.FullyLabeledReplicas})
}
