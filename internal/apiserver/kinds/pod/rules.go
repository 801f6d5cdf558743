// Package pod holds the rules of Pods, PodTemplates and ReplicationControllers.
package pod

import (
	"maps"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kube/release"
)

// Rules returns the rules of this package's kinds.
func Rules(rel release.Release) []*rules.Bound {
	return []*rules.Bound{podRules(rel), templateRules(rel), controllerRules(rel)}
}

func podRules(rel release.Release) *rules.Bound {
	return rules.For[*corev1.Pod]{
		Default:        func(pod *corev1.Pod) { defaultPod(rel, pod) },
		Gated:          rules.Gated(rel, dropGated),
		PrepareCreate:  func(pod *corev1.Pod, now time.Time) { prepareCreate(rel, pod, now) },
		Validate:       check.ObjectIn(rel, podspec.ValidatePod),
		ValidateCreate: check.ObjectIn(rel, validateCreate),
		ValidateUpdate: check.ChangeIn(rel, validateUpdate),
		Warn:           warn,
		Changed:        specChanged,
		ReturnDeleted:  true,
		Grace:          grace,
		Parts: map[string]rules.Part[*corev1.Pod]{
			"status":              {Prepare: prepareStatus, Validate: check.ChangeIn(rel, validateStatus), Warn: warnAboutStatus},
			"ephemeralcontainers": {Prepare: prepareEphemeral, Validate: check.ChangeIn(rel, validateEphemeral)},
			"resize": {
				Prepare:  func(pod, old *corev1.Pod) { prepareResize(rel, pod, old) },
				Validate: check.ChangeIn(rel, validateResize), Ignores: []string{"status"},
			},
		},
		Fields: map[string]func(*corev1.Pod) string{
			"spec.nodeName":            func(p *corev1.Pod) string { return p.Spec.NodeName },
			"spec.host":                func(p *corev1.Pod) string { return p.Spec.NodeName },
			"spec.restartPolicy":       func(p *corev1.Pod) string { return string(p.Spec.RestartPolicy) },
			"spec.schedulerName":       func(p *corev1.Pod) string { return p.Spec.SchedulerName },
			"spec.serviceAccountName":  func(p *corev1.Pod) string { return p.Spec.ServiceAccountName },
			"spec.hostNetwork":         func(p *corev1.Pod) string { return strconv.FormatBool(p.Spec.HostNetwork) },
			"status.phase":             func(p *corev1.Pod) string { return string(p.Status.Phase) },
			"status.podIP":             func(p *corev1.Pod) string { return p.Status.PodIP },
			"status.nominatedNodeName": func(p *corev1.Pod) string { return p.Status.NominatedNodeName },
			// Kubernetes accepts this selector, but never gives it a value to match.
			"status.podIPs": func(*corev1.Pod) string { return "" },
		},
		Columns: podColumns(),
	}.Bind()
}

func warn(pod, old *corev1.Pod) []string {
	switch {
	case old == nil:
		return append(podspec.WarnName(pod.Name, "the Pod's hostname"), podspec.Warn(pod)...)
	case maps.Equal(pod.Annotations, old.Annotations):
		return nil
	}
	return podspec.WarnScript(pod.Annotations)
}

// grace returns a Pod's deletion grace period in seconds. It is 0 for a Pod that is unscheduled or has finished.
func grace(pod *corev1.Pod, requested *int64) int64 {
	if requested == nil {
		requested = pod.Spec.TerminationGracePeriodSeconds
	}
	switch {
	case requested == nil, pod.Spec.NodeName == "", pods.IsFinished(pod):
		return 0
	case *requested < 0:
		return 1
	}
	return *requested
}
