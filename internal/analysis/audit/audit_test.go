package audit_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kinship.dev/kinship/internal/analysis/audit"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/snapshottest"
)

// object writes one document. kind is APIVERSION:KIND, and the name serves as the UID.
func object(kind, name, metadata, body string) string {
	apiVersion, kind, _ := strings.Cut(kind, ":")
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s, uid: %[3]s, namespace: ns, %s}, %s}\n", apiVersion, kind, name,
		metadata, body)
}

func clusterWide(kind, name, metadata, body string) string {
	return strings.Replace(object(kind, name, metadata, body), "namespace: ns, ", "", 1)
}

// owners reads APIVERSION:KIND:NAME[:UID].
func owners(refs ...string) string {
	for i, ref := range refs {
		parts := strings.Split(ref, ":")
		refs[i] = fmt.Sprintf("{apiVersion: %s, kind: %s, name: %s, uid: %s}", parts[0], parts[1], parts[2], parts[len(parts)-1])
	}
	return "ownerReferences: [" + strings.Join(refs, ", ") + "]"
}

func configMap(name string, refs ...string) string {
	return object("v1:ConfigMap", name, owners(refs...), "")
}

func workload(kind, name, selector, labels string) string {
	return object(kind, name, "", fmt.Sprintf("spec: {selector: %s, template: {metadata: {labels: {%s}}}}", selector, labels))
}

func summarise(snap *snapshot.Snapshot) []string {
	var lines []string
	for _, f := range audit.Run(snap, audit.Options{StuckAfter: 10 * time.Minute}).Findings {
		lines = append(lines, fmt.Sprint(f.Severity, " ", f.Code, " ", f.Object[strings.LastIndex(f.Object, "/")+1:]))
	}
	return lines
}

