// Package kubelettest has helpers that create, change and check Pods and Nodes. Each change waits for the cluster to settle.
package kubelettest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kube/pods"
)

// Cluster is a test's cluster, seen through its default namespace.
type Cluster struct {
	*clustertest.Cluster
	Pods typedcorev1.PodInterface
	t    testing.TB
}

// Start starts a cluster that ends with the test.
func Start(t testing.TB, options ...kinship.Option) *Cluster {
	t.Helper()
	c := clustertest.Start(t, options...)
	return &Cluster{c, c.CoreV1().Pods(metav1.NamespaceDefault), t}
}

// Decode returns the object whose fields are given in YAML's flow style, without the outer braces.
func Decode[T any](fields string) *T {
	obj := new(T)
	if err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), obj); err != nil {
		panic(err)
	}
	return obj
}

// Run creates a Pod. script is its annotations, as in "ready=false run-time=1s", and spec is as for
// Decode. The Pod has a container named app unless spec gives others, and is labelled app=NAME, where NAME
// is its name up to the first dash.
func (c *Cluster) Run(name, script, spec string) {
	app, _, _ := strings.Cut(name, "-")
	pod := &corev1.Pod{Spec: *Decode[corev1.PodSpec](spec)}
	pod.Name, pod.Labels = name, map[string]string{"app": app}
	for setting := range strings.FieldsSeq(script) {
		key, value, _ := strings.Cut(setting, "=")
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "kinship.dev/"+key, value)
	}
	if pod.Spec.Containers == nil {
		pod.Spec.Containers = []corev1.Container{{Name: "app", Image: "app:1"}}
	}
	c.Settled(c.Pods.Create(c.t.Context(), pod, metav1.CreateOptions{}))
}

// Settled takes the results of a write, which must have succeeded, and settles.
func (c *Cluster) Settled(_ any, err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
	c.Settle()
}

// Pod returns a Pod, which must exist.
func (c *Cluster) Pod(name string) *corev1.Pod {
	return clustertest.Must(c.Pods.Get(c.t.Context(), name, metav1.GetOptions{}))
}

// Delete deletes a Pod with its own grace period.
func (c *Cluster) Delete(name string) {
	c.Settled(nil, c.Pods.Delete(c.t.Context(), name, metav1.DeleteOptions{}))
}

// PatchPod applies a strategic merge patch, given as for Decode.
func (c *Cluster) PatchPod(name, fields string, subresource ...string) {
	c.Settled(c.Pods.Patch(c.t.Context(), name, types.StrategicMergePatchType, patch(fields), metav1.PatchOptions{}, subresource...))
}

// PatchNode is PatchPod for a Node.
func (c *Cluster) PatchNode(name, fields string, subresource ...string) {
	nodes := c.CoreV1().Nodes()
	c.Settled(nodes.Patch(c.t.Context(), name, types.StrategicMergePatchType, patch(fields), metav1.PatchOptions{}, subresource...))
}

func patch(fields string) []byte {
	return clustertest.Must(yaml.YAMLToJSON([]byte("{" + fields + "}")))
}

// Expect checks a Pod's state: "gone", or its phase, "ready" and "terminating" if it is, and each
// container's state and restarts, as in "Running ready app=running" or "Running app=CrashLoopBackOff*2".
func (c *Cluster) Expect(name, want string) {
	c.t.Helper()
	got := "gone"
	if pod, err := c.Pods.Get(c.t.Context(), name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		got = summary(clustertest.Must(pod, err))
	}
	if got != want {
		c.t.Fatalf("Pod %s is %q, want %q", name, got, want)
	}
}

func summary(pod *corev1.Pod) string {
	words := []string{string(pod.Status.Phase)}
	if pods.IsReady(pod) {
		words = append(words, "ready")
	}
	if pod.DeletionTimestamp != nil {
		words = append(words, "terminating")
	}
	for _, s := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses, pod.Status.EphemeralContainerStatuses) {
		state := "running"
		if s.State.Waiting != nil {
			state = s.State.Waiting.Reason
		} else if s.State.Terminated != nil {
			state = fmt.Sprint(s.State.Terminated.ExitCode)
		}
		if s.RestartCount > 0 {
			state += fmt.Sprintf("*%d", s.RestartCount)
		}
		words = append(words, s.Name+"="+state)
	}
	return strings.Join(words, " ")
}

// ExpectEvent checks that an object has an Event with the reason, whose message contains the text.
func (c *Cluster) ExpectEvent(name, reason, text string) {
	c.t.Helper()
	var seen []string
	about := metav1.ListOptions{FieldSelector: "involvedObject.name=" + name}
	for _, e := range clustertest.Must(c.CoreV1().Events("").List(c.t.Context(), about)).Items {
		if e.Reason == reason && strings.Contains(e.Message, text) {
			return
		}
		seen = append(seen, e.Reason+": "+e.Message)
	}
	c.t.Fatalf("%s has no Event %s with %q, but:\n%s", name, reason, text, cmp.Or(strings.Join(seen, "\n"), "none"))
}

// ExpectCondition checks a Pod's condition, given as "Status Reason".
func (c *Cluster) ExpectCondition(name string, kind corev1.PodConditionType, want string) {
	c.t.Helper()
	if got := pods.Condition(c.Pod(name), kind); got == nil || strings.TrimSpace(string(got.Status)+" "+got.Reason) != want {
		c.t.Fatalf("Pod %s has the condition %+v, want %s %s", name, got, kind, want)
	}
}
