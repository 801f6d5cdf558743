package cli

import (
	"fmt"
	"strings"
	"testing"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot/snapshottest"
)

func TestALargePlanFitsInAComment(t *testing.T) {
	var dump strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&dump, "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: '%d%s', uid: u%[1]d}, spec: {volumeName: v}}\n",
			i, strings.Repeat("`", i%900))
	}
	snap := snapshottest.Complete(t, dump.String())
	var comment strings.Builder
	report := planReport{Plan: plan.Delete(snap, plan.Request{Targets: snap.Objects()}), verb: "Deleting", targets: snap.Objects()}
	if err := printPlanMarkdown(&comment, report, true); err != nil {
		t.Fatal(err)
	}
	text := comment.String()
	if len(text) > 65_536 || !strings.HasPrefix(text, "### Plan: 2000 deleted; 2000 warnings\n") || strings.Count(text, "did not fit") != 2 {
		t.Errorf("the comment has %d bytes, and starts:\n%.300s", len(text), text)
	}
}
