package snapshot_test

import (
	"testing"

	"kinship.dev/kinship/internal/analysis/snapshot/snapshottest"
)

func TestObjectsMadeFromPlaceholdersAreRedacted(t *testing.T) {
	snap := snapshottest.Partial(t, `
- {apiVersion: batch/v1, kind: CronJob, metadata: {name: cron, uid: cron, annotations: {kinship.dev/placeholders: "true"}}}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: job, uid: job, ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: cron, uid: cron, controller: true}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: pod, uid: pod, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: job, uid: job, controller: true}]}
- apiVersion: v1
  kind: Pod
  metadata: {name: whole, uid: whole, ownerReferences: [{apiVersion: v1, kind: Pod, name: whole, uid: whole, controller: true}]}
`)
	for _, obj := range snap.Objects() {
		if want := obj.Name != "whole"; obj.Redacted != want {
			t.Errorf("%s: Redacted is %t, want %t", obj, obj.Redacted, want)
		}
	}
}
