package scheduler_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kubelet/kubelettest"
)

const zones = 3

// startZones starts a cluster in which the first third of the nodes, by name, are in one zone, and so on.
func startZones(t testing.TB, nodes int) *kubelettest.Cluster {
	c := kubelettest.Start(t, kinship.WithNodes(0))
	for i := range nodes {
		addNode(t, c, fmt.Sprintf("%d-%d", i%zones, i), fmt.Sprintf("pool: main, topology.kubernetes.io/zone: '%d'", i%zones))
	}
	return c
}

func addNode(t testing.TB, c *kubelettest.Cluster, name, labels string) {
	c.Settled(c.CoreV1().Nodes().Create(t.Context(), kubelettest.Decode[corev1.Node](fmt.Sprintf(
		`metadata: {name: '%s', labels: {kubernetes.io/hostname: '%[1]s', %s}},
		status: {capacity: {cpu: 64, memory: 256Gi, pods: 110}, conditions: [{type: Ready, status: 'True'}]}`, name, labels)),
		metav1.CreateOptions{}))
}

func replicate(t testing.TB, c *kubelettest.Cluster, name string, replicas int, spec string) {
	set := kubelettest.Decode[appsv1.ReplicaSet](fmt.Sprintf(`metadata: {name: %s}, spec: {replicas: %d, selector: {matchLabels: {app: %[1]s}},
		template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: app, image: 'app:1'}], %[3]s}}}`, name, replicas, spec))
	c.Settled(c.AppsV1().ReplicaSets("default").Create(t.Context(), set, metav1.CreateOptions{}))
}

func podsByNode(t testing.TB, c *kubelettest.Cluster, app string) map[string]int {
	counts := map[string]int{}
	for _, pod := range clustertest.Must(c.Pods.List(t.Context(), metav1.ListOptions{LabelSelector: "app=" + app})).Items {
		counts[pod.Spec.NodeName]++
	}
	return counts
}

func TestLargeClusterIsSampledEvenly(t *testing.T) {
	c := startZones(t, 150)
	replicate(t, c, "web", 90, "")
	byNode, byZone := podsByNode(t, c, "web"), map[string]int{}
	for node, count := range byNode {
		byZone[node[:1]] += count
	}
	if most := slices.Max(slices.Collect(maps.Values(byNode))); most != 1 || !maps.Equal(byZone, map[string]int{"0": 30, "1": 30, "2": 30}) {
		t.Errorf("a node has %d Pods, and the zones have %v; want 1, and 30 each", most, byZone)
	}
}

func TestEachPodFollowsItsOwnNodeSelection(t *testing.T) {
	c := startZones(t, zones)
	const zone = "topology.kubernetes.io/zone"
	selector := func(value string) string { return "nodeSelector: {" + zone + ": '" + value + "'}" }
	affinity := func(value string) string {
		return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
			"{nodeSelectorTerms: [{matchExpressions: [{key: " + zone + ", operator: In, values: ['" + value + "']}]}]}}}"
	}
	expect := func(name, spec, want string) {
		t.Helper()
		c.Run(name, "", spec)
		if got := c.Pod(name).Spec.NodeName; got != want {
			t.Errorf("Pod %s is on node %q, want %q", name, got, want)
		}
	}
	expect("a", selector("0"), "0-0")
	expect("b", selector("1"), "1-1")
	expect("c", affinity("2"), "2-2")
	expect("d", affinity("0"), "0-0")
	c.PatchNode("0-0", "metadata: {labels: {"+zone+": '1'}}")
	expect("e", affinity("0"), "")
}

// BenchmarkSpread makes a ReplicaSet available on a node for each ten Pods, with every controller on.
func BenchmarkSpread(b *testing.B) {
	const web = "labelSelector: {matchLabels: {app: web}}"
	for _, rule := range []struct{ name, spec string }{
		{"default", ""},
		{"required", "topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, " +
			"whenUnsatisfiable: DoNotSchedule, " + web + "}]"},
		{"selected", "nodeSelector: {pool: main}"},
		{"together", "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: " +
			"[{topologyKey: pool, " + web + "}]}}"},
		{"apart", "affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: " +
			"[{weight: 1, podAffinityTerm: {topologyKey: kubernetes.io/hostname, " + web + "}}]}}"},
	} {
		for _, replicas := range []int{1000, 10000} {
			b.Run(fmt.Sprint(rule.name, "/", replicas), func(b *testing.B) {
				for b.Loop() {
					b.StopTimer()
					c := startZones(b, replicas/10)
					b.StartTimer()
					replicate(b, c, "web", replicas, rule.spec)
					b.StopTimer()
					if byNode := podsByNode(b, c, "web"); byNode[""] > 0 || len(byNode) != replicas/10 {
						b.Fatalf("%d Pods have no node, and %d nodes have Pods", byNode[""], len(byNode))
					}
					b.StartTimer()
				}
			})
		}
	}
}
