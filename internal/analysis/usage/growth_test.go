package usage_test

import (
	"fmt"
	"strings"
	"testing"

	"kinship.dev/kinship/internal/analysis/audit"
	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/snapshottest"
	"kinship.dev/kinship/internal/analysis/tree"
	"kinship.dev/kinship/internal/analysis/why"
)

// applications returns a namespace of that many applications. Each has six objects: one is stuck, one broken and one left over.
func applications(count int) string {
	var text strings.Builder
	for i := range count {
		spec := fmt.Sprintf("containers: [{name: c, envFrom: [{secretRef: {name: s%d}}, {configMapRef: {name: absent}}]}], nodeName: node", i)
		text.WriteString(object("v1", "Secret", fmt.Sprint("s", i), "") + deployment(fmt.Sprint("d", i), spec) +
			object("v1", "Pod", fmt.Sprint("p", i, under(fmt.Sprint("d", i))), "spec: {"+spec+"}") +
			object("v1", "PersistentVolumeClaim", fmt.Sprint("c", i), "status: {phase: Bound}") +
			object("v1", "Service", fmt.Sprint("v", i), "") +
			object("v1", "ConfigMap", fmt.Sprint("m", i, ", deletionTimestamp: '2030-01-01T00:00:00Z', finalizers: [example.com/hold]"), ""))
	}
	return text.String()
}

// BenchmarkGrowth times the answers that rest on the index, at two sizes.
func BenchmarkGrowth(b *testing.B) {
	for _, count := range []int{500, 5000} {
		snap := snapshottest.Complete(b, applications(count))
		for _, c := range []struct {
			name   string
			answer func()
		}{
			{"plan", func() { plan.Delete(snap, plan.Request{Targets: snap.OfKind(snapshot.Secret)}) }},
			{"survey", func() { why.SurveyOf(snap, "ns", why.Options{}) }},
			{"links", func() { tree.Build(snap, tree.Options{Links: true}) }},
			{"audit", func() {
				report := audit.Run(snap, audit.Options{})
				new(audit.Baseline).Update(report).Silence(report)
			}},
		} {
			b.Run(fmt.Sprint(c.name, "/", len(snap.Objects())), func(b *testing.B) {
				for b.Loop() {
					c.answer()
				}
			})
		}
	}
}
