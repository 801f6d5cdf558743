package snapshot_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/snapshottest"
)

func TestWhatHelmAndArgoCDRecordSurvivesWithoutItsValues(t *testing.T) {
	const manifest = `---
# Source: shop/templates/empty.yaml
---
{apiVersion: v1, kind: Secret, metadata: {name: login, annotations: {note: hunter2}}, stringData: {password: hunter2}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: far, annotations: {helm.sh/resource-policy: " Keep"}}}
`
	snap := snapshottest.Complete(t, `
{apiVersion: v1, kind: Secret, metadata: {name: record, uid: a, labels: {owner: helm}}, `+snapshottest.HelmData(t, manifest)+`}
---
{apiVersion: v1, kind: Secret, metadata: {name: broken, uid: b, labels: {owner: helm}}, data: {release: aHVudGVyMg==}}
---
{apiVersion: v1, kind: Secret, metadata: {name: cluster, uid: c, labels: {argocd.argoproj.io/secret-type: cluster}},
 data: {name: cHJvZA==, server: aHR0cHM6Ly9rdWJlcm5ldGVzLmRlZmF1bHQuc3Zj}}
---
{apiVersion: v1, kind: Secret, metadata: {name: kept, uid: d, managedFields: [
 {manager: helm, fieldsV1: {"f:metadata": {"f:annotations": {"f:helm.sh/resource-policy": {}}}}},
 {manager: kubectl, fieldsV1: {"f:metadata": {"f:labels": {"f:helm.sh/resource-policy": {}}}}}]}}
`)
	for name, want := range map[string]snapshot.Object{
		"record": {Summary: &snapshot.Summary{Manifest: []snapshot.StoredObject{
			{Kind: "Secret", Name: "login"}, {Group: "apps", Kind: "Deployment", Namespace: "far", Name: "web", Keep: true},
		}, Release: &snapshot.StoredRelease{ClientSide: true}}},
		"broken":  {},
		"cluster": {Summary: &snapshot.Summary{LocalCluster: "prod"}},
		"kept":    {PolicyManagers: []string{"helm"}},
	} {
		read := snapshottest.Object(t, snap, "secret/"+name)
		text, err := read.JSON()
		if err != nil || bytes.Contains(text, []byte("hunter2")) {
			t.Fatalf("%s is saved as %s: %v", name, text, err)
		}
		for _, got := range []*snapshot.Object{read, snapshottest.Complete(t, string(text)).Objects()[0]} {
			if diff := cmp.Diff(want.Summary, got.Summary); diff != "" || !slices.Equal(want.PolicyManagers, got.PolicyManagers) {
				t.Errorf("%s has the policy managers %v, and the summary (-want +got):\n%s", name, got.PolicyManagers, diff)
			}
		}
	}
}

func TestAProjectIsFoundWhenItsNamespaceWasSeenToo(t *testing.T) {
	snap := snapshottest.Complete(t, `
{apiVersion: project.openshift.io/v1, kind: Project, metadata: {name: shop, uid: ns}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: ns}}
`)
	for _, query := range []snapshot.Query{{Args: []string{"project/shop"}}, {Args: []string{"projects"}, All: true}} {
		if found, err := snap.Resolve(query); err != nil || len(found) != 1 || found[0].UID != "ns" {
			t.Errorf("%v finds %v: %v", query.Args, found, err)
		}
	}
}
