package tools_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/snapshottest"
	"kinship.dev/kinship/internal/analysis/tools"
)

func TestWhatArgoCDPrunesWhenItLeavesTheSource(t *testing.T) {
	const automated = "automated: {prune: true}, "
	for name, c := range map[string]struct{ policy, annotation, want string }{
		"automated":           {automated, "", "deletes a, Foreground"},
		"by hand":             {"", "", "deletes a, Foreground, once somebody syncs it with pruning"},
		"another policy":      {automated + "syncOptions: [PrunePropagationPolicy=orphan]", "", "deletes a, Orphan"},
		"Prune=false":         {automated, "argocd.argoproj.io/sync-options: 'Replace=true, Prune=false'", "spares a, Foreground"},
		"Prune=false for all": {automated + "syncOptions: [Prune=false]", "", "spares a, Foreground"},
		"overridden":          {automated + "syncOptions: [Prune=false]", "argocd.argoproj.io/sync-options: Prune=true", "deletes a, Foreground"},
		"Delete=false":        {automated, "argocd.argoproj.io/sync-options: Delete=false", "deletes a, Foreground"},
		"Helm's keep":         {automated, "helm.sh/resource-policy: keep", "deletes a, Foreground"},
		"a hook":              {automated, "argocd.argoproj.io/hook: PreSync", "Foreground"},
	} {
		snap := snapshottest.Complete(t, fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {namespace: argocd, name: app, uid: app}
spec: {destination: {namespace: ns}, syncPolicy: {%s}}
status: {resources: [{kind: ConfigMap, namespace: ns, name: a}, {kind: ConfigMap, namespace: ns, name: stays}]}
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: ns, name: a, uid: a, annotations: {%s}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: ns, name: stays, uid: stays}}`, c.policy, c.annotation))
		set := tools.New(snap)
		in := set.InventoryOf(snapshottest.Object(t, snap, "application/app"))
		p := set.Prune(in, []tools.Member{{Kind: schema.GroupKind{Kind: "ConfigMap"}, Name: "stays"}})
		var parts []string
		for verb, objects := range map[string][]*snapshot.Object{"deletes ": p.Deletes, "spares ": p.Spared} {
			for _, obj := range objects {
				parts = append(parts, verb+obj.Name)
			}
		}
		if parts = append(parts, string(p.Policy)); p.Awaits != "" {
			parts = append(parts, "once "+p.Awaits)
		}
		if got := strings.Join(parts, ", "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
