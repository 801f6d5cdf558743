package snapshot_test

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/snapshottest"
)

func TestADumpIsJudgedByTheAPIOfItsTime(t *testing.T) {
	const node = "- {apiVersion: v1, kind: Node, metadata: {name: a, uid: a}, status: {nodeInfo: {kubeletVersion: %s}}}"
	for _, c := range []struct {
		year int
		more string
		want snapshot.Verdict
	}{
		{2021, "", snapshot.Found},
		{2026, "", snapshot.UnservedVersion},
		{2026, fmt.Sprintf(node, "v1.24.17-eks-1"), snapshot.Found},
		{2023, fmt.Sprintf(node, "v1.25.0+k3s1"), snapshot.UnservedVersion},
		{2026, "- {apiVersion: extensions/v1beta1, kind: Ingress, metadata: {name: i, uid: i}}", snapshot.Found},
		{2026, "- {apiVersion: extensions/v1beta1, kind: Ingress, metadata: {name: manifest}}", snapshot.UnservedVersion},
		{2026, "- {apiVersion: autoscaling/v2beta2, kind: HorizontalPodAutoscaler, metadata: {name: h, uid: h}}", snapshot.UnservedVersion},
	} {
		const cronJob = "- {apiVersion: batch/v1, kind: CronJob, metadata: {name: c, uid: c, creationTimestamp: '%d-06-01T00:00:00Z'}}\n"
		text := fmt.Sprintf(cronJob, c.year) + c.more
		ref := metav1.OwnerReference{APIVersion: "batch/v1beta1", Kind: "CronJob", Name: "c", UID: "c"}
		for _, snap := range []*snapshot.Snapshot{snapshottest.Partial(t, text), snapshottest.Complete(t, text)} {
			if got := snap.Owner("default", ref); got.Verdict != c.want {
				t.Errorf("in %d with %q: got %+v, want verdict %d", c.year, c.more, got, c.want)
			}
		}
	}
}
