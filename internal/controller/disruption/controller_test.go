package disruption_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kube/pods"
)

const replicas = 8

// fixture is a cluster with a StatefulSet, whose Pods take a minute to start, and a budget that lets two go.
type fixture struct {
	*clustertest.Cluster
	t *testing.T
}

func start(t *testing.T) fixture {
	f, options := fixture{clustertest.Start(t), t}, metav1.PatchOptions{FieldManager: "test"}
	f.Settle()
	clustertest.Must(f.AppsV1().StatefulSets("default").Patch(t.Context(), "db", types.ApplyYAMLPatchType, fmt.Appendf(nil,
		`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: %d, podManagementPolicy: Parallel,
		selector: {matchLabels: {app: db}}, template: {
		metadata: {labels: {app: db}, annotations: {kinship.dev/start-delay: 1m}}, spec: {containers: [{name: db, image: db}]}}}}`,
		replicas), options))
	clustertest.Must(f.PolicyV1().PodDisruptionBudgets("default").Patch(t.Context(), "db", types.ApplyYAMLPatchType,
		[]byte(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db}, spec: {maxUnavailable: 2, selector: {}}}`), options))
	f.Advance(time.Minute)
	f.want("healthy=8 allowed=2 disrupted=0")
	return f
}

func (f fixture) want(summary string) {
	f.t.Helper()
	f.Settle()
	status := clustertest.Must(f.PolicyV1().PodDisruptionBudgets("default").Get(f.t.Context(), "db", metav1.GetOptions{})).Status
	got := fmt.Sprintf("healthy=%d allowed=%d disrupted=%d", status.CurrentHealthy, status.DisruptionsAllowed, len(status.DisruptedPods))
	if got != summary {
		f.t.Fatalf("at %v: got %s, want %s", f.Clock.Now(), got, summary)
	}
}

func TestRacingEvictionsNeverOverdrawTheBudget(t *testing.T) {
	f := start(t)
	for range 10 {
		var granted atomic.Int32
		var wg sync.WaitGroup
		for i := range replicas {
			wg.Go(func() {
				eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("db-", i)}}
				err := f.PolicyV1().Evictions("default").Evict(t.Context(), eviction)
				if err == nil {
					granted.Add(1)
				} else if !apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause) {
					t.Error(err)
				}
			})
		}
		if wg.Wait(); granted.Load() != 2 {
			t.Fatalf("%d evictions were granted", granted.Load())
		}
		f.want("healthy=6 allowed=0 disrupted=0")
		f.Advance(time.Minute)
		f.want("healthy=8 allowed=2 disrupted=0")
	}
}

func TestDisruptionThatNeverComesExpires(t *testing.T) {
	f, now := start(t), `"2030-01-01T00:01:00Z"`
	clustertest.Must(f.PolicyV1().PodDisruptionBudgets("default").Patch(t.Context(), "db", types.MergePatchType,
		[]byte(`{"status":{"disruptedPods":{"db-0":`+now+`,"absent":`+now+`}}}`), metav1.PatchOptions{}, "status"))
	clustertest.Must(f.CoreV1().Pods("default").Patch(t.Context(), "db-0", types.StrategicMergePatchType,
		[]byte(`{"status":{"conditions":[{"type":"DisruptionTarget","status":"True","lastTransitionTime":`+now+`}]}}`),
		metav1.PatchOptions{}, "status"))
	wantTarget := func(want corev1.ConditionStatus) {
		t.Helper()
		pod := clustertest.Must(f.CoreV1().Pods("default").Get(t.Context(), "db-0", metav1.GetOptions{}))
		if got := pods.Condition(pod, corev1.DisruptionTarget); got == nil || got.Status != want {
			t.Errorf("DisruptionTarget is %v, want %s", got, want)
		}
	}
	f.Advance(2*time.Minute - time.Second)
	f.want("healthy=7 allowed=1 disrupted=1")
	wantTarget(corev1.ConditionTrue)
	f.Advance(time.Second)
	f.want("healthy=8 allowed=2 disrupted=0")
	wantTarget(corev1.ConditionFalse)
}
