package daemonset_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

const namespace = metav1.NamespaceDefault

// A fixture is a cluster with a DaemonSet named agent.
type fixture struct {
	*clustertest.Cluster
	t testing.TB
}

// start takes the fields of the set's spec, other than its selector and template, as YAML.
func start(t testing.TB, nodes int, fields string) fixture {
	f := fixture{clustertest.Start(t, kinship.WithNodes(nodes)), t}
	set := clustertest.Must(yaml.YAMLToJSON([]byte(`{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {
		selector: {matchLabels: {app: agent}},
		template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: agent, image: v1}]}}, ` + fields + `}}`)))
	f.Settle()
	clustertest.Must(f.AppsV1().RESTClient().Post().Namespace(namespace).Resource("daemonsets").
		SetHeader("Content-Type", "application/json").Body(set).DoRaw(t.Context()))
	f.Settle()
	return f
}

func (f fixture) setImage(image string) {
	patch := fmt.Appendf(nil, `[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": %q}]`, image)
	clustertest.Must(f.AppsV1().DaemonSets(namespace).Patch(f.t.Context(), "agent", types.JSONPatchType, patch, metav1.PatchOptions{}))
	f.Settle()
}

func (f fixture) status() appsv1.DaemonSetStatus {
	return clustertest.Must(f.AppsV1().DaemonSets(namespace).Get(f.t.Context(), "agent", metav1.GetOptions{})).Status
}

func (f fixture) pods() []corev1.Pod {
	return clustertest.Must(f.CoreV1().Pods(namespace).List(f.t.Context(), metav1.ListOptions{})).Items
}

// expect compares the Pods, each written as its node's number and its image.
func (f fixture) expect(want string) {
	f.t.Helper()
	var got []string
	for _, pod := range f.pods() {
		got = append(got, strings.TrimPrefix(pod.Spec.NodeName, "node-")+":"+pod.Spec.Containers[0].Image)
	}
	if slices.Sort(got); strings.Join(got, " ") != want {
		f.t.Fatalf("the Pods are %s, want [%s]", got, want)
	}
}

func TestUpdateWaitsForMinReadySeconds(t *testing.T) {
	for name, test := range map[string]struct {
		limits string
		steps  []string
	}{
		"maxUnavailable": {"maxUnavailable: 2", []string{"1:v2 2:v2 3:v1", "1:v2 2:v2 3:v2"}},
		"maxSurge":       {"maxUnavailable: 0, maxSurge: 50%", []string{"1:v1 1:v2 2:v1 2:v2 3:v1", "1:v2 2:v2 3:v1 3:v2", "1:v2 2:v2 3:v2"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, 3, "minReadySeconds: 10, updateStrategy: {rollingUpdate: {"+test.limits+"}}")
			if status := f.status(); status.NumberReady != 3 || status.NumberUnavailable != 3 {
				t.Errorf("status is %+v, want 3 that are ready but unavailable", status)
			}
			f.Advance(10 * time.Second)
			f.setImage("v2")
			for _, step := range test.steps {
				f.Advance(9 * time.Second)
				f.expect(step)
				f.Advance(time.Second)
			}
			if status := f.status(); status.NumberAvailable != 3 || status.UpdatedNumberScheduled != 3 {
				t.Errorf("status is %+v, want 3 that are available and updated", status)
			}
		})
	}
}

func TestFailedPodsAreReplacedWithBackOff(t *testing.T) {
	f := start(t, 1, "")
	failAndExpectWait := func(wait time.Duration) {
		t.Helper()
		failed := f.pods()[0].Name
		patch := []byte(`{"status": {"phase": "Failed"}}`)
		clustertest.Must(f.CoreV1().Pods(namespace).Patch(t.Context(), failed, types.MergePatchType, patch, metav1.PatchOptions{}, "status"))
		if wait > 0 {
			if f.Advance(wait - time.Millisecond); f.pods()[0].Name != failed {
				t.Fatalf("the Pod was replaced before %v", wait)
			}
		}
		f.Advance(min(wait, time.Millisecond))
		if f.expect("1:v1"); f.pods()[0].Name == failed {
			t.Fatalf("the Pod was not replaced after %v", wait)
		}
	}
	for _, seconds := range []time.Duration{0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 900, 900} {
		failAndExpectWait(seconds * time.Second)
	}
	f.Advance(time.Hour)
	failAndExpectWait(0)
	failAndExpectWait(time.Second)
}

func TestNodesComeAndGo(t *testing.T) {
	f := start(t, 1, "")
	// It has no room, so its Pod stays unbound, and only this controller can remove that.
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node-9"}}
	node.Status.Allocatable = corev1.ResourceList{corev1.ResourcePods: {}}
	clustertest.Must(f.CoreV1().Nodes().Create(t.Context(), node, metav1.CreateOptions{}))
	untaint := []byte(`{"spec": {"taints": null}}`)
	clustertest.Must(f.CoreV1().Nodes().Patch(t.Context(), node.Name, types.MergePatchType, untaint, metav1.PatchOptions{}))
	f.Settle()
	if status := f.status(); status.DesiredNumberScheduled != 2 || status.CurrentNumberScheduled != 2 {
		t.Errorf("status is %+v, want 2 desired and scheduled", status)
	}
	if err := f.CoreV1().Nodes().Delete(t.Context(), node.Name, metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	f.Settle()
	f.expect("1:v1")
	if status := f.status(); status.DesiredNumberScheduled != 1 || status.NumberUnavailable != 0 {
		t.Errorf("status is %+v, want 1 desired and none unavailable", status)
	}
}

func TestCopiesOfARevisionAreMergedWithoutARollout(t *testing.T) {
	f := start(t, 1, "")
	before, revisions := f.pods()[0].Name, f.AppsV1().ControllerRevisions(namespace)
	original := clustertest.Must(revisions.List(t.Context(), metav1.ListOptions{})).Items[0]
	meta := metav1.ObjectMeta{Name: "agent-copy", Labels: map[string]string{"app": "agent", appsv1.ControllerRevisionHashLabelKey: "copy"}}
	duplicate := &appsv1.ControllerRevision{ObjectMeta: meta, Data: original.Data, Revision: 7}
	clustertest.Must(revisions.Create(t.Context(), duplicate, metav1.CreateOptions{}))
	f.Settle()
	if left := clustertest.Must(revisions.List(t.Context(), metav1.ListOptions{})).Items; len(left) != 1 || left[0].Name != meta.Name {
		t.Errorf("the revisions are %v, want only the copy", left)
	}
	if pod := f.pods()[0]; pod.Name != before || pod.Labels[appsv1.ControllerRevisionHashLabelKey] != "copy" {
		t.Errorf("the Pod is %s with %v, want %s with the copy's hash", pod.Name, pod.Labels, before)
	}
}

// BenchmarkUpdate starts a Pod on each node, and updates them one at a time. The cost of each must not
// grow with their number.
func BenchmarkUpdate(b *testing.B) {
	for _, nodes := range []int{500, 5000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			for b.Loop() {
				f := start(b, nodes, "")
				f.setImage("v2")
				if status := f.status(); int(status.UpdatedNumberScheduled) != nodes {
					b.Fatalf("status is %+v", status)
				}
			}
		})
	}
}