func TestFindings(t *testing.T) {
	const (
		web        = "{matchLabels: {app: web}}"
		definition = "spec: {group: x.io, scope: Namespaced, names: {plural: ws, kind: W}, versions: [{name: v1, served: true}]}"
		crd        = "apiextensions.k8s.io/v1:CustomResourceDefinition"
		helm       = "annotations: {meta.helm.sh/release-name: r, meta.helm.sh/release-namespace: ns"
		keep       = helm + ", helm.sh/resource-policy: keep}"
	)
	writtenBy := func(manager string) string {
		return `, managedFields: [{manager: ` + manager + `, fieldsV1: {"f:metadata": {"f:annotations": {"f:helm.sh/resource-policy": {}}}}}]`
	}
	record := func(revision, policy string) string {
		if policy != "" {
			policy = "annotations: {helm.sh/resource-policy: " + policy + "}"
		}
		manifest := clusterWide(crd, "ws.x.io", policy, "")
		return object("v1:Secret", "r.v"+revision, "labels: {owner: helm, name: r, version: '"+revision+"'}", snapshottest.HelmData(t, manifest))
	}
	unread := object("v1:Secret", "r.v1", "labels: {owner: helm, name: r, version: '1'}", "")
	job, instance := object("batch/v1:Job", "j", "", ""), object("x.io/v1:W", "w", "", "")
	volume := func(name, metadata, policy string) string {
		return clusterWide("v1:PersistentVolume", name, metadata, "spec: {persistentVolumeReclaimPolicy: "+policy+"}, status: {phase: Bound}")
	}
	for name, c := range map[string]struct{ dump, want []string }{
		"absent owners": {
			[]string{
				configMap("a"), configMap("lost", "v1:ConfigMap:gone"), configMap("restored", "v1:ConfigMap:a:old"),
				configMap("kept", "v1:ConfigMap:gone", "v1:ConfigMap:a"), configMap("misnamed", "v1:Secret:a"),
				object("v1:ConfigMap", "going", `deletionTimestamp: "2020-01-01T00:00:00Z", `+owners("v1:ConfigMap:gone"), ""),
			},
			[]string{"error dangling-owner lost", "error dangling-owner restored", "error misnamed-owner misnamed", "warning dangling-owner kept",
				"info dangling-owner going"},
		},
		"retired version": {
			[]string{object("apps/v1:Deployment", "d", "", ""), configMap("c", "extensions/v1beta1:Deployment:d")},
			[]string{"warning unserved-owner-version c"},
		},
		"selectors": {
			[]string{
				workload("apps/v1:Deployment", "wide", web, "app: web"), workload("batch/v1:Job", "migrate", "null", "app: web"),
				workload("apps/v1:StatefulSet", "narrow", "{matchLabels: {app: web, tier: db}}", "app: web, tier: db"),
				workload("apps/v1:Deployment", "apart", "{matchExpressions: [{key: app, operator: In, values: [a, b]}]}", "app: a"),
				workload("v1:ReplicationController", "old-1", "{app: old}", "app: old"),
				workload("v1:ReplicationController", "old-2", "null", "app: old"),
			},
			[]string{
				"warning overlapping-selectors wide", "warning overlapping-selectors old-1",
				"warning overlapping-selectors old-2", "warning overlapping-selectors narrow",
			},
		},
		"stuck": {
			[]string{
				object("v1:ConfigMap", "long", `deletionTimestamp: "2020-01-01T00:00:00Z", finalizers: [a/b]`, ""),
				object("v1:ConfigMap", "brief", `deletionTimestamp: "2020-01-01T00:55:00Z", finalizers: [a/b]`, ""),
				object("v1:ConfigMap", "now", `creationTimestamp: "2020-01-01T01:00:00Z"`, ""),
			},
			[]string{"warning stuck-deletion long"},
		},
		"short-lived owners": {
			[]string{
				job, configMap("lasting"), object("v1:Pod", "web", "", ""), volume("kept", "", "Retain"),
				object("v1:Secret", "key", owners("batch/v1:Job:j"), ""),
				object("v1:Secret", "shared", owners("batch/v1:Job:j", "v1:ConfigMap:lasting"), ""),
				object("v1:PersistentVolumeClaim", "data", owners("batch/v1:Job:j"), "spec: {volumeName: kept}"),
				object("v1:PersistentVolumeClaim", "web-scratch", owners("v1:Pod:web"), ""),
			},
			[]string{"warning short-lived-owner key", "info short-lived-owner data"},
		},
		"definition with an owner": {
			[]string{clusterWide("v1:Node", "op", "", ""), clusterWide(crd, "ws.x.io", owners("v1:Node:op"), definition), instance},
			[]string{"warning crd-at-risk ws.x.io"},
		},
		"definition in a release": {
			[]string{clusterWide(crd, "ws.x.io", helm+"}", definition), instance, unread}, []string{"info crd-at-risk ws.x.io"},
		},
		"definition that Helm keeps": {[]string{clusterWide(crd, "ws.x.io", keep+writtenBy("helm"), definition), instance, unread}, nil},
		"keep of unknown origin": {
			[]string{clusterWide(crd, "ws.x.io", keep, definition), instance, unread}, []string{"info crd-at-risk ws.x.io"},
		},
		"keep added by hand": {
			[]string{clusterWide(crd, "ws.x.io", keep+writtenBy("kubectl-annotate"), definition), instance, unread},
			[]string{"info crd-at-risk ws.x.io"},
		},
		"keep in the stored manifest": {
			[]string{clusterWide(crd, "ws.x.io", keep+writtenBy("kubectl-annotate"), definition), instance, record("1", "keep")}, nil,
		},
		"keep only in an older manifest": {
			[]string{clusterWide(crd, "ws.x.io", keep+writtenBy("helm"), definition), instance, record("9", "keep"), record("10", "")},
			[]string{"info crd-at-risk ws.x.io"},
		},
		"keep against an owner": {
			[]string{
				clusterWide("v1:Node", "op", "", ""), instance,
				clusterWide(crd, "ws.x.io", keep+writtenBy("helm")+", "+owners("v1:Node:op"), definition),
			},
			[]string{"warning crd-at-risk ws.x.io"},
		},
		"GitOps": {
			[]string{
				object("argoproj.io/v1alpha1:Application", "argo", "finalizers: [resources-finalizer.argocd.argoproj.io]",
					"status: {resources: [{kind: Secret, name: s}]}"),
				object("argoproj.io/v1alpha1:Application", "gentle", "", "status: {resources: [{kind: Secret, name: s}]}"),
				object("kustomize.toolkit.fluxcd.io/v1:Kustomization", "flux", "",
					"spec: {prune: true}, status: {inventory: {entries: [{id: ns_s__Secret}]}}"),
			},
			[]string{"info gitops-cascade argo", "info gitops-cascade flux"},
		},
		"volume deleted first": {
			[]string{
				volume("leaks", `deletionTimestamp: "2020-01-01T00:00:00Z"`, "Delete"),
				volume("guarded", `deletionTimestamp: "2020-01-01T00:00:00Z", finalizers: [external-provisioner.volume.kubernetes.io/finalizer]`,
					"Delete"),
			},
			[]string{"warning volume-will-leak leaks"},
		},
	} {
		if diff := cmp.Diff(c.want, summarise(snapshottest.Complete(t, strings.Join(c.dump, "")))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestAnOwnerThatCouldNotBeSeenIsNotMissing(t *testing.T) {
	manifest := strings.Replace(configMap("copied", "apps/v1:Deployment:d"), "uid: copied, ", "", 1)
	got := summarise(snapshottest.Partial(t, object("v1:Pod", "p", owners("apps/v1:DaemonSet:agent"), "")+manifest))
	if diff := cmp.Diff([]string{"warning owner-in-manifest copied", "info owner-not-seen p"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestCyclesAreTheObjectsThatReachThemselves(t *testing.T) {
	const size = 9
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var reaches [size][size]bool
		var dump strings.Builder
		for i := range size {
			var refs []string
			for _, owner := range random.Perm(size)[:random.IntN(3)] {
				reaches[i][owner], refs = true, append(refs, fmt.Sprint("v1:ConfigMap:o", owner))
			}
			dump.WriteString(configMap(fmt.Sprint("o", i), refs...))
		}
		for via := range size {
			for from := range size {
				for to := range size {
					reaches[from][to] = reaches[from][to] || reaches[from][via] && reaches[via][to]
				}
			}
		}
		var want []string
		for i := range size {
			if reaches[i][i] {
				want = append(want, fmt.Sprint("warning ownership-cycle o", i))
			}
		}
		if got := summarise(snapshottest.Complete(t, dump.String())); !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}

func TestAVeryLongRing(t *testing.T) {
	const length = 100_000
	if got := audit.Run(snapshottest.Chain(t, length, true), audit.Options{}).Findings; len(got) != length {
		t.Errorf("%d findings", len(got))
	}
}

func TestAdviceDoesNotGetAnObjectCollected(t *testing.T) {
	const retired = "extensions/v1beta1:Deployment:web"
	web := object("apps/v1:Deployment", "web", "", "")
	for name, c := range map[string]struct {
		dump string
		code audit.Code
		want string
	}{
		"the owner lives":    {web + configMap("c", retired), audit.UnservedOwnerVersion, "Change the reference's apiVersion"},
		"the owner is gone":  {configMap("c", retired), audit.UnservedOwnerVersion, "remove the reference"},
		"the other dangles":  {configMap("c", "x.io/v1:W:w", "v1:ConfigMap:gone"), audit.UnknownOwnerKind, "remove all its owner references"},
		"the other keeps it": {web + configMap("c", "x.io/v1:W:w", "apps/v1:Deployment:web"), audit.UnknownOwnerKind, "Remove the reference"},
	} {
		findings := audit.Run(snapshottest.Complete(t, c.dump), audit.Options{}).Findings
		if !slices.ContainsFunc(findings, func(f audit.Finding) bool { return f.Code == c.code && strings.Contains(f.Advice, c.want) }) {
			t.Errorf("%s: no %s advises %q: %+v", name, c.code, c.want, findings)
		}
	}
}
