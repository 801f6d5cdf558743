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

// checkTermination sets FailureTarget or SuccessCriteriaMet if the Job must end before all its Pods have. Failure
// takes precedence.
func (r *reconciliation) checkTermination() {
	if reason, message := r.failure(); reason != "" {
		r.conclude(batchv1.JobFailureTarget, reason, message)
	} else if policy := r.job.Spec.SuccessPolicy; policy != nil {
		if i := slices.IndexFunc(policy.Rules, r.meets); i >= 0 {
			r.conclude(batchv1.JobSuccessCriteriaMet, batchv1.JobReasonSuccessPolicy, fmt.Sprintf("Matched rules at index %d", i))
		}
	}
}

func (r *reconciliation) failure() (reason, message string) {
	spec := &r.job.Spec
	for _, pod := range r.tracked {
		if !jobs.PodFailed(r.job, pod) {
			continue
		}
		if action, why := matchFailurePolicy(spec.PodFailurePolicy, pod); action == batchv1.PodFailurePolicyActionFailJob {
			return batchv1.JobReasonPodFailurePolicy, why
		}
	}
	limit, lost := int(ptr.Deref(spec.BackoffLimit, math.MaxInt32)), r.failedIndexes.size()
	deadline, hasDeadline := r.deadline()
	switch {
	case r.failed > limit || r.restarts() >= max(limit, 1):
		return batchv1.JobReasonBackoffLimitExceeded, "Job has reached the specified backoff limit"
	case hasDeadline && !deadline.After(r.now):
		return batchv1.JobReasonDeadlineExceeded, "Job was active longer than specified deadline"
	case spec.MaxFailedIndexes != nil && lost > int(*spec.MaxFailedIndexes):
		return batchv1.JobReasonMaxFailedIndexesExceeded, "Job has exceeded the specified maximal number of failed indexes"
	case lost > 0 && lost+r.succeeded >= r.completions():
		return batchv1.JobReasonFailedIndexes, "Job has failed indexes"
	}
	return "", ""
}

// restarts counts the failures that nodes have retried in place.
func (r *reconciliation) restarts() int {
	if r.job.Spec.Template.Spec.RestartPolicy != corev1.RestartPolicyOnFailure {
		return 0
	}
	total := 0
	for _, pod := range slices.Concat(r.active, r.terminating) {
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

// deadline returns when activeDeadlineSeconds runs out. Resuming resets the start time, but as in Kubernetes the Job
// is first checked against the old one.
func (r *reconciliation) deadline() (time.Time, bool) {
	seconds, start := r.job.Spec.ActiveDeadlineSeconds, r.job.Status.StartTime
	if seconds == nil || start == nil || r.isSuspended() {
		return time.Time{}, false
	}
	return start.Add(pods.Seconds(*seconds)), true
}

func (r *reconciliation) meets(rule batchv1.SuccessPolicyRule) bool {
	if rule.SucceededIndexes == nil {
		return rule.SucceededCount != nil && r.succeeded >= int(*rule.SucceededCount)
	}
	named := parseIndexes(*rule.SucceededIndexes, r.completions())
	inBoth := named.size() - named.without(r.completedIndexes).size()
	return inBoth > 0 && (inBoth == named.size() || rule.SucceededCount != nil && inBoth >= int(*rule.SucceededCount))
}

// isIgnored reports whether the Pod failure policy ignores a Pod's failure.
func (r *reconciliation) isIgnored(pod *corev1.Pod) bool {
	action, _ := matchFailurePolicy(r.job.Spec.PodFailurePolicy, pod)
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
