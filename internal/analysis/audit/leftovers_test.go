package audit_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kinship.dev/kinship/internal/analysis/audit"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/snapshottest"
)

func TestLeftovers(t *testing.T) {
	const (
		mounts = "template: {spec: {volumes: [{persistentVolumeClaim: {claimName: data-db-3}}]}}"
		helm   = "annotations: {meta.helm.sh/release-name: r, meta.helm.sh/release-namespace: ns}"
		now    = "creationTimestamp: '2030-01-01T00:01:00Z'"
	)
	claim, installed := object("v1:PersistentVolumeClaim", "data-db-3", "", "spec: {}"), object("v1:ConfigMap", "c", helm, "")
	volume := func(policy, status string) string {
		return clusterWide("v1:PersistentVolume", "v", now, "spec: {persistentVolumeReclaimPolicy: "+policy+"}, status: {"+status+"}")
	}
	record := func(status string) string {
		return object("v1:Secret", "record", "labels: {owner: helm, name: r, version: '1', status: "+status+"}", "")
	}
	definition := func(owner string) string {
		return object("x.io/v1:W", "w", "", "") + clusterWide("config.openshift.io/v1:ClusterVersion", "version", "", "") +
			clusterWide("x.io/v1:Addon", "addon", "", "") +
			clusterWide("apiextensions.k8s.io/v1:CustomResourceDefinition", "ws.x.io", owners(owner),
				"spec: {group: x.io, scope: Namespaced, names: {plural: ws, kind: W}, versions: [{name: v1, served: true}]}")
	}
	for name, c := range map[string]struct {
		dump, want string
		partial    bool
	}{
		"a retained volume":   {dump: volume("Retain", "phase: Released"), want: "info released-volume v"},
		"one being reclaimed": {dump: volume("Delete", "phase: Released, lastPhaseTransitionTime: '2030-01-01T00:00:00Z'")},
		"one that never was": {
			dump: volume("Delete", "phase: Released, lastPhaseTransitionTime: '2029-01-01T00:00:00Z'"), want: "warning released-volume v",
		},
		"an unmounted claim": {dump: claim, want: "info unused-claim data-db-3"},
		"in a partial dump":  {dump: claim + installed, partial: true},
		"of a CronJob":       {dump: claim + object("batch/v1:CronJob", "j", "", "spec: {jobTemplate: {spec: {"+mounts+"}}}")},
		"of a scaled-down StatefulSet": {
			dump: claim + object("apps/v1:StatefulSet", "db", "", "spec: {replicas: 0, volumeClaimTemplates: [{metadata: {name: data}}]}"),
		},
		"a release has gone":      {dump: installed, want: "info release-gone c"},
		"and kept its history":    {dump: installed + record("uninstalled"), want: "info release-gone c"},
		"it is installed":         {dump: installed + record("deployed")},
		"one of its name is":      {dump: installed + strings.Replace(record("deployed"), ": ns", ": far", 1), want: "info release-gone c"},
		"OpenShift owns a CRD":    {dump: definition("config.openshift.io/v1:ClusterVersion:version")},
		"something else owns one": {dump: definition("x.io/v1:Addon:addon"), want: "warning crd-at-risk ws.x.io"},
		"Flux stores it elsewhere": {
			dump: object("v1:ConfigMap", "c", helm+", labels: {helm.toolkit.fluxcd.io/name: r}", "") +
				strings.Replace(record("deployed"), ": ns", ": far", 1),
		},
	} {
		read := snapshottest.Complete
		if c.partial {
			read = snapshottest.Partial
		}
		if got := strings.Join(summarise(read(t, c.dump)), "; "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestABaselineOutlivesGeneratedNamesButHidesNothingNew(t *testing.T) {
	const deleted = "deletionTimestamp: '2020-01-01T00:00:00Z', "
	pod := func(hash, metadata string) string {
		return object("v1:Pod", "web-"+hash+"-x", metadata+"generateName: web-"+hash+"-, labels: {pod-template-hash: "+hash+"}", "")
	}
	unknown := owners("x.io/v1:Gone:g") + ", "
	run := func(dump, namespace string) audit.Report {
		return audit.Run(snapshottest.Complete(t, dump), audit.Options{Namespace: namespace})
	}
	kept := configMap("c", "v1:ConfigMap:gone", "v1:Secret:s") + object("v1:Secret", "s", "", "")
	for name, c := range map[string]struct {
		before, after, namespace string
		// want counts the findings that are reported and silenced, and the stale entries.
		want [3]int
	}{
		"a rollout":              {before: pod("aa", unknown), after: pod("bb", unknown) + pod("cc", unknown), want: [3]int{0, 2, 0}},
		"another stuck Pod":      {before: pod("aa", deleted), after: pod("bb", deleted), want: [3]int{1, 0, 1}},
		"a finding gets worse":   {before: kept, after: configMap("c", "v1:ConfigMap:gone"), want: [3]int{1, 0, 0}},
		"it is fixed":            {before: kept, after: configMap("c"), want: [3]int{0, 0, 1}},
		"it is out of the scope": {before: kept, after: configMap("c"), namespace: "far"},
	} {
		var none *audit.Baseline
		text, err := none.Update(run(c.before, "")).YAML()
		if err != nil {
			t.Fatal(err)
		}
		baseline, err := audit.ParseBaseline(text)
		if err != nil {
			t.Fatal(err)
		}
		report := baseline.Silence(run(c.after, c.namespace))
		if diff := cmp.Diff(c.want, [3]int{len(report.Findings), report.Silenced, len(report.Stale)}); diff != "" {
			t.Errorf("%s (-want +got):\n%s%s", name, diff, text)
		}
	}
}

func TestAnEntryOfAKindThatWasNotSeenIsNotStale(t *testing.T) {
	baseline := &audit.Baseline{Findings: []audit.Known{{Code: audit.ShortLivedOwner, Object: "Secret/ns/s", Severity: audit.Warning}}}
	gaps := []snapshot.Gap{{Scope: snapshot.Scope{Kind: "Secret"}, Cause: snapshot.Forbidden}}
	report := audit.Run(snapshot.New(snapshot.Input{Complete: true, Record: snapshot.Record{Gaps: gaps}}), audit.Options{})
	if stale, kept := baseline.Silence(report).Stale, baseline.Update(report).Findings; len(stale) > 0 || len(kept) != 2 {
		t.Errorf("%v are stale, and %v are kept; want the entry kept beside the not-seen finding", stale, kept)
	}
}
