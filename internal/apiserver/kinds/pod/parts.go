package pod

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/diff"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
)

// keepOnly resets the Pod's metadata and status to the old Pod's, and gives it this spec.
func keepOnly(pod, old *corev1.Pod, spec *corev1.PodSpec) {
	podspec.KeepMetadata(&pod.ObjectMeta, &old.ObjectMeta)
	pod.SetSelfLink("")
	pod.Spec, pod.Status = *spec, old.Status
	if specChanged(pod, old) {
		pod.Generation = old.Generation + 1
	}
}

func prepareEphemeral(pod, old *corev1.Pod) {
	spec := old.Spec
	spec.EphemeralContainers = pod.Spec.EphemeralContainers
	keepOnly(pod, old, &spec)
}

func isMirror(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return mirror
}

func validateEphemeral(at check.At, pod, old *corev1.Pod) {
	if isMirror(old) {
		at.Child("").Forbidden("static pods do not support ephemeral containers")
		return
	}
	podspec.ValidatePod(at, pod)
	at = at.Child("spec", "ephemeralContainers")
	containers := pod.Spec.EphemeralContainers
	for _, was := range old.Spec.EphemeralContainers {
		i := slices.IndexFunc(containers, func(c corev1.EphemeralContainer) bool { return c.Name == was.Name })
		if i < 0 {
			at.Forbidden(fmt.Sprintf("existing ephemeral containers %q may not be removed\n", was.Name))
		} else if !equality.Semantic.DeepEqual(containers[i], was) {
			at.Forbidden(fmt.Sprintf("existing ephemeral containers %q may not be changed\n%s", was.Name, diff.Diff(was, containers[i])))
		}
	}
}
