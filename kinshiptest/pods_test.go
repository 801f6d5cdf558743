package kinshiptest_test

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/kinshiptest"
)

func TestScriptsApplyToExistingAndFuturePods(t *testing.T) {
	for _, selected := range []kinshiptest.Pods{{Labels: "app in (old, new)"}, {Namespace: "default", Labels: "app!=spared"}} {
		f := start(t)
		f.deployment(named("old"))
		f.ScriptPods(t, selected, kinshiptest.PodScript{NeverReady: true})
		f.wantReady(t, "old", 0)
		f.ScriptPods(t, kinshiptest.Pods{Namespace: "other"}, kinshiptest.PodScript{ImagePullFails: true})
		f.deployment(named("new"))
		f.deployment(named("spared"))
		f.Settle(t)
		f.wantReady(t, "new", 0)
		f.wantReady(t, "spared", 2)

		f.ScriptPods(t, kinshiptest.Pods{Image: "new:1"}, kinshiptest.PodScript{})
		f.ScriptPods(t, kinshiptest.Pods{Name: f.pods("old")[0].Name}, kinshiptest.PodScript{})
		f.wantReady(t, "new", 2)
		f.wantReady(t, "old", 1)
		if got := f.pods("new")[0].Annotations; len(got) != 1 || got["note"] != "kept" {
			t.Errorf("a Pod with an empty script has the annotations %v", got)
		}
	}
}

func TestScriptFailsAJobBeforeItCanSucceed(t *testing.T) {
	f := start(t)
	f.ScriptPods(t, kinshiptest.Pods{}, kinshiptest.PodScript{ExitCode: 7})
	must(f.BatchV1().Jobs("default").Create(ctx, &batchv1.Job{ObjectMeta: named("migrate"), Spec: batchv1.JobSpec{
		BackoffLimit: new(int32(2)), Template: template("migrate", corev1.RestartPolicyNever),
	}}, metav1.CreateOptions{}))
	f.Advance(t, time.Hour)
	status := must(f.BatchV1().Jobs("default").Get(ctx, "migrate", metav1.GetOptions{})).Status
	code := f.pods("migrate")[0].Status.ContainerStatuses[0].State.Terminated.ExitCode
	if status.Failed != 3 || status.Succeeded != 0 || code != 7 {
		t.Errorf("the Job has %+v, and a Pod exited with %d", status, code)
	}
}

func TestScriptedDelaysPassOnTheClustersClock(t *testing.T) {
	f := start(t)
	f.ScriptPods(t, kinshiptest.Pods{}, kinshiptest.PodScript{StartDelay: time.Hour, ReadyDelay: time.Hour, RunTime: 3 * time.Hour})
	f.deployment(named("web"))
	f.Advance(t, 90*time.Minute)
	for _, ready := range []int32{0, 2, 2, 0} {
		f.wantReady(t, "web", ready)
		f.Advance(t, time.Hour)
	}
}

func TestLostNodeKeepsItsPodsUntilItIsRestored(t *testing.T) {
	f := start(t)
	f.deployment(named("web"))
	f.Settle(t)
	node := f.pods("web")[0].Spec.NodeName
	f.LoseNode(t, node)
	f.wantReady(t, "web", 1)
	f.Advance(t, 6*time.Minute)
	f.wantReady(t, "web", 2)
	before := len(f.pods("web"))
	f.RestoreNode(t, node)
	if after := len(f.pods("web")); before != 3 || after != 2 {
		t.Errorf("there were %d Pods, and then %d", before, after)
	}
}
