package job

import (
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/jobs"
)

const indexVariable = "JOB_COMPLETION_INDEX"

// indexed is the extra reconcile state of a Job in the Indexed completion mode.
type indexed struct {
	completedIndexes, failedIndexes indexSet
	// lastFailures holds the newest failed Pod of each index that awaits a retry, if backoffLimitPerIndex is set.
	lastFailures map[int]*corev1.Pod
}

func (r *reconciliation) isIndexed() bool {
	return ptr.Deref(r.job.Spec.CompletionMode, "") == batchv1.IndexedCompletion
}

func (r *reconciliation) completions() int { return int(ptr.Deref(r.job.Spec.Completions, 0)) }

// indexOf returns a Pod's index, if it has one that the Job has too.
func (r *reconciliation) indexOf(pod *corev1.Pod) (int, bool) {
	index, err := strconv.Atoi(pod.Annotations[batchv1.JobCompletionIndexAnnotation])
	return index, err == nil && index >= 0 && index < r.completions()
}

// belongs reports whether a Pod's outcome counts for the Job. In an Indexed Job, the Pod needs a valid index.
func (r *reconciliation) belongs(pod *corev1.Pod) bool {
	if !r.isIndexed() {
		return true
	}
	_, ok := r.indexOf(pod)
	return ok
}

// indexesOf returns the indexes of the Pods that pass the test, or of all if that is nil.
func (r *reconciliation) indexesOf(list []*corev1.Pod, test func(*corev1.Pod) bool) []span {
	var spans []span
	for _, pod := range list {
		if index, ok := r.indexOf(pod); ok && (test == nil || test(pod)) {
			spans = append(spans, span{index, index})
		}
	}
	return spans
}

func (r *reconciliation) tallyIndexes() {
	status := &r.job.Status
	r.completedIndexes = union(parseIndexes(status.CompletedIndexes, r.completions()),
		r.indexesOf(r.tracked, func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodSucceeded && !r.listed.Has(pod.UID) }))
	if r.job.Spec.BackoffLimitPerIndex != nil {
		r.tallyFailedIndexes()
	}
	r.succeeded = r.completedIndexes.size()
	status.Succeeded, status.CompletedIndexes = int32(r.succeeded), r.completedIndexes.String()
}

func (r *reconciliation) tallyFailedIndexes() {
	// An index ends only once, though a second Pod of it may still end the other way.
	before := parseIndexes(ptr.Deref(r.job.Status.FailedIndexes, ""), r.completions())
	r.completedIndexes = r.completedIndexes.without(before)
	r.failedIndexes = union(before, r.indexesOf(r.tracked, r.failsItsIndex)).without(r.completedIndexes)
	r.job.Status.FailedIndexes = new(r.failedIndexes.String())

	r.lastFailures = map[int]*corev1.Pod{}
	served := union(r.completedIndexes, r.failedIndexes, r.indexesOf(r.active, nil))
	for _, pod := range r.tracked {
		if index, ok := r.indexOf(pod); ok && !served.has(index) {
			if rival := r.lastFailures[index]; rival == nil || earlierTries(rival) < earlierTries(pod) {
				r.lastFailures[index] = pod
			}
		}
	}
}

func (r *reconciliation) failsItsIndex(pod *corev1.Pod) bool {
	if !jobs.PodFailed(r.job, pod) {
		return false
	}
	action, _ := matchFailurePolicy(r.job.Spec.PodFailurePolicy, pod)
	return action == batchv1.PodFailurePolicyActionFailIndex || action != batchv1.PodFailurePolicyActionIgnore &&
		annotatedCount(pod, batchv1.JobIndexFailureCountAnnotation) >= int(*r.job.Spec.BackoffLimitPerIndex)
}

// earlierTries returns how many Pods of the index failed before this one, including ignored failures.
func earlierTries(pod *corev1.Pod) int {
	return annotatedCount(pod, batchv1.JobIndexFailureCountAnnotation) + annotatedCount(pod, batchv1.JobIndexIgnoredFailureCountAnnotation)
}

func annotatedCount(pod *corev1.Pod, annotation string) int {
	count, err := strconv.ParseUint(pod.Annotations[annotation], 10, 30)
	if err != nil {
		return 0
	}
	return int(count)
}

// assignIndex tells a new Pod its index, in every way that Kubernetes does.
func (r *reconciliation) assignIndex(pod *corev1.Pod, index int) {
	text := strconv.Itoa(index)
	suffix := "-" + text + "-"
	pod.GenerateName = r.job.Name[:min(len(r.job.Name), names.MaxGeneratedNameLength-len(suffix))] + suffix
	pod.Spec.Hostname = r.job.Name + "-" + text
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, batchv1.JobCompletionIndexAnnotation, text)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, batchv1.JobCompletionIndexAnnotation, text)
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			if env := &containers[i].Env; !slices.ContainsFunc(*env, func(v corev1.EnvVar) bool { return v.Name == indexVariable }) {
				*env = append(*env, corev1.EnvVar{Name: indexVariable, ValueFrom: &corev1.EnvVarSource{
					FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.labels['" + batchv1.JobCompletionIndexAnnotation + "']"},
				}})
			}
		}
	}
	if r.job.Spec.BackoffLimitPerIndex != nil {
		r.annotateFailures(pod, r.lastFailures[index])
	}
}

// annotateFailures records on a new Pod how often its index has failed. previous may be nil.
func (r *reconciliation) annotateFailures(pod, previous *corev1.Pod) {
	var counted, ignored int
	if previous != nil {
		counted = annotatedCount(previous, batchv1.JobIndexFailureCountAnnotation)
		ignored = annotatedCount(previous, batchv1.JobIndexIgnoredFailureCountAnnotation)
		if r.isIgnored(previous) {
			ignored++
		} else {
			counted++
		}
	}
	pod.Annotations[batchv1.JobIndexFailureCountAnnotation] = strconv.Itoa(counted)
	if ignored > 0 {
		pod.Annotations[batchv1.JobIndexIgnoredFailureCountAnnotation] = strconv.Itoa(ignored)
	}
}
