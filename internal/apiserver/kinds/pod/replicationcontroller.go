package pod

import (
	"cmp"
	"maps"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

type controller = corev1.ReplicationController

func controllerRules(rel release.Release) *rules.Bound {
	template := func(rc *controller) *corev1.PodTemplateSpec {
		return cmp.Or(rc.Spec.Template, &corev1.PodTemplateSpec{}) // A dump may hold anything.
	}
	return rules.For[*controller]{
		Default:  func(rc *controller) { defaultController(rel, rc) },
		Gated:    podspec.GatedTemplate(rel, template),
		Validate: check.ObjectIn(rel, validateController),
		Warn:     podspec.WarnController("spec.template", template),
		Changed:  rules.SpecChanged[*controller],
		Parts:    map[string]rules.Part[*controller]{"status": {Validate: check.ChangeIn(rel, validateControllerStatus)}},
		Scale: &rules.Scale[*controller]{
			Get: func(rc *controller) (int32, int32, string) {
				return *rc.Spec.Replicas, rc.Status.Replicas, labels.SelectorFromSet(rc.Spec.Selector).String()
			},
			Set: func(rc *controller, wanted int32) { rc.Spec.Replicas = &wanted },
		},
		Fields: map[string]func(*controller) string{
			"status.replicas": func(rc *controller) string { return strconv.Itoa(int(rc.Status.Replicas)) },
		},
		Columns: podspec.WideColumns(template,
			func(rc *controller) *metav1.LabelSelector {
				return &metav1.LabelSelector{MatchLabels: rc.Spec.Selector}
			},
			podspec.ReplicaColumns(func(rc *controller) (int32, int32, int32) {
				return *rc.Spec.Replicas, rc.Status.Replicas, rc.Status.ReadyReplicas
			})...),
	}.Bind()
}

func defaultController(rel release.Release, rc *controller) {
	podspec.FillPointer(&rc.Spec.Replicas, 1)
	template := rc.Spec.Template
	if template == nil {
		return
	}
	podspec.Default(rel, &template.Spec)
	if len(rc.Spec.Selector) == 0 {
		rc.Spec.Selector = maps.Clone(template.Labels)
	}
	if len(rc.Labels) == 0 {
		rc.Labels = maps.Clone(template.Labels)
	}
}

func validateController(at check.At, rc *controller) {
	at, spec := at.Child("spec"), &rc.Spec
	check.NonNegative(at.Child("minReadySeconds"), spec.MinReadySeconds)
	if len(spec.Selector) == 0 {
		at.Child("selector").Required("")
	}
	check.NonNegativeIfSet(at.Child("replicas"), spec.Replicas)
	at = at.Child("template")
	if spec.Template == nil {
		at.Required("")
		return
	}
	podspec.ValidateSelects(at, labels.SelectorFromValidatedSet(spec.Selector), spec.Template)
	podspec.ValidateTemplate(at, spec.Template)
	podspec.ValidateLongRunning(at, &spec.Template.Spec, "ReplicationController")
}

func validateControllerStatus(at check.At, rc, _ *controller) {
	at, status := at.Child("status"), &rc.Status
	check.NonNegative(at.Child("observedGeneration"), status.ObservedGeneration)
	podspec.ValidateReplicaCounts(at, status.Replicas, status.ReadyReplicas, status.AvailableReplicas,
		podspec.Count{Name: "fullyLabeledReplicas", Value: status.FullyLabeledReplicas})
}
