package resourcequota_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

type fixture struct {
	*clustertest.Cluster
	t testing.TB
}

func start(t testing.TB, controllers ...string) fixture {
	return fixture{clustertest.Start(t, kinship.WithControllers(controllers...)), t}
}

// amounts reads words such as "cpu=1".
func amounts(words string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for word := range strings.FieldsSeq(words) {
		name, amount, _ := strings.Cut(word, "=")
		list[corev1.ResourceName(name)] = resource.MustParse(amount)
	}
	return list
}

func (f fixture) limit(hard string) {
	q := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "quota"}, Spec: corev1.ResourceQuotaSpec{Hard: amounts(hard)}}
	clustertest.Must(f.CoreV1().ResourceQuotas("default").Create(f.t.Context(), q, metav1.CreateOptions{}))
	f.Settle()
}

func (f fixture) patchQuota(patch string, subresource ...string) {
	quotas := f.CoreV1().ResourceQuotas("default")
	clustertest.Must(quotas.Patch(f.t.Context(), "quota", types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...))
}

func (f fixture) expectUsed(words string) {
	f.t.Helper()
	f.Settle()
	used := clustertest.Must(f.CoreV1().ResourceQuotas("default").Get(f.t.Context(), "quota", metav1.GetOptions{})).Status.Used
	for name, want := range amounts(words) {
		if got, known := used[name]; !known || got.String() != want.String() {
			f.t.Errorf("%s is used %s (known: %t), want %s", name, &got, known, &want)
		}
	}
}

func podSpec(requests string) corev1.PodSpec {
	resources := corev1.ResourceRequirements{Requests: amounts(requests)}
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app:1", Resources: resources}}}
}

func (f fixture) create(name string, spec corev1.PodSpec) error {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
	_, err := f.CoreV1().Pods("default").Create(f.t.Context(), pod, metav1.CreateOptions{})
	return err
}

func (f fixture) mustCreate(name string, spec corev1.PodSpec) {
	f.t.Helper()
	if err := f.create(name, spec); err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) delete(name string) {
	if err := f.CoreV1().Pods("default").Delete(f.t.Context(), name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		f.t.Error(err)
	}
}

func (f fixture) replicate(replicas int32) {
	labels := map[string]string{"app": "web"}
	clustertest.Must(f.AppsV1().ReplicaSets("default").Create(f.t.Context(), &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: podSpec("cpu=1m")},
		},
	}, metav1.CreateOptions{}))
}

func TestConcurrentCreatesFillAQuotaExactly(t *testing.T) {
	f := start(t, "resourcequota")
	f.limit("pods=100")
	var admitted atomic.Int32
	var clients sync.WaitGroup
	for i := range 16 {
		clients.Go(func() {
			for j := range 10 {
				if err := f.create(fmt.Sprintf("pod-%d-%d", i, j), podSpec("")); err == nil {
					admitted.Add(1)
				} else if !apierrors.IsForbidden(err) {
					t.Error(err)
				}
			}
		})
	}
	clients.Wait()
	if admitted.Load() != 100 {
		t.Errorf("%d Pods were admitted, want 100", admitted.Load())
	}
	f.expectUsed("pods=100")
}

// Deletes and refused duplicates keep the controller recounting while others are being charged.
func TestRecountsNeverLetAQuotaBeOvershot(t *testing.T) {
	const limit = 4
	f := start(t, "resourcequota")
	// As in Kubernetes, "pods" lets go of a Pod once its grace has run out, a moment before it is removed.
	f.limit(fmt.Sprintf("count/pods=%d", limit))
	pods := f.CoreV1().Pods("default")
	history := clustertest.Must(pods.Watch(t.Context(), metav1.ListOptions{}))
	defer history.Stop()
	var clients sync.WaitGroup
	for seed := range uint64(12) {
		clients.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 150 {
				if name := fmt.Sprint("pod-", random.IntN(12)); random.IntN(3) == 0 {
					f.delete(name)
				} else if err := f.create(name, podSpec("")); err != nil && !apierrors.IsForbidden(err) && !apierrors.IsAlreadyExists(err) {
					t.Error(err)
				}
			}
		})
	}
	clients.Wait()
	f.expectUsed(fmt.Sprint("count/pods=", len(clustertest.Must(pods.List(t.Context(), metav1.ListOptions{})).Items)))
	f.patchQuota(`{"spec": {"hard": {"count/pods": 99}}}`)
	f.Settle()
	f.mustCreate("last", podSpec(""))
	alive := 0
	for event := range history.ResultChan() {
		if event.Object.(*corev1.Pod).Name == "last" {
			return
		}
		if alive += map[watch.EventType]int{watch.Added: 1, watch.Deleted: -1}[event.Type]; alive > limit {
			t.Fatalf("%d Pods existed at once, want at most %d", alive, limit)
		}
	}
	t.Error("the watch ended early")
}

