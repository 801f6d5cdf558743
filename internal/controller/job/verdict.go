package job

import (
	"fmt"
	"math"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/jobs"
	"kinship.dev/kinship/internal/kube/pods"
)

// judge gives the Job its verdict, if it is to end before all its Pods have. Failure outranks success.
func (t *turn) judge() {
	if reason, message := t.failure(); reason != "" {
		t.conclude(batchv1.JobFailureTarget, reason, message)
	} else if policy := t.job.Spec.SuccessPolicy; policy != nil {
		if i := slices.IndexFunc(policy.Rules, t.meets); i >= 0 {
			t.conclude(batchv1.JobSuccessCriteriaMet, batchv1.JobReasonSuccessPolicy, fmt.Sprintf("Matched rules at index %d", i))
		}
	}
}

func (t *turn) failure() (reason, message string) {
	spec := &t.job.Spec
	for _, pod := range t.tracked {
		if !jobs.PodFailed(t.job, pod) {
			continue
		}
		if action, why := matchFailurePolicy(spec.PodFailurePolicy, pod); action == batchv1.PodFailurePolicyActionFailJob {
			return batchv1.JobReasonPodFailurePolicy, why
		}
	}
	limit, lost := int(ptr.Deref(spec.BackoffLimit, math.MaxInt32)), t.failedIndexes.size()
	deadline, hasDeadline := t.deadline()
	switch {
	case t.failed > limit || t.restarts() >= max(limit, 1):
		return batchv1.JobReasonBackoffLimitExceeded, "Job has reached the specified backoff limit"
	case hasDeadline && !deadline.After(t.now):
		return batchv1.JobReasonDeadlineExceeded, "Job was active longer than specified deadline"
	case spec.MaxFailedIndexes != nil && lost > int(*spec.MaxFailedIndexes):
		return batchv1.JobReasonMaxFailedIndexesExceeded, "Job has exceeded the specified maximal number of failed indexes"
	case lost > 0 && lost+t.succeeded >= t.completions():
		return batchv1.JobReasonFailedIndexes, "Job has failed indexes"
	}
	return "", ""
}

// restarts counts the failures that nodes have retried in place.
func (t *turn) restarts() int {
	if t.job.Spec.Template.Spec.RestartPolicy != corev1.RestartPolicyOnFailure {
		return 0
	}
	total := 0
	for _, pod := range slices.Concat(t.active, t.terminating) {
		total += restartsOf(pod)
	}
	return total
}

func restartsOf(pod *corev1.Pod) int {
	total := 0
	for _, container := range containersOf(pod) {
		total += int(container.RestartCount)
	}
	return total
}

func containersOf(pod *corev1.Pod) []corev1.ContainerStatus {
	if len(pod.Status.InitContainerStatuses) == 0 {
		return pod.Status.ContainerStatuses
	}
	return slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses)
}

// deadline returns when the Job runs out of time. Resuming resets the start time, but as in Kubernetes
// the Job is first judged by the old one.
func (t *turn) deadline() (time.Time, bool) {
	seconds, start := t.job.Spec.ActiveDeadlineSeconds, t.job.Status.StartTime
	if seconds == nil || start == nil || t.isSuspended() {
		return time.Time{}, false
	}
	return start.Add(pods.Seconds(*seconds)), true
}

func (t *turn) meets(rule batchv1.SuccessPolicyRule) bool {
	if rule.SucceededIndexes == nil {
		return rule.SucceededCount != nil && t.succeeded >= int(*rule.SucceededCount)
	}
	named := parseIndexes(*rule.SucceededIndexes, t.completions())
	inBoth := named.size() - named.without(t.completedIndexes).size()
	return inBoth > 0 && (inBoth == named.size() || rule.SucceededCount != nil && inBoth >= int(*rule.SucceededCount))
}

// isExcused reports whether the failure policy leaves a Pod's failure out of the count.
func (t *turn) isExcused(pod *corev1.Pod) bool {
	action, _ := matchFailurePolicy(t.job.Spec.PodFailurePolicy, pod)
	return action == batchv1.PodFailurePolicyActionIgnore
}

// matchFailurePolicy returns the action of the first rule that fits a failed Pod, and says why it fits.
func matchFailurePolicy(policy *batchv1.PodFailurePolicy, pod *corev1.Pod) (batchv1.PodFailurePolicyAction, string) {
	if policy != nil {
		for i, rule := range policy.Rules {
			if evidence := matchRule(rule, pod); evidence != "" {
				return rule.Action, fmt.Sprintf("%s matching %s rule at index %d", evidence, rule.Action, i)
			}
		}
	}
	return batchv1.PodFailurePolicyActionCount, ""
}

func matchRule(rule batchv1.PodFailurePolicyRule, pod *corev1.Pod) (evidence string) {
	for _, pattern := range rule.OnPodConditions {
		if condition := pods.Condition(pod, pattern.Type); condition != nil && condition.Status == pattern.Status {
			return fmt.Sprintf("Pod %s/%s has condition %s", pod.Namespace, pod.Name, pattern.Type)
		}
	}
	codes := rule.OnExitCodes
	if codes == nil {
		return ""
	}
	for _, container := range containersOf(pod) {
		end := container.State.Terminated
		if end == nil || end.ExitCode == 0 || ptr.Deref(codes.ContainerName, container.Name) != container.Name {
			continue
		}
		if slices.Contains(codes.Values, end.ExitCode) == (codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn) {
			return fmt.Sprintf("Container %s for pod %s/%s failed with exit code %d", container.Name, pod.Namespace, pod.Name, end.ExitCode)
		}
	}
	return ""
}
