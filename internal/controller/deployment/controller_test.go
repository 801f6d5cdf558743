package deployment_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kube/pods"
)

const (
	progressing = "True ReplicaSetUpdated"
	complete    = "True NewReplicaSetAvailable"
	timedOut    = "False ProgressDeadlineExceeded"
)

func TestStalledRolloutTimesOutAndRecovers(t *testing.T) {
	f := newFixture(t).create("replicas: 2")
	f.patch(template(2, false))
	f.Advance(600 * time.Second)
	f.wantProgress(progressing)
	f.Advance(time.Second)
	f.wantProgress(timedOut)
	f.wantSets("web:1*2 web:2*1")

	f.patch("paused: true")
	f.wantProgress(timedOut)
	f.patch("paused: false, " + template(3, true))
	f.wantProgress(complete)
	f.wantSets("web:1*0 web:2*0 web:3*2")
}

func TestPauseStopsTheDeadlineAndResumingRestartsIt(t *testing.T) {
	f := newFixture(t).create("progressDeadlineSeconds: 60, " + template(1, false))
	f.Advance(50 * time.Second)
	f.patch("paused: true")
	f.Advance(time.Hour)
	f.wantProgress("Unknown DeploymentPaused")
	f.patch("paused: false")
	f.Advance(60 * time.Second)
	f.wantProgress("Unknown DeploymentResumed")
	f.Advance(time.Second)
	f.wantProgress(timedOut)
}

func TestMinReadySecondsPacesARolloutAndEachStepRenewsTheDeadline(t *testing.T) {
	f := newFixture(t).create("replicas: 3, minReadySeconds: 10, progressDeadlineSeconds: 15")
	f.Advance(10 * time.Second)
	f.patch(template(2, true))
	for _, sets := range []string{"web:1*3 web:2*1", "web:1*2 web:2*2", "web:1*1 web:2*3"} {
		f.Advance(9 * time.Second)
		f.wantSets(sets)
		f.wantProgress(progressing)
		f.Advance(time.Second)
	}
	f.wantSets("web:1*0 web:2*3")
	f.wantProgress(complete)
}

func TestFinishedRolloutHasNoDeadline(t *testing.T) {
	f := newFixture(t).create("template: {spec: {nodeSelector: {kubernetes.io/hostname: node-1}}}")
	cordon := []byte(`{"spec":{"unschedulable":true}}`)
	clustertest.Must(f.CoreV1().Nodes().Patch(t.Context(), "node-1", types.MergePatchType, cordon, metav1.PatchOptions{}))
	f.patch("replicas: 2")
	f.Advance(time.Hour)
	f.wantProgress(complete)
	f.patch("progressDeadlineSeconds: 2147483647")
	f.wantProgress("")
}

func TestRolloutWithNoRoomByRoundingStillMoves(t *testing.T) {
	f := newFixture(t).create("replicas: 2, strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 10%}}")
	f.patch(template(2, false))
	f.wantSets("web:1*1 web:2*1")
}

func TestRecreateWaitsForOldPodsToStop(t *testing.T) {
	// With no node to confirm it, the deletion of a bound Pod lasts.
	f := newFixture(t, kinship.WithControllers("deployment", "replicaset", "serviceaccount"))
	f.create("strategy: {type: Recreate}, template: {spec: {nodeName: away}}")
	f.patch(template(2, true))
	f.wantSets("web:1*0")
	if got := f.get().Status.TerminatingReplicas; got == nil || *got != 1 {
		t.Errorf("terminatingReplicas is %v, want 1", got)
	}
	podClient := f.CoreV1().Pods("default")
	old := clustertest.Must(podClient.List(t.Context(), metav1.ListOptions{})).Items[0]
	fail := []byte(`{"status":{"phase":"Failed"}}`)
	clustertest.Must(podClient.Patch(t.Context(), old.Name, types.MergePatchType, fail, metav1.PatchOptions{}, "status"))
	f.Settle()
	f.wantSets("web:1*0 web:2*1")
}

func TestHistoryIsPrunedByRevisionOnceARolloutEnds(t *testing.T) {
	f := newFixture(t).create("revisionHistoryLimit: 2, " + template(1, true))
	for _, version := range []int{2, 3, 1} {
		f.Advance(time.Second)
		f.patch(template(version, true))
	}
	f.patch(template(4, false))
	f.wantSets("web:1*1 web:2*0 web:3*0 web:4*1")
	f.patch(template(5, true))
	f.wantSets("web:1*0 web:4*0 web:5*1")
}

func TestLongestNameLeavesRoomForTheHash(t *testing.T) {
	f := newFixture(t)
	f.name = strings.Repeat("a", 253)
	f.create("").wantProgress(complete)
}

func TestHugeSizesDoNotOverflow(t *testing.T) {
	f := newFixture(t, kinship.WithControllers("deployment")).create("replicas: 2000000000")
	f.patch(template(2, true))
	f.wantSets("web:1*1500000000 web:2*1000000000")
	f.patch("paused: true, replicas: 4")
	f.wantSets("web:1*3 web:2*2")
}

// The history of the Pods shows every state that a rollout went through.
func TestRollingUpdatesStayWithinTheirBounds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 8 {
		replicas, surge := 1+random.IntN(12), random.IntN(4)
		unavailable := max(random.IntN(4), 1-surge)
		spec := fmt.Sprintf("replicas: %d, strategy: {rollingUpdate: {maxSurge: %d, maxUnavailable: %d}}", replicas, surge, unavailable)
		t.Run(spec, func(t *testing.T) {
			f := newFixture(t).create(spec)
			before := clustertest.Must(f.CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{}))
			f.patch(template(2, true))
			f.patch(template(3, false))
			f.patch(template(4, true))
			f.wantSets(fmt.Sprintf("web:1*0 web:2*0 web:3*0 web:4*%d", replicas))
			if most, fewestReady := f.replay(before, "web:4"); most > replicas+surge || fewestReady < replicas-unavailable {
				t.Errorf("there were up to %d Pods, and down to %d ready", most, fewestReady)
			}
		})
	}
}

// replay follows the Pods from a list until as many are ready with the image, and returns the
// extremes of the active ones.
func (f *fixture) replay(from *corev1.PodList, image string) (most, fewestReady int) {
	active := map[string]*corev1.Pod{}
	for _, pod := range from.Items {
		active[pod.Name] = &pod
	}
	changes := clustertest.Must(f.CoreV1().Pods("default").Watch(f.t.Context(), metav1.ListOptions{ResourceVersion: from.ResourceVersion}))
	defer changes.Stop()
	fewestReady = len(active)
	for change := range changes.ResultChan() {
		pod := change.Object.(*corev1.Pod)
		if active[pod.Name] = pod; change.Type == watch.Deleted || !pods.IsActive(pod) {
			delete(active, pod.Name)
		}
		ready, done := 0, 0
		for _, pod := range active {
			if pods.IsReady(pod) {
				if ready++; pod.Spec.Containers[0].Image == image {
					done++
				}
			}
		}
		if most, fewestReady = max(most, len(active)), min(fewestReady, ready); done == len(from.Items) {
			break
		}
	}
	return most, fewestReady
}
