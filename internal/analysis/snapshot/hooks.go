package snapshot

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/volumes"
)

// HookClaims names the PVCs that a Pod hook mounts, or the Pod of a Job hook. It returns none if that Pod may be removed before
// the hook's object is.
func HookClaims(manifest *unstructured.Unstructured) []string {
	pod, job := &corev1.Pod{}, &batchv1.Job{}
	decode := func(into any) bool {
		return runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Object, into) == nil
	}
	switch kind := manifest.GroupVersionKind().GroupKind(); {
	case len(manifest.GetOwnerReferences()) > 0: // It may be collected.
		return nil
	case kind == For[*corev1.Pod]() && decode(pod):
	case kind == For[*batchv1.Job]() && decode(job) && job.Spec.TTLSecondsAfterFinished == nil && ptr.Deref(job.Spec.Completions, 1) > 0:
		pod.Spec = job.Spec.Template.Spec
	default:
		return nil
	}
	pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Ephemeral != nil })
	return volumes.ClaimNames(pod)
}
