package replicaset

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// Each flaw must outweigh all those after it together.
func TestOrderOfDeletion(t *testing.T) {
	now := time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	ago := func(d time.Duration) metav1.Time { return metav1.NewTime(now.Add(-d)) }
	flaws := []struct {
		name  string
		apply func(*corev1.Pod)
	}{
		{"unscheduled", func(p *corev1.Pod) { p.Spec.NodeName = "" }},
		{"pending", func(p *corev1.Pod) { p.Status.Phase = corev1.PodPending }},
		{"unknown", func(p *corev1.Pod) { p.Status.Phase = corev1.PodUnknown }},
		{"unready", func(p *corev1.Pod) { p.Status.Conditions[0].Status = corev1.ConditionFalse }},
		{"cheap", func(p *corev1.Pod) { p.Annotations = map[string]string{corev1.PodDeletionCost: "-1"} }},
		{"crowded", func(p *corev1.Pod) { p.Spec.NodeName = "crowded" }},
		{"lately ready", func(p *corev1.Pod) { p.Status.Conditions[0].LastTransitionTime = ago(time.Minute) }},
		{"restarted", func(p *corev1.Pod) { p.Status.ContainerStatuses = []corev1.ContainerStatus{{}, {RestartCount: 1}} }},
		{"sidecar restarted", func(p *corev1.Pod) { p.Status.InitContainerStatuses[1].RestartCount = 5 }},
		{"new", func(p *corev1.Pod) { p.CreationTimestamp = ago(2 * time.Hour) }},
		{"none", func(p *corev1.Pod) { p.Status.InitContainerStatuses[0].RestartCount = 9 }},
	}
	sound := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{CreationTimestamp: ago(24 * time.Hour)},
		Spec: corev1.PodSpec{NodeName: "quiet", InitContainers: []corev1.Container{
			{Name: "setup"}, {Name: "sidecar", RestartPolicy: ptr.To(corev1.ContainerRestartPolicyAlways)},
		}},
		Status: corev1.PodStatus{
			Phase:                 corev1.PodRunning,
			Conditions:            []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: ago(time.Hour)}},
			InitContainerStatuses: []corev1.ContainerStatus{{Name: "setup"}, {Name: "sidecar"}},
		},
	}
	for i, flaw := range flaws[:len(flaws)-1] {
		flawed, rival := sound.DeepCopy(), sound.DeepCopy()
		flaw.apply(flawed)
		for _, lesser := range slices.Backward(flaws[i+1:]) {
			lesser.apply(rival)
		}
		flawed.UID, rival.UID = "b", "a"
		order := []*corev1.Pod{rival, flawed}
		if sortForDeletion(order, map[string]int{"quiet": 1, "crowded": 2}, now); order[0] != flawed {
			t.Errorf("a Pod that is %s does not go before one with all the lesser flaws", flaw.name)
		}
	}
}
