package view

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/snapshottest"
)

// randomMoment has wide families, several owners, cycles, absent owners and finalizers.
func randomMoment(t *testing.T, seed uint64) *Moment {
	random := rand.New(rand.NewPCG(seed, 0))
	size, owners := 2+random.IntN(300), 1+random.IntN(40)
	kind := func(i int) string { return []string{"ConfigMap", "Secret"}[i%2] }
	var items []string
	for i := range size {
		var refs, finalizers []string
		for _, owner := range random.Perm(owners)[:min(owners, random.IntN(3))] {
			refs = append(refs, fmt.Sprintf(`{"apiVersion": "v1", "kind": %q, "name": "o%d", "uid": "o%[2]d", "blockOwnerDeletion": %t}`,
				kind(owner), owner, random.IntN(2) == 0))
		}
		if random.IntN(10) == 0 {
			finalizers = []string{`"example.com/hold"`}
		}
		items = append(items, fmt.Sprintf(`{"apiVersion": "v1", "kind": %q, `+
			`"metadata": {"namespace": "ns", "name": "o%d", "uid": "o%[2]d", "ownerReferences": [%s], "finalizers": [%s]}}`,
			kind(i), i, strings.Join(refs, ","), strings.Join(finalizers, ",")))
	}
	return NewMoment(snapshottest.Complete(t, `{"apiVersion": "v1", "kind": "List", "items": [`+strings.Join(items, ",")+"]}"), nil, nil)
}

// tallyOf counts a drawing's objects by their mark, else their state, and checks that it can be drawn.
func tallyOf(t *testing.T, drawing Drawing) (counts map[string]int, objects int) {
	t.Helper()
	counts = map[string]int{}
	ids := map[string]bool{}
	for _, node := range drawing.Nodes {
		if ids[node.ID] {
			t.Errorf("%s is drawn twice", node.ID)
		}
		if ids[node.ID] = true; node.Fold != nil {
			objects += node.Fold.Members.Total
			for _, tally := range node.Fold.Tallies {
				counts[tally.Label] += tally.Count
			}
			continue
		}
		objects++
		if node.Mark != "" {
			counts[string(node.Mark)]++
		} else {
			counts[string(node.State)]++
		}
	}
	for _, edge := range drawing.Edges {
		if !ids[edge.From] || !ids[edge.To] {
			t.Errorf("the edge %v lacks an end", edge)
		}
	}
	if most := maxNodes + maxPinned + 2*familiesShown; len(ids) > most {
		t.Errorf("%d nodes are drawn, of at most %d", len(ids), most)
	}
	return counts, objects
}

func isDrawn(drawing Drawing, id string) bool {
	return slices.ContainsFunc(drawing.Nodes, func(node Node) bool { return node.ID == id })
}

func TestFoldingLosesNoObject(t *testing.T) {
	for seed := range uint64(60) {
		m := randomMoment(t, seed)
		selected := string(m.Objects()[len(m.Objects())-1].UID)
		drawing := m.Graph(Filter{Unrelated: true}, Unfolding{Selected: selected}).Drawing
		if counts, drawn := tallyOf(t, drawing); drawn-counts[string(Absent)] != len(m.Objects()) || !isDrawn(drawing, selected) {
			t.Errorf("seed %d: of %d objects, %d are drawn (%v), and the selected one: %t", seed, len(m.Objects()), drawn, counts,
				isDrawn(drawing, selected))
		}
	}
}

func TestADrawnPlanMarksAllThatThePlanDeletes(t *testing.T) {
	for seed := range uint64(6) {
		m := randomMoment(t, seed)
		subject := m.Get("o0")
		for _, policy := range Policies {
			p := plan.Delete(m.Snapshot, plan.Request{Targets: []*snapshot.Object{subject}, Cascade: propagation[policy]})
			drawn, err := m.Plan(Target{Object: subject}, policy, -1, Unfolding{})
			if err != nil {
				t.Fatal(err)
			}
			counts, _ := tallyOf(t, drawn.Drawing)
			want, got := []int{len(p.Deleted), len(p.Stuck), len(p.Later)}, []int{counts["deleted"], counts["stuck"], counts["later"]}
			if !slices.Equal(got, want) {
				t.Errorf("seed %d, %s: deleted, stuck and later are drawn as %v, and planned as %v", seed, policy, got, want)
			}
		}
	}
}

