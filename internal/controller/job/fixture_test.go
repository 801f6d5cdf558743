package job_test

import (
	"fmt"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

// fixture is a cluster with one Job, named work.
type fixture struct {
	*clustertest.Cluster
	t testing.TB
}

func newFixture(t testing.TB, options ...kinship.Option) fixture {
	f := fixture{clustertest.Start(t, options...), t}
	f.Settle()
	return f
}

// create makes the Job from its spec and its Pods' annotations, in YAML, and settles.
func (f fixture) create(spec, script string) fixture {
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "work"}}
	job.Spec.Template.Spec = corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "task", Image: "task:1"}},
	}
	for text, into := range map[string]any{"{" + spec + "}": &job.Spec, "annotations: {" + script + "}": &job.Spec.Template.ObjectMeta} {
		if err := yaml.UnmarshalStrict([]byte(text), into); err != nil {
			f.t.Fatal(err)
		}
	}
	clustertest.Must(f.BatchV1().Jobs("default").Create(f.t.Context(), job, metav1.CreateOptions{}))
	f.Settle()
	return f
}

func (f fixture) patchSpec(json string) {
	patch := []byte(`{"spec":` + json + `}`)
	clustertest.Must(f.BatchV1().Jobs("default").Patch(f.t.Context(), "work", types.MergePatchType, patch, metav1.PatchOptions{}))
	f.Settle()
}

func (f fixture) pods() []corev1.Pod {
	return clustertest.Must(f.CoreV1().Pods("default").List(f.t.Context(), metav1.ListOptions{})).Items
}

func (f fixture) deletePod(name string) {
	if err := f.CoreV1().Pods("default").Delete(f.t.Context(), name, metav1.DeleteOptions{}); err != nil {
		f.t.Fatal(err)
	}
	f.Settle()
}

func (f fixture) deleteJob(policy metav1.DeletionPropagation) {
	if err := f.BatchV1().Jobs("default").Delete(f.t.Context(), "work", metav1.DeleteOptions{PropagationPolicy: &policy}); err != nil {
		f.t.Fatal(err)
	}
	f.Settle()
}

// want checks the Job's counts that are not zero, and then the types of its true conditions.
func (f fixture) want(summary string) {
	f.t.Helper()
	status, got := clustertest.Must(f.BatchV1().Jobs("default").Get(f.t.Context(), "work", metav1.GetOptions{})).Status, ""
	names, uncounted := []string{"active", "terminating", "succeeded", "failed", "uncounted"}, status.UncountedTerminatedPods
	pending := int32(len(uncounted.Succeeded) + len(uncounted.Failed))
	for i, count := range []int32{status.Active, ptr.Deref(status.Terminating, 0), status.Succeeded, status.Failed, pending} {
		if count != 0 {
			got += fmt.Sprintf(" %s=%d", names[i], count)
		}
	}
	for _, condition := range status.Conditions {
		if condition.Status == corev1.ConditionTrue {
			got += " " + string(condition.Type)
		}
	}
	if got != " "+summary {
		f.t.Fatalf("at %v: got%s, want %s", f.Clock.Now(), got, summary)
	}
}
