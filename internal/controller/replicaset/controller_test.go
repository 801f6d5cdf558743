package replicaset_test

import (
	"math"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	typed "k8s.io/client-go/kubernetes/typed/apps/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controller/shared/podcontrol"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

type fixture struct {
	*clustertest.Cluster
	t    *testing.T
	sets typed.ReplicaSetInterface
}

// start creates the ReplicaSet web, and does not wait for it.
func start(t *testing.T, replicas int32, change func(*appsv1.ReplicaSetSpec), options ...kinship.Option) fixture {
	c := clustertest.Start(t, options...)
	f := fixture{c, t, c.AppsV1().ReplicaSets("default")}
	app := map[string]string{"app": "web"}
	rs := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Name: "web"}}
	rs.Spec.Replicas, rs.Spec.Selector, rs.Spec.Template.Labels = &replicas, &metav1.LabelSelector{MatchLabels: app}, app
	rs.Spec.Template.Spec.Containers = []corev1.Container{{Name: "web", Image: "web:1"}}
	change(&rs.Spec)
	clustertest.Must(f.sets.Create(t.Context(), rs, metav1.CreateOptions{}))
	return f
}

func (f fixture) status() appsv1.ReplicaSetStatus {
	f.Settle()
	return clustertest.Must(f.sets.Get(f.t.Context(), "web", metav1.GetOptions{})).Status
}

func (f fixture) scale(replicas string) {
	patch := []byte(`{"spec":{"replicas":` + replicas + `}}`)
	clustertest.Must(f.sets.Patch(f.t.Context(), "web", types.MergePatchType, patch, metav1.PatchOptions{}))
}

func (f fixture) pods() []corev1.Pod {
	f.Settle()
	return clustertest.Must(f.CoreV1().Pods("default").List(f.t.Context(), metav1.ListOptions{})).Items
}

func TestPodsBecomeAvailableEachAtItsOwnTime(t *testing.T) {
	f := start(t, 1, func(spec *appsv1.ReplicaSetSpec) { spec.MinReadySeconds = 10 })
	f.Advance(4 * time.Second)
	f.scale("2")
	for i, step := range []struct {
		seconds   time.Duration
		available int32
	}{{5, 0}, {1, 1}, {3, 1}, {1, 2}} {
		f.Advance(step.seconds * time.Second)
		if status := f.status(); status.ReadyReplicas != 2 || status.AvailableReplicas != step.available {
			t.Errorf("step %d: %d ready and %d available, want 2 and %d", i, status.ReadyReplicas, status.AvailableReplicas, step.available)
		}
	}
}

func TestTerminatingPodIsCountedApartAndReplacedAtOnce(t *testing.T) {
	// With no node to confirm it, the deletion of a bound Pod lasts.
	onMissingNode := func(spec *appsv1.ReplicaSetSpec) { spec.Template.Spec.NodeName = "away" }
	f := start(t, 1, onMissingNode, kinship.WithControllers("replicaset", "serviceaccount"))
	if err := f.CoreV1().Pods("default").Delete(t.Context(), f.pods()[0].Name, metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	if status := f.status(); status.Replicas != 1 || ptr.Deref(status.TerminatingReplicas, 0) != 1 || len(f.pods()) != 2 {
		t.Errorf("%d Pods and the status %v, want one active and one terminating", len(f.pods()), &status)
	}
}

func TestFailedPodIsReplacedAndKept(t *testing.T) {
	f := start(t, 1, func(*appsv1.ReplicaSetSpec) {}, kinship.WithNodes(0))
	failed := f.pods()[0]
	failed.Status.Phase = corev1.PodFailed
	clustertest.Must(f.CoreV1().Pods("default").UpdateStatus(t.Context(), &failed, metav1.UpdateOptions{}))
	pods := f.pods()
	if len(pods) != 2 || len(pods[0].OwnerReferences) != 1 || len(pods[1].OwnerReferences) != 1 || f.status().Replicas != 1 {
		t.Errorf("%d Pods and %d replicas, want two owned Pods of which one counts", len(pods), f.status().Replicas)
	}
}

func TestRefusedPodsAreRetriedWithBackOff(t *testing.T) {
	f := start(t, math.MaxInt32, func(spec *appsv1.ReplicaSetSpec) { spec.Template.Spec.ServiceAccountName = "robot" })
	attempts := func() (total int32) {
		f.Settle()
		failedCreates := metav1.ListOptions{FieldSelector: "reason=FailedCreate"}
		for _, event := range clustertest.Must(f.CoreV1().Events("default").List(t.Context(), failedCreates)).Items {
			total += event.Count
		}
		return total
	}
	first := attempts()
	if conditions := f.status().Conditions; first == 0 || first > 2 || len(conditions) != 1 || conditions[0].Reason != "FailedCreate" {
		t.Fatalf("%d attempts and the conditions %v, want one or two and FailedCreate", first, conditions)
	}
	f.Advance(time.Second)
	if got := attempts(); got != first+1 {
		t.Errorf("%d attempts after the back-off, want %d", got, first+1)
	}

	f.scale("2")
	f.Settle()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "robot"}}
	clustertest.Must(f.CoreV1().ServiceAccounts("default").Create(t.Context(), account, metav1.CreateOptions{}))
	f.Advance(time.Minute)
	if status := f.status(); status.Replicas != 2 || len(status.Conditions) != 0 {
		t.Errorf("the status is %v, want 2 replicas and no conditions", &status)
	}
}

func TestHugeSetReportsProgressAndCanBeScaledBack(t *testing.T) {
	f := start(t, math.MaxInt32, func(*appsv1.ReplicaSetSpec) {}, kinship.WithControllers("replicaset", "serviceaccount"))
	changes := clustertest.Must(f.sets.Watch(t.Context(), metav1.ListOptions{}))
	defer changes.Stop()
	for change := range changes.ResultChan() {
		if change.Type != watch.Error && change.Object.(*appsv1.ReplicaSet).Status.Replicas >= podcontrol.MaxPerReconcile {
			break
		}
	}
	f.scale("3")
	if got := len(f.pods()); got != 3 {
		t.Errorf("%d Pods, want 3", got)
	}
}
