package tree_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/snapshottest"
	"kinship.dev/kinship/internal/analysis/tree"
)

// accounted returns how many nodes the rows show in full or fold away.
func accounted(t *testing.T, rows []tree.Row, exact bool) int {
	t.Helper()
	shown, total := map[int]bool{}, 0
	for _, row := range rows {
		switch row.Form {
		case tree.Shown:
			if shown[row.Node.ID] {
				t.Errorf("%s is shown twice", row.Node.Object)
			}
			shown[row.Node.ID] = true
			total++
		case tree.Folded:
			if exact {
				t.Error("an expanded outline has a fold")
			}
			total += row.Fold.Siblings + row.Fold.Below
		}
	}
	return total
}

func TestEveryObjectOfARandomGraphIsShownOnce(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var dump strings.Builder
		size := 2 + random.IntN(40)
		for i := range size {
			var refs []string
			for _, owner := range random.Perm(size + 1)[:random.IntN(3)] {
				refs = append(refs, fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, name: o%d, uid: o%[1]d}", owner/(1+int(seed%2)*8)))
			}
			fmt.Fprintf(&dump, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: o%d, uid: o%[1]d, namespace: ns, ownerReferences: [%s]}}\n",
				i, strings.Join(refs, ","))
		}
		snap := snapshottest.Complete(t, dump.String())
		for _, options := range []tree.Options{{Unrelated: true}, {Targets: []*snapshot.Object{snap.Objects()[0]}}} {
			answer := tree.Build(snap, options)
			if got := accounted(t, answer.Outline(true), true); got != len(answer.Nodes) {
				t.Fatalf("seed %d: %d of %d nodes are shown", seed, got, len(answer.Nodes))
			}
			// A fold also counts siblings that are shown under another owner.
			if got := accounted(t, answer.Outline(false), false); got < len(answer.Nodes) {
				t.Fatalf("seed %d: %d of %d nodes are shown or counted", seed, got, len(answer.Nodes))
			}
		}
	}
}

func TestAVeryDeepChainStaysNarrow(t *testing.T) {
	const depth = 100_000
	snap := snapshottest.Chain(t, depth, false)
	rows := tree.Build(snap, tree.Options{Targets: snap.Objects()[depth/2 : depth/2+1]}).Outline(false)
	if got := accounted(t, rows, true); got != depth {
		t.Errorf("%d objects are shown", got)
	}
	for _, row := range rows {
		if len(row.Last) > 24 {
			t.Fatalf("a row is indented %d times", len(row.Last))
		}
	}
}