func TestALongChainOrRingIsCutShort(t *testing.T) {
	const length = 5000
	for _, ring := range []bool{false, true} {
		m := NewMoment(snapshottest.Chain(t, length, ring), nil, nil)
		if _, drawn := tallyOf(t, m.Graph(Filter{}, Unfolding{Selected: "c4000"}).Drawing); drawn != length {
			t.Errorf("ring %t: %d objects are drawn", ring, drawn)
		}
	}
}

const twoNamespaces = `
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop, uid: d}, spec: {selector: {matchLabels: {app: web}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web-1, namespace: shop, uid: "0123456789", labels: {app: web},
 ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: d}]}, spec: {}}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: all, namespace: shop, uid: np}, spec: {podSelector: {}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: none, namespace: shop, uid: pdb}, spec: {}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: web, namespace: other, uid: c}}
`

func TestFiltersChooseWhatIsDrawn(t *testing.T) {
	m := NewMoment(snapshottest.Complete(t, twoNamespaces), nil, nil)
	for _, c := range []struct {
		filter Filter
		want   string
	}{
		{Filter{}, "Deployment Pod"},
		{Filter{Namespace: "other"}, ""},
		{Filter{Namespace: "other", Unrelated: true}, "ConfigMap"},
		{Filter{Links: true}, "Deployment NetworkPolicy Pod"},
		{Filter{Kind: "Deployment"}, "Deployment"},
		{Filter{Kind: "Pod"}, "Deployment Pod"},
		{Filter{Search: "WEB"}, "ConfigMapmatch Deploymentmatch Podmatch"},
		{Filter{Search: "configmap web"}, "ConfigMapmatch"},
		{Filter{Search: "app=w"}, "Deployment Podmatch"},
		{Filter{Search: "012345"}, "Deployment Podmatch"},
		{Filter{Search: "absent"}, ""},
		{Filter{Search: "pod/web-1"}, "Deployment Podmatch"},
		{Filter{Search: "cm/web"}, "ConfigMapmatch"},
		{Filter{Search: "app==web,tier!=db"}, "Deployment Podmatch"},
		{Filter{Search: "app=web,tier=db"}, ""},
		{Filter{Search: "web app!=web"}, "ConfigMapmatch Deploymentmatch Pod"},
		{Filter{Kind: "NetworkPolicy", Links: true}, "NetworkPolicy Pod"},
	} {
		var got []string
		for _, node := range m.Graph(c.filter, Unfolding{}).Drawing.Nodes {
			got = append(got, node.Kind+string(node.Mark))
		}
		slices.Sort(got)
		if diff := cmp.Diff(c.want, strings.Join(got, " ")); diff != "" {
			t.Errorf("%+v (-want +got):\n%s", c.filter, diff)
		}
	}
	if elsewhere := m.Graph(Filter{Namespace: "other", Search: "web"}, Unfolding{}).Elsewhere; elsewhere != 2 {
		t.Errorf("%d matches are said to be elsewhere", elsewhere)
	}
	if opening := m.Opening("default"); opening != "shop" {
		t.Errorf("the page opens on %q", opening)
	}
}

func TestAPlansCommandKeepsANameAsOneWord(t *testing.T) {
	snap := snapshottest.Complete(t, `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "a; $(b)", uid: r}}`)
	got := Target{Object: snap.Get("r")}.command("orphan", []string{"--context", "my cluster"})
	if want := `kubectl delete 'clusterrole.rbac.authorization.k8s.io/a; $(b)' --cascade=orphan --context 'my cluster'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