func TestAChargeForAFailedCreateIsGivenBack(t *testing.T) {
	f := start(t, "resourcequota")
	f.limit("pods=2")
	f.mustCreate("web", podSpec(""))
	if err := f.create("web", podSpec("")); !apierrors.IsAlreadyExists(err) {
		t.Fatalf("create a duplicate: %v", err)
	}
	f.expectUsed("pods=1")
	f.patchQuota(`{"status": {"used": {"pods": 0}}}`, "status")
	f.expectUsed("pods=1")
}

func TestAPodOnALostNodeStopsCostingAfterTwoGracePeriods(t *testing.T) {
	f := start(t, "resourcequota")
	f.limit("pods=9 count/pods=9 cpu=9")
	for name, grace := range map[string]int64{"quick": 30, "slow": 100} {
		spec := podSpec("cpu=1")
		spec.NodeName, spec.TerminationGracePeriodSeconds = "lost", &grace
		f.mustCreate(name, spec)
		f.delete(name)
	}
	f.Advance(59 * time.Second)
	f.expectUsed("pods=2 count/pods=2 cpu=2")
	f.Advance(2 * time.Second)
	f.expectUsed("pods=1 count/pods=2 cpu=1")
	f.Advance(140 * time.Second)
	f.expectUsed("pods=0 count/pods=2 cpu=0")
}

func TestUsageKeepsTheNotationOfThePodsThatRemain(t *testing.T) {
	f := start(t, "resourcequota")
	f.limit("memory=9Gi")
	f.mustCreate("decimal", podSpec("memory=1G"))
	f.mustCreate("binary", podSpec("memory=1Gi"))
	f.delete("decimal")
	f.expectUsed("memory=1Gi")
}

func TestAChangedSelectorIsRecounted(t *testing.T) {
	f := start(t, "resourcequota")
	f.mustCreate("sized", podSpec("cpu=1"))
	f.mustCreate("plain", podSpec(""))
	f.limit("pods=9")
	f.expectUsed("pods=2")
	f.patchQuota(`{"spec": {"scopeSelector": {"matchExpressions": [{"scopeName": "BestEffort", "operator": "Exists"}]}}}`)
	f.expectUsed("pods=1")
}

func TestAReplicaSetGoesOnWithinAMinuteOfRoom(t *testing.T) {
	f := start(t, "*")
	f.limit("pods=2")
	f.replicate(5)
	for range 20 {
		f.Advance(time.Hour)
	}
	f.expectUsed("pods=2")
	f.patchQuota(`{"spec": {"hard": {"pods": 9}}}`)
	f.Advance(time.Minute)
	f.expectUsed("pods=5")
}

// This is what kube-apiserver does alone, as under envtest.
func TestWithNoControllerOnlyAWrittenStatusIsEnforced(t *testing.T) {
	f := start(t)
	f.limit("pods=0")
	f.mustCreate("free", podSpec(""))
	expectRefusal := func(want string) {
		t.Helper()
		if err := f.create("refused", podSpec("")); !apierrors.IsForbidden(err) || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("create a Pod: %v, want %s", err, want)
		}
	}
	f.patchQuota(`{"status": {"hard": {"pods": 1}}}`, "status")
	expectRefusal("status unknown for quota: quota, resources: pods")
	f.patchQuota(`{"status": {"used": {"pods": 0}}}`, "status")
	f.mustCreate("charged", podSpec(""))
	f.delete("charged")
	f.expectUsed("pods=1")
	expectRefusal("exceeded quota: quota, requested: pods=1, used: pods=1, limited: pods=1")
}

func BenchmarkReplicaSet(b *testing.B) {
	for _, replicas := range []int32{1000, 5000} {
		for _, limited := range []bool{false, true} {
			b.Run(fmt.Sprintf("pods=%d/quota=%t", replicas, limited), func(b *testing.B) {
				for b.Loop() {
					f := start(b, "*")
					if limited {
						f.limit("pods=10000 cpu=100")
					}
					f.replicate(replicas)
					if f.Settle(); limited {
						f.expectUsed(fmt.Sprint("pods=", replicas))
					}
				}
			})
		}
	}
}
