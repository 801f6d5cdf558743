package endpointslice_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kube/pods"
)

// web is a cluster with a Service of that name.
type web struct {
	*clustertest.Cluster
	t testing.TB
}

func start(t testing.TB, options ...kinship.Option) web {
	w := web{clustertest.Start(t, options...), t}
	clustertest.Must(w.CoreV1().Services("default").Create(t.Context(), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Spec: corev1.ServiceSpec{
			Selector: map[string]string{"app": "web"},
			Ports:    []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromString("main")}},
		},
	}, metav1.CreateOptions{}))
	return w
}

func template(port int32) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "web"}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{
			{Name: "web", Image: "web:1", Ports: []corev1.ContainerPort{{Name: "main", ContainerPort: port}}},
		}},
	}
}

func (w web) replicate(count int32) {
	clustertest.Must(w.AppsV1().ReplicaSets("default").Create(w.t.Context(), &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Spec:       appsv1.ReplicaSetSpec{Replicas: &count, Selector: metav1.SetAsLabelSelector(template(80).Labels), Template: template(80)},
	}, metav1.CreateOptions{}))
	w.Settle()
}

// addPod creates a Pod, and plays its node.
func (w web) addPod(number int, port int32) string {
	api, name := w.CoreV1().Pods("default"), fmt.Sprint("web-", number)
	pod := &corev1.Pod{ObjectMeta: template(port).ObjectMeta, Spec: template(port).Spec}
	pod.Name, pod.Spec.NodeName = name, "host"
	clustertest.Must(api.Create(w.t.Context(), pod, metav1.CreateOptions{}))
	const ready = `{"status": {"podIP": "10.1.%d.%d", "conditions": [{"type": "Ready", "status": "True"}]}}`
	w.patchPod(name, fmt.Sprintf(ready, number/250, number%250+1), "status")
	return name
}

func (w web) patchPod(name, patch string, subresource ...string) {
	podClient := w.CoreV1().Pods("default")
	clustertest.Must(podClient.Patch(w.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...))
}

func (w web) addNode(labels map[string]string) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "host", Labels: labels}}
	clustertest.Must(w.CoreV1().Nodes().Create(w.t.Context(), node, metav1.CreateOptions{}))
}

func (w web) slices() []discoveryv1.EndpointSlice {
	ofService := metav1.ListOptions{LabelSelector: "kubernetes.io/service-name=web"}
	return clustertest.Must(w.DiscoveryV1().EndpointSlices("default").List(w.t.Context(), ofService)).Items
}

// check compares the settled slices with the Pods.
func (w web) check() {
	w.t.Helper()
	w.Settle()
	var want, got []string
	for _, pod := range clustertest.Must(w.CoreV1().Pods("default").List(w.t.Context(), metav1.ListOptions{LabelSelector: "app=web"})).Items {
		serving, terminating := pods.IsReady(&pod), pod.DeletionTimestamp != nil
		port := pod.Spec.Containers[0].Ports[0].ContainerPort
		want = append(want, fmt.Sprintln(pod.Name, pod.Status.PodIP, port, serving && !terminating, serving, terminating))
	}
	all := w.slices()
	for _, slice := range all {
		if count := len(slice.Endpoints); count > 100 || count == 0 && len(all) > 1 {
			w.t.Errorf("one of %d slices has %d endpoints", len(all), count)
		}
		for _, e := range slice.Endpoints {
			ready, serving, terminating := *e.Conditions.Ready, *e.Conditions.Serving, *e.Conditions.Terminating
			got = append(got, fmt.Sprintln(e.TargetRef.Name, e.Addresses[0], *slice.Ports[0].Port, ready, serving, terminating))
		}
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		w.t.Fatalf("endpoints (-Pods +slices):\n%s", diff)
	}
}

