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

// indexed is what a turn knows of a Job in the Indexed completion mode.
type indexed struct {
	completedIndexes, failedIndexes indexSet
	// lastFailures holds the newest failed Pod of each index that waits for another try, if the Job
	// limits the tries of each.
	lastFailures map[int]*corev1.Pod
}

func (t *turn) isIndexed() bool {
	return ptr.Deref(t.job.Spec.CompletionMode, "") == batchv1.IndexedCompletion
}

func (t *turn) completions() int { return int(ptr.Deref(t.job.Spec.Completions, 0)) }

// indexOf returns a Pod's index, if it has one that the Job has too.
func (t *turn) indexOf(pod *corev1.Pod) (int, bool) {
	index, err := strconv.Atoi(pod.Annotations[batchv1.JobCompletionIndexAnnotation])
	return index, err == nil && index >= 0 && index < t.completions()
}

// belongs reports whether a Pod's outcome means anything to the Job.
func (t *turn) belongs(pod *corev1.Pod) bool {
	if !t.isIndexed() {
		return true
	}
	_, ok := t.indexOf(pod)
	return ok
}

// indexesOf returns the indexes of the Pods that pass the test, or of all if that is nil.
func (t *turn) indexesOf(list []*corev1.Pod, test func(*corev1.Pod) bool) []span {
	var spans []span
	for _, pod := range list {
		if index, ok := t.indexOf(pod); ok && (test == nil || test(pod)) {
			spans = append(spans, span{index, index})
		}
	}
	return spans
}

func (t *turn) tallyIndexes() {
	status := &t.job.Status
	t.completedIndexes = union(parseIndexes(status.CompletedIndexes, t.completions()),
		t.indexesOf(t.tracked, func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodSucceeded && !t.listed.Has(pod.UID) }))
	if t.job.Spec.BackoffLimitPerIndex != nil {
		t.tallyFailedIndexes()
	}
	t.succeeded = t.completedIndexes.size()
	status.Succeeded, status.CompletedIndexes = int32(t.succeeded), t.completedIndexes.String()
}

func (t *turn) tallyFailedIndexes() {
	// An index ends only once, though a second Pod of it may still end the other way.
	before := parseIndexes(ptr.Deref(t.job.Status.FailedIndexes, ""), t.completions())
	t.completedIndexes = t.completedIndexes.without(before)
	t.failedIndexes = union(before, t.indexesOf(t.tracked, t.failsItsIndex)).without(t.completedIndexes)
	t.job.Status.FailedIndexes = new(t.failedIndexes.String())

	t.lastFailures = map[int]*corev1.Pod{}
	served := union(t.completedIndexes, t.failedIndexes, t.indexesOf(t.active, nil))
	for _, pod := range t.tracked {
		if index, ok := t.indexOf(pod); ok && !served.has(index) {
			if rival := t.lastFailures[index]; rival == nil || earlierTries(rival) < earlierTries(pod) {
				t.lastFailures[index] = pod
			}
		}
	}
}

func (t *turn) failsItsIndex(pod *corev1.Pod) bool {
	if !jobs.PodFailed(t.job, pod) {
		return false
	}
	action, _ := matchFailurePolicy(t.job.Spec.PodFailurePolicy, pod)
	return action == batchv1.PodFailurePolicyActionFailIndex || action != batchv1.PodFailurePolicyActionIgnore &&
		annotatedCount(pod, batchv1.JobIndexFailureCountAnnotation) >= int(*t.job.Spec.BackoffLimitPerIndex)
}

// earlierTries returns how many Pods of the index failed before this one, excused or not.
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
func (t *turn) assignIndex(pod *corev1.Pod, index int) {
	text := strconv.Itoa(index)
	suffix := "-" + text + "-"
	pod.GenerateName = t.job.Name[:min(len(t.job.Name), names.MaxGeneratedNameLength-len(suffix))] + suffix
	pod.Spec.Hostname = t.job.Name + "-" + text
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
	if t.job.Spec.BackoffLimitPerIndex != nil {
		t.handDownFailures(pod, t.lastFailures[index])
	}
}

// handDownFailures notes on a new Pod how often its index has failed. previous may be nil.
func (t *turn) handDownFailures(pod, previous *corev1.Pod) {
	var counted, excused int
	if previous != nil {
		counted = annotatedCount(previous, batchv1.JobIndexFailureCountAnnotation)
		excused = annotatedCount(previous, batchv1.JobIndexIgnoredFailureCountAnnotation)
		if t.isExcused(previous) {
			excused++
		} else {
			counted++
		}
	}
	pod.Annotations[batchv1.JobIndexFailureCountAnnotation] = strconv.Itoa(counted)
	if excused > 0 {
		pod.Annotations[batchv1.JobIndexIgnoredFailureCountAnnotation] = strconv.Itoa(excused)
	}
}
