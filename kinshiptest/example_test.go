package kinshiptest_test

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"kinship.dev/kinship/kinshiptest"
)

func Example() {
	t := &exampleT{} // In a test, this is its *testing.T.
	defer t.end()
	cluster := kinshiptest.Start(t, kinshiptest.WithManifests("testdata/config/rbac"))

	operator := kubernetes.NewForConfigOrDie(cluster.ServiceAccountConfig(t, "system", "controller-manager"))
	_, err := operator.CoreV1().ConfigMaps("system").List(t.Context(), metav1.ListOptions{})
	fmt.Println("list ConfigMaps:", err)
	_, err = operator.CoreV1().Secrets("system").List(t.Context(), metav1.ListOptions{})
	fmt.Println("list Secrets is forbidden:", apierrors.IsForbidden(err))
	// Output:
	// list ConfigMaps: <nil>
	// list Secrets is forbidden: true
}

func ExampleCluster_ScriptPods() {
	t := &exampleT{}
	defer t.end()
	cluster := kinshiptest.Start(t)
	pods := kubernetes.NewForConfigOrDie(cluster.Config()).CoreV1().Pods("default")

	cluster.ScriptPods(t, kinshiptest.Pods{Image: "backup:1"}, kinshiptest.PodScript{RunTime: time.Hour, ExitCode: 3})
	_, _ = pods.Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "backup"},
		Spec:       corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "main", Image: "backup:1"}}},
	}, metav1.CreateOptions{})
	for range 2 {
		cluster.Advance(t, 45*time.Minute)
		pod, _ := pods.Get(t.Context(), "backup", metav1.GetOptions{})
		fmt.Println(pod.Status.Phase)
	}
	// Output:
	// Running
	// Failed
}

func ExampleCluster_DeleteWithoutLeaks() {
	t := &exampleT{}
	defer t.end()
	cluster := kinshiptest.Start(t, kinshiptest.WithTimeout(50*time.Millisecond))
	core := kubernetes.NewForConfigOrDie(cluster.Config()).CoreV1()

	owner := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}
	owner, _ = core.ConfigMaps("default").Create(t.Context(), owner, metav1.CreateOptions{})
	// An operator creates these Secrets for it, but forgets their owner references.
	for _, name := range []string{"backup", "password"} {
		_, _ = core.Secrets("default").Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	}
	cluster.DeleteWithoutLeaks(t, owner, "Secret/default/backup")
	// Output:
	// kinshiptest: 50ms after the delete of ConfigMap default/shop, the cluster still has 1 object that should have gone:
	// - Secret default/password has no owner reference.
}

// exampleT stands in for *testing.T, which an example does not have. It prints the first paragraph of a failure.
type exampleT struct {
	testing.TB
	cleanups []func()
}

func (*exampleT) Helper()                  {}
func (*exampleT) Failed() bool             { return false }
func (*exampleT) Output() io.Writer        { return io.Discard }
func (*exampleT) Context() context.Context { return context.Background() }
func (t *exampleT) Cleanup(f func())       { t.cleanups = append(t.cleanups, f) }

func (*exampleT) Fatalf(format string, args ...any) {
	summary, _, _ := strings.Cut(fmt.Sprintf(format, args...), "\n\n")
	fmt.Println(summary)
}

func (t *exampleT) end() {
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
}
