package podspec

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/catalog"
)

// ContainerColumns returns the columns of a template's containers and their images.
func ContainerColumns[T catalog.Object](template func(T) *corev1.PodTemplateSpec) (names, images rules.Column[T]) {
	list := func(word func(*corev1.Container) string) func(T) string {
		return func(obj T) string {
			containers := template(obj).Spec.Containers
			words := make([]string, len(containers))
			for i := range containers {
				words[i] = word(&containers[i])
			}
			return strings.Join(words, ",")
		}
	}
	return rules.Text("Containers", "The names of the template's containers.", list(func(c *corev1.Container) string { return c.Name })),
		rules.Text("Images", "The images of the template's containers.", list(func(c *corev1.Container) string { return c.Image }))
}

// WideColumns returns a controller's own columns, followed by those that `-o wide` adds.
func WideColumns[T catalog.Object](
	template func(T) *corev1.PodTemplateSpec, selector func(T) *metav1.LabelSelector, own ...rules.Column[T],
) []rules.Column[T] {
	names, images := ContainerColumns(template)
	return append(own, names.Wide(), images.Wide(),
		rules.Text("Selector", "The labels of the Pods that it manages.", func(obj T) string {
			return metav1.FormatLabelSelector(selector(obj))
		}).Wide())
}

// ReplicaColumns returns the columns that ReplicaSets and ReplicationControllers share.
func ReplicaColumns[T catalog.Object](counts func(T) (desired, current, ready int32)) []rules.Column[T] {
	return []rules.Column[T]{
		rules.NameColumn[T](),
		rules.Number("Desired", "How many Pods there should be.", func(obj T) int64 { n, _, _ := counts(obj); return int64(n) }),
		rules.Number("Current", "How many Pods there are.", func(obj T) int64 { _, n, _ := counts(obj); return int64(n) }),
		rules.Number("Ready", "How many Pods are ready.", func(obj T) int64 { _, _, n := counts(obj); return int64(n) }),
		rules.AgeColumn[T](),
	}
}
