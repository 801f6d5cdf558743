package batch

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
)

// validateTemplateChange keeps a Job's template fixed, but for what a queueing controller may change while the Job is suspended.
func validateTemplateChange(at check.At, template *corev1.PodTemplateSpec, old *batchv1.Job) {
	neverStarted := *old.Spec.Suspend && old.Status.StartTime == nil
	idle := *old.Spec.Suspend && old.Status.Active == 0 && (neverStarted || hasCondition(old, batchv1.JobSuspended))
	movable := neverStarted
	if at.Release().Enabled("MutableSchedulingDirectivesForSuspendedJobs") {
		movable = idle
	}
	allowed := old.Spec.Template
	if movable {
		allowed.Labels, allowed.Annotations = template.Labels, template.Annotations
		allowed.Spec.Tolerations, allowed.Spec.SchedulingGates = template.Spec.Tolerations, template.Spec.SchedulingGates
		podspec.CopyNodeChoice(&allowed.Spec, &template.Spec)
	}
	if idle && at.Release().Enabled("MutablePodResourcesForSuspendedJobs") {
		allowed.Spec.Containers = withAmountsOf(allowed.Spec.Containers, template.Spec.Containers)
		allowed.Spec.InitContainers = withAmountsOf(allowed.Spec.InitContainers, template.Spec.InitContainers)
	}
	if !equality.Semantic.DeepEqual(template, &allowed) {
		at.Invalid(*template, "field is immutable")
	}
}

// withAmountsOf returns the old containers with the requests and limits of those that were sent. Their claims stay.
func withAmountsOf(old, sent []corev1.Container) []corev1.Container {
	containers := slices.Clone(old)
	for i := range min(len(containers), len(sent)) {
		containers[i].Resources.Requests, containers[i].Resources.Limits = sent[i].Resources.Requests, sent[i].Resources.Limits
	}
	return containers
}
