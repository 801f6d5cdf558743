package scheduler

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestCensusEqualsARecount(t *testing.T) {
	const nodes, zones = 9, 3
	random, c := rand.New(rand.NewPCG(1, 2)), newNodeCache()
	for i := range nodes {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i), Labels: map[string]string{"zone": fmt.Sprint(i % zones)}}}
		c.setNode(node.Name, node)
	}
	running := c.currentLayout().census(question{
		topologyKey: "zone",
		matches:     func(g *podGroup) bool { return g.labels["app"] == "0" },
		among:       func() set[*podGroup] { return nil },
		ignores:     func(node *corev1.Node) bool { return node.Name == "0" },
	})
	counted := map[types.UID]int{}
	for step := range 2000 {
		uid, app, node := types.UID(fmt.Sprint(random.IntN(30))), random.IntN(2), random.IntN(nodes+1) // The last node does not exist.
		delete(counted, uid)
		if random.IntN(3) == 0 {
			c.remove(uid)
		} else {
			c.add(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: uid, Labels: map[string]string{"app": fmt.Sprint(app)}}}, fmt.Sprint(node))
			if app == 0 && node != 0 && node != nodes {
				counted[uid] = node % zones
			}
		}
		want := make([]int64, zones)
		for _, zone := range counted {
			want[zone]++
		}
		if !slices.Equal(running.counts, want) || running.fewest != slices.Min(want) || running.total != int64(len(counted)) {
			t.Fatalf("step %d: the census has %v, fewest %d, total %d; want %v", step, running.counts, running.fewest, running.total, want)
		}
	}
	for uid := range c.podInfos {
		c.remove(uid)
	}
	if len(c.groups.byKey)+len(c.groups.byLabel) > 0 || len(c.nodeInfos) != nodes {
		t.Errorf("%d groups, %d labels and %d nodes are left", len(c.groups.byKey), len(c.groups.byLabel), len(c.nodeInfos))
	}
}
