package admission

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// lostNodeSeconds is how long, by default, a Pod stays on a node that is not ready or unreachable.
const lostNodeSeconds = 300

func tolerateLostNodes(_ context.Context, pod, _ *corev1.Pod) error {
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		tolerates := func(t corev1.Toleration) bool {
			return (t.Key == key || t.Key == "") && (t.Effect == corev1.TaintEffectNoExecute || t.Effect == "")
		}
		if !slices.ContainsFunc(pod.Spec.Tolerations, tolerates) {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{
				Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: ptr.To[int64](lostNodeSeconds),
			})
		}
	}
	return nil
}

// withoutRedundant drops each toleration that another one covers. Of equal ones, it keeps the first.
func withoutRedundant(all []corev1.Toleration) (kept []corev1.Toleration) {
	for i, t := range all {
		if slices.ContainsFunc(kept, func(earlier corev1.Toleration) bool { return areEqual(earlier, t) || covers(earlier, t) }) {
			continue
		}
		if !slices.ContainsFunc(all[i+1:], func(later corev1.Toleration) bool { return covers(later, t) && !areEqual(later, t) }) {
			kept = append(kept, t)
		}
	}
	return kept
}

func areEqual(a, b corev1.Toleration) bool {
	return a.MatchToleration(&b) && ptr.Equal(a.TolerationSeconds, b.TolerationSeconds)
}

// covers reports whether wide tolerates every taint that narrow does, for at least as long. As in Kubernetes, a toleration of
// one value covers only one that spells out the operator Equal.
func covers(wide, narrow corev1.Toleration) bool {
	anyValue := wide.Operator == corev1.TolerationOpExists
	sameValue := (wide.Operator == "" || wide.Operator == corev1.TolerationOpEqual) &&
		narrow.Operator == corev1.TolerationOpEqual && wide.Value == narrow.Value
	endsSooner := wide.Effect == corev1.TaintEffectNoExecute && wide.TolerationSeconds != nil &&
		(narrow.TolerationSeconds == nil || *narrow.TolerationSeconds > *wide.TolerationSeconds)
	return (wide.Key == narrow.Key || wide.Key == "" && anyValue) && (wide.Effect == narrow.Effect || wide.Effect == "") &&
		(anyValue || sameValue) && !endsSooner
}