func TestSlicesFollowRandomChangesAndTampering(t *testing.T) {
	w := start(t, kinship.WithControllers("endpointslice"))
	w.addNode(nil)
	random, api := rand.New(rand.NewPCG(1, 2)), w.DiscoveryV1().EndpointSlices("default")
	var names []string
	for i := range 160 {
		names = append(names, w.addPod(i, 80))
	}
	for step := range 200 {
		i := random.IntN(len(names))
		switch random.IntN(7) {
		case 0:
			names = append(names, w.addPod(1000+step, 80+random.Int32N(2)))
		case 1:
			w.patchPod(names[i], fmt.Sprintf(`{"metadata": {"labels": {"app": %q}}}`, []string{"web", "other"}[random.IntN(2)]))
		case 2:
			ready := []string{"True", "False"}[random.IntN(2)]
			w.patchPod(names[i], fmt.Sprintf(`{"status": {"conditions": [{"type": "Ready", "status": %q}]}}`, ready), "status")
		case 3:
			// With no node to confirm it, a Pod that has a grace period stays terminating.
			if err := w.CoreV1().Pods("default").Delete(t.Context(), names[i], *metav1.NewDeleteOptions(random.Int64N(2))); err != nil {
				t.Fatal(err)
			}
			names = slices.Delete(names, i, i+1)
		case 4:
			w.check()
			all := w.slices()
			target, source := all[random.IntN(len(all))], all[random.IntN(len(all))]
			target.Endpoints = slices.Concat(target.Endpoints[1:], source.Endpoints[:1])
			clustertest.Must(api.Update(t.Context(), &target, metav1.UpdateOptions{}))
		case 5:
			w.check()
			all := w.slices()
			if err := api.Delete(t.Context(), all[random.IntN(len(all))].Name, metav1.DeleteOptions{}); err != nil {
				t.Fatal(err)
			}
		}
	}
	w.check()
}

func TestOnePodsChangeRewritesOneSlice(t *testing.T) {
	w := start(t)
	w.replicate(450)
	w.check()
	before := w.slices()
	w.patchPod(before[0].Endpoints[0].TargetRef.Name, `{"metadata": {"annotations": {"kinship.dev/ready": "false"}}}`)
	w.check()
	rewritten := slices.DeleteFunc(w.slices(), func(after discoveryv1.EndpointSlice) bool {
		return slices.ContainsFunc(before, func(s discoveryv1.EndpointSlice) bool { return s.ResourceVersion == after.ResourceVersion })
	})
	if len(rewritten) != 1 {
		t.Errorf("%d of %d slices were rewritten, want 1", len(rewritten), len(before))
	}
}

func TestEndpointWaitsForItsNodeAndTakesItsZone(t *testing.T) {
	w := start(t, kinship.WithControllers("endpointslice"))
	sameNode := []byte(`{"spec": {"trafficDistribution": "PreferSameNode"}}`)
	clustertest.Must(w.CoreV1().Services("default").Patch(t.Context(), "web", types.MergePatchType, sameNode, metav1.PatchOptions{}))
	w.addPod(1, 80)
	w.Settle()
	if listed := w.slices()[0].Endpoints; len(listed) > 0 {
		t.Errorf("a Pod on an unknown node is listed: %v", listed)
	}
	w.addNode(map[string]string{corev1.LabelTopologyZone: "east"})
	w.check()
	endpoint := w.slices()[0].Endpoints[0]
	want := &discoveryv1.EndpointHints{ForZones: []discoveryv1.ForZone{{Name: "east"}}, ForNodes: []discoveryv1.ForNode{{Name: "host"}}}
	if ptr.Deref(endpoint.Zone, "") != "east" || !cmp.Equal(endpoint.Hints, want) {
		t.Errorf("got %v, want it in the zone east with hints %v", &endpoint, want)
	}
}

func TestDeletionPoliciesReachTheSlices(t *testing.T) {
	for policy, left := range map[metav1.DeletionPropagation]int{"Background": 0, "Foreground": 0, "Orphan": 1} {
		w := start(t)
		w.replicate(2)
		if err := w.CoreV1().Services("default").Delete(t.Context(), "web", metav1.DeleteOptions{PropagationPolicy: &policy}); err != nil {
			t.Fatal(err)
		}
		w.Settle()
		if got := len(w.slices()); got != left {
			t.Errorf("%s: %d slices are left, want %d", policy, got, left)
		}
	}
}

func TestEndpointsAreCutAtAThousandAndPreferReadyPods(t *testing.T) {
	w := start(t)
	w.replicate(1002)
	for _, want := range []string{"1000 0 truncated", "1000 0 truncated", "1000 0 truncated", "999 1 truncated"} {
		endpoints := clustertest.Must(w.CoreV1().Endpoints("default").Get(t.Context(), "web", metav1.GetOptions{}))
		subset := endpoints.Subsets[0]
		got := fmt.Sprint(len(subset.Addresses), len(subset.NotReadyAddresses), " ", endpoints.Annotations[corev1.EndpointsOverCapacity])
		if got != want {
			t.Fatalf("ready, not ready and annotation: got %s, want %s", got, want)
		}
		w.patchPod(subset.Addresses[0].TargetRef.Name, `{"metadata": {"annotations": {"kinship.dev/ready": "false"}}}`)
		w.Settle()
	}
}

// BenchmarkLargeService shows that the time for each Pod does not grow with their number.
func BenchmarkLargeService(b *testing.B) {
	for _, count := range []int32{5000, 50000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				w := start(b)
				w.replicate(count)
				if err := w.Stop(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N)/float64(count), "µs/Pod")
		})
	}
}
