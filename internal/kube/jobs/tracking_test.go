package jobs_test

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/kube/jobs"
)

func TestTrack(t *testing.T) {
	type change func(*corev1.Pod, *batchv1.Job)
	holds := func(name batchv1.JobConditionType) change {
		return func(_ *corev1.Pod, job *batchv1.Job) {
			job.Status.Conditions = []batchv1.JobCondition{{Type: name, Status: corev1.ConditionTrue}}
		}
	}
	ends := func(phase corev1.PodPhase) change {
		return func(pod *corev1.Pod, _ *batchv1.Job) { pod.Status.Phase = phase }
	}
	deleted := func(pod *corev1.Pod, _ *batchv1.Job) { pod.DeletionTimestamp = &metav1.Time{} }
	patient := func(_ *corev1.Pod, job *batchv1.Job) { job.Spec.PodReplacementPolicy = new(batchv1.Failed) }
	perIndex := func(_ *corev1.Pod, job *batchv1.Job) { job.Spec.BackoffLimitPerIndex = new(int32(1)) }
	elsewhere := func(_ *corev1.Pod, job *batchv1.Job) { job.Spec.ManagedBy = new("example.com/queue") }
	for name, c := range map[string]struct {
		want    jobs.Tracking
		changes []change
	}{
		"running":                     {jobs.Running, nil},
		"succeeded":                   {jobs.Due, []change{ends(corev1.PodSucceeded), perIndex}},
		"failed":                      {jobs.Due, []change{ends(corev1.PodFailed)}},
		"failed with an index limit":  {jobs.AwaitsReplacement, []change{ends(corev1.PodFailed), perIndex}},
		"deleted":                     {jobs.Due, []change{deleted}},
		"deleted, and awaited":        {jobs.Running, []change{deleted, patient}},
		"Job about to fail":           {jobs.Due, []change{holds(batchv1.JobFailureTarget)}},
		"Job terminating":             {jobs.Due, []change{func(_ *corev1.Pod, job *batchv1.Job) { job.DeletionTimestamp = &metav1.Time{} }}},
		"Job finished":                {jobs.Abandoned, []change{holds(batchv1.JobComplete)}},
		"Job recreated":               {jobs.Abandoned, []change{elsewhere, func(_ *corev1.Pod, job *batchv1.Job) { job.UID = "new" }}},
		"no controller":               {jobs.Abandoned, []change{func(pod *corev1.Pod, _ *batchv1.Job) { pod.OwnerReferences = nil }}},
		"finished, managed elsewhere": {jobs.Foreign, []change{elsewhere, holds(batchv1.JobComplete)}},
		"another group's Job": {jobs.Foreign, []change{func(pod *corev1.Pod, _ *batchv1.Job) {
			pod.OwnerReferences[0].APIVersion = "example.com/v1"
		}}},
	} {
		job, pod := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "work", UID: "uid"}}, &corev1.Pod{}
		pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))}
		for _, apply := range c.changes {
			apply(pod, job)
		}
		if got := jobs.Track(pod, job); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
