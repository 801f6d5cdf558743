package kinshiptest_test

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/kinshiptest"
)

// fakeT records a failure instead of failing the real test.
type fakeT struct {
	testing.TB
	mu       sync.Mutex
	printed  strings.Builder
	failed   bool
	cleanups []func()
}

// runFake runs a test and its cleanup functions as package testing would.
func runFake(t *testing.T, test func(testing.TB)) *fakeT {
	fake := &fakeT{TB: t}
	run := func(f func()) {
		var done sync.WaitGroup
		done.Go(f)
		done.Wait()
	}
	run(func() { test(fake) })
	for _, cleanup := range slices.Backward(fake.cleanups) {
		run(cleanup)
	}
	return fake
}

func (f *fakeT) Write(text []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.printed.Write(text)
}

func (f *fakeT) Output() io.Writer               { return f }
func (f *fakeT) Cleanup(cleanup func())          { f.cleanups = append(f.cleanups, cleanup) }
func (f *fakeT) Failed() bool                    { return f.failed }
func (f *fakeT) Fail()                           { f.failed = true }
func (f *fakeT) Logf(format string, args ...any) { fmt.Fprintf(f, format+"\n", args...) }

func (f *fakeT) Errorf(format string, args ...any) {
	f.Logf(format, args...)
	f.Fail()
}

func (f *fakeT) Fatalf(format string, args ...any) {
	f.Errorf(format, args...)
	runtime.Goexit()
}

// wantFailure runs a test that must fail and print every string in want. It returns the output.
func wantFailure(t *testing.T, test func(testing.TB), want ...string) string {
	t.Helper()
	fake := runFake(t, test)
	printed := fake.printed.String()
	t.Log(printed)
	if !fake.failed {
		t.Error("the test passed")
	}
	for _, text := range want {
		if !strings.Contains(printed, text) {
			t.Errorf("the test did not print %q", text)
		}
	}
	return printed
}

type fixture struct {
	*kinshiptest.Cluster
	*kubernetes.Clientset
}

func start(t testing.TB, options ...kinshiptest.Option) fixture {
	cluster := kinshiptest.Start(t, options...)
	return fixture{cluster, kubernetes.NewForConfigOrDie(cluster.Config())}
}

var ctx = context.Background()

func must[T any](result T, err error) T { return clustertest.Must(result, err) }

// named returns metadata in the default namespace, with owner references to ConfigMaps.
func named(name string, owners ...*corev1.ConfigMap) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Namespace: "default", Name: name}
	for _, owner := range owners {
		meta.OwnerReferences = append(meta.OwnerReferences, metav1.OwnerReference{
			APIVersion: "v1", Kind: "ConfigMap", Name: owner.Name, UID: owner.UID, BlockOwnerDeletion: new(true),
		})
	}
	return meta
}

func withFinalizer(meta metav1.ObjectMeta) metav1.ObjectMeta {
	meta.Finalizers = []string{"example.com/hold"}
	return meta
}

func (f fixture) configMap(meta metav1.ObjectMeta) *corev1.ConfigMap {
	return must(f.CoreV1().ConfigMaps(meta.Namespace).Create(ctx, &corev1.ConfigMap{ObjectMeta: meta}, metav1.CreateOptions{}))
}

func template(name string, restart corev1.RestartPolicy) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": name}, Annotations: map[string]string{"note": "kept"}},
		Spec:       corev1.PodSpec{RestartPolicy: restart, Containers: []corev1.Container{{Name: "main", Image: name + ":1"}}},
	}
}

func (f fixture) deployment(meta metav1.ObjectMeta) {
	pod := template(meta.Name, corev1.RestartPolicyAlways)
	must(f.AppsV1().Deployments(meta.Namespace).Create(ctx, &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(2)), Selector: &metav1.LabelSelector{MatchLabels: pod.Labels}, Template: pod,
	}}, metav1.CreateOptions{}))
}

func (f fixture) pods(app string) []corev1.Pod {
	return must(f.CoreV1().Pods("").List(ctx, metav1.ListOptions{LabelSelector: "app=" + app})).Items
}

func (f fixture) wantReady(t testing.TB, deployment string, want int32) {
	t.Helper()
	if got := must(f.AppsV1().Deployments("default").Get(ctx, deployment, metav1.GetOptions{})).Status.ReadyReplicas; got != want {
		t.Errorf("%s has %d ready replicas, want %d", deployment, got, want)
	}
}
