package autoscaler

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestPodsWithoutUsableReadingsDampTheChange(t *testing.T) {
	now := time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	type member struct {
		change func(*corev1.Pod)
		// used is in percent of the request. It is negative if the Pod has no reading.
		used int64
	}
	readiness := func(status corev1.ConditionStatus, age, since time.Duration) func(*corev1.Pod) {
		return func(pod *corev1.Pod) {
			pod.Status.StartTime = new(metav1.NewTime(now.Add(-age)))
			changed := metav1.NewTime(now.Add(-since))
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: status, LastTransitionTime: changed}}
		}
	}
	ready := readiness(corev1.ConditionTrue, time.Hour, time.Hour)
	justReady := readiness(corev1.ConditionTrue, time.Minute, time.Second)
	neverReady := readiness(corev1.ConditionFalse, time.Hour, time.Hour)
	onceReady := readiness(corev1.ConditionFalse, time.Hour, time.Minute)
	pending := func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodPending }
	failed := func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodFailed }

	for name, test := range map[string]struct {
		pods []member
		want int32
	}{
		"all count":                           {[]member{{ready, 100}, {ready, 100}}, 4},
		"within the tolerance":                {[]member{{ready, 54}, {ready, 54}}, 2},
		"a pending Pod uses nothing":          {[]member{{ready, 160}, {pending, -1}}, 4},
		"which may cancel the scale-up":       {[]member{{ready, 80}, {pending, -1}}, 2},
		"it has no part in a scale-down":      {[]member{{ready, 20}, {ready, 20}, {pending, -1}}, 1},
		"a missing Pod uses nothing going up": {[]member{{ready, 130}, {ready, -1}}, 3},
		"and its request going down":          {[]member{{ready, 1}, {ready, 1}, {ready, 1}, {ready, -1}}, 2},
		"which never turns the direction":     {[]member{{ready, 40}, {ready, -1}}, 2},
		"a Pod's start-up is not load":        {[]member{{ready, 50}, {justReady, 900}}, 2},
		"nor is that of one never ready":      {[]member{{ready, 50}, {neverReady, 900}}, 2},
		"one that was ready counts":           {[]member{{ready, 50}, {onceReady, 150}}, 4},
		"a failed Pod does not":               {[]member{{ready, 150}, {failed, 900}}, 3},
	} {
		w, readings := workload{wanted: int32(len(test.pods)), tolerance: tolerance{0.1, 0.1}}, map[string]reading{}
		for i, m := range test.pods {
			requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}
			pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}}}}
			pod.Name = string(rune('a' + i))
			m.change(pod)
			if w.pods = append(w.pods, pod); m.used >= 0 {
				readings[pod.Name] = reading{m.used, now, 15 * time.Second}
			}
		}
		if got, _, err := (&evaluation{now: now}).fromUtilization(w, readings, corev1.ResourceCPU, "", 50); got != test.want || err != nil {
			t.Errorf("%s: got %d, %v, want %d", name, got, err, test.want)
		}
	}
}
