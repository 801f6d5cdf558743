package pod

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/kube/release"
)

func plainPod() *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web-1", Labels: map[string]string{"app": "web"}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name: "web", Image: "nginx:1.27", Ports: []corev1.ContainerPort{{ContainerPort: 80}},
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")}},
		}}},
	}
}

func TestAPageSizeThatOverflowsIsRefused(t *testing.T) {
	pod := plainPod()
	pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{"hugepages-1e30": resource.MustParse("1")}
	defaultPod(release.Release{}, pod)
	if errs := podRules(release.Release{}).ValidateCreate(pod); !strings.Contains(fmt.Sprint(errs), "not positive integer multiple") {
		t.Errorf("got %v", errs)
	}
}

func TestOnlyAPodThatMayBeRunningGetsGrace(t *testing.T) {
	for name, c := range map[string]struct {
		node      string
		phase     corev1.PodPhase
		requested *int64
		want      int64
	}{
		"the spec's":    {"n", corev1.PodRunning, nil, 30},
		"the request's": {"n", corev1.PodPending, new(int64(90)), 90},
		"negative":      {"n", corev1.PodRunning, new(int64(-5)), 1},
		"unscheduled":   {"", corev1.PodPending, new(int64(90)), 0},
		"succeeded":     {"n", corev1.PodSucceeded, nil, 0},
		"failed":        {"n", corev1.PodFailed, new(int64(-5)), 0},
	} {
		pod := plainPod()
		defaultPod(release.Release{}, pod)
		pod.Spec.NodeName, pod.Status.Phase = c.node, c.phase
		if got := grace(pod, c.requested); got != c.want {
			t.Errorf("%s: grace is %d, want %d", name, got, c.want)
		}
	}
}

func TestAMalformedScriptIsNamedInAWarning(t *testing.T) {
	pod := plainPod()
	pod.Annotations = map[string]string{"kinship.dev/ready": "no"}
	template := &corev1.PodTemplate{Template: corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}}
	for name, warnings := range map[string][]string{
		"create": warn(pod, nil), "update": warn(pod, plainPod()), "template": templateRules(release.Release{}).Warn(template, nil),
	} {
		if len(warnings) != 1 || !strings.HasPrefix(warnings[0], "kinship: annotation kinship.dev/ready") {
			t.Errorf("%s: warnings are %q", name, warnings)
		}
	}
}

// BenchmarkCreate includes the copy that gives each round a fresh Pod.
func BenchmarkCreate(b *testing.B) {
	rules, sent := podRules(release.Release{}), plainPod()
	for b.Loop() {
		pod := sent.DeepCopy()
		rules.Default(pod)
		rules.PrepareCreate(pod, time.Time{})
		if errs := rules.ValidateCreate(pod); errs != nil || rules.Warn(pod, nil) != nil {
			b.Fatal("the Pod is not plain:", errs)
		}
	}
}

func BenchmarkStatusUpdate(b *testing.B) {
	rules, old := podRules(release.Release{}), plainPod()
	rules.Default(old)
	rules.PrepareCreate(old, time.Time{})
	pod, status := old.DeepCopy(), rules.Updates["status"]
	pod.Status.PodIP = "10.244.0.1"
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled}, {Type: corev1.PodInitialized}, {Type: corev1.PodReady}}
	for b.Loop() {
		rules.Default(pod)
		status.Prepare(pod, old)
		if errs := status.Validate(pod, old); errs != nil {
			b.Fatal(errs)
		}
	}
}
