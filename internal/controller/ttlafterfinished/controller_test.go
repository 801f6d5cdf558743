package ttlafterfinished_test

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/controlplane/clustertest"
)

func TestTimeToLiveRunsFromTheEndAndCanBeRaised(t *testing.T) {
	c := clustertest.Start(t)
	c.Settle()
	setTTL := func(seconds int) {
		manifest := fmt.Appendf(nil, `{apiVersion: batch/v1, kind: Job, metadata: {name: work}, spec: {ttlSecondsAfterFinished: %d, template: {
			metadata: {annotations: {kinship.dev/run-time: 1h}}, spec: {restartPolicy: Never, containers: [{name: task, image: task}]}}}}`, seconds)
		options := metav1.PatchOptions{FieldManager: "test"}
		clustertest.Must(c.BatchV1().Jobs("default").Patch(t.Context(), "work", types.ApplyYAMLPatchType, manifest, options))
	}
	wantAfter := func(wait time.Duration, want int) {
		t.Helper()
		c.Advance(wait)
		jobs := clustertest.Must(c.BatchV1().Jobs("default").List(t.Context(), metav1.ListOptions{}))
		pods := clustertest.Must(c.CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{}))
		if len(jobs.Items) != want || len(pods.Items) != want {
			t.Fatalf("at %v: %d Jobs and %d Pods, want %d of each", c.Clock.Now(), len(jobs.Items), len(pods.Items), want)
		}
	}
	setTTL(60)
	wantAfter(time.Hour, 1)
	wantAfter(59*time.Second, 1)
	setTTL(120)
	wantAfter(60*time.Second, 1)
	wantAfter(time.Second, 0)
}
