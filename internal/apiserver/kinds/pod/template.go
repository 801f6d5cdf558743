package pod

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

func templateRules(rel release.Release) *rules.Bound {
	template := func(t *corev1.PodTemplate) *corev1.PodTemplateSpec { return &t.Template }
	names, images := podspec.ContainerColumns(template)
	return rules.For[*corev1.PodTemplate]{
		AnyPrefixOnUpdate: true,
		Default:           func(t *corev1.PodTemplate) { podspec.Default(rel, &t.Template.Spec) },
		Gated:             podspec.GatedTemplate(rel, template),
		Validate: check.ObjectIn(rel, func(at check.At, t *corev1.PodTemplate) {
			podspec.ValidateTemplate(at.Child("template"), &t.Template)
		}),
		Warn:          podspec.WarnOnChange("template", template),
		Changed:       func(t, old *corev1.PodTemplate) bool { return !equality.Semantic.DeepEqual(&t.Template, &old.Template) },
		ReturnDeleted: true,
		Columns: []rules.Column[*corev1.PodTemplate]{
			rules.NameColumn[*corev1.PodTemplate](), names, images,
			rules.Text("Pod Labels", "The labels of the template.", func(t *corev1.PodTemplate) string {
				return labels.FormatLabels(t.Template.Labels)
			}),
		},
	}.Bind()
}
