package statefulset_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kube/pods"
)

const (
	namespace = metav1.NamespaceDefault
	withClaim = `volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]`
	hold      = `metadata: {finalizers: [example.com/hold]}`
	letGo     = `metadata: {finalizers: null}`
)

// A fixture is a cluster with a StatefulSet named db.
type fixture struct {
	*clustertest.Cluster
	t testing.TB
}

// start takes the fields of the set's spec, other than its selector and template, as YAML.
func start(t testing.TB, fields string, options ...kinship.Option) fixture {
	f := fixture{clustertest.Start(t, options...), t}
	f.Settle()
	f.create(fields)
	return f
}

func (f fixture) create(fields string) {
	set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: "db"}}
	spec := `{selector: {matchLabels: {app: db}},
		template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: v1}]}}, ` + fields + `}`
	if err := yaml.UnmarshalStrict([]byte(spec), &set.Spec); err != nil {
		f.t.Fatal(err)
	}
	clustertest.Must(f.AppsV1().StatefulSets(namespace).Create(f.t.Context(), set, metav1.CreateOptions{}))
	f.Settle()
}

func asJSON(text string) []byte { return clustertest.Must(yaml.YAMLToJSON([]byte(text))) }

func (f fixture) change(fields string) {
	patch := asJSON("spec: {" + fields + "}")
	clustertest.Must(f.AppsV1().StatefulSets(namespace).Patch(f.t.Context(), "db", types.MergePatchType, patch, metav1.PatchOptions{}))
	f.Settle()
}

func image(name string) string {
	return "template: {spec: {containers: [{name: db, image: " + name + "}]}}"
}

func (f fixture) status() appsv1.StatefulSetStatus {
	return clustertest.Must(f.AppsV1().StatefulSets(namespace).Get(f.t.Context(), "db", metav1.GetOptions{})).Status
}

func (f fixture) pods() []corev1.Pod {
	return clustertest.Must(f.CoreV1().Pods(namespace).List(f.t.Context(), metav1.ListOptions{})).Items
}

// expect compares the Pods' images, in the order of their names.
func (f fixture) expect(want string) {
	f.t.Helper()
	var images []string
	for _, pod := range f.pods() {
		images = append(images, pod.Spec.Containers[0].Image)
	}
	if got := strings.Join(images, " "); got != want {
		f.t.Fatalf("the Pods are %q, want %q", got, want)
	}
}

func TestOrderedPodsWaitForMinReadySeconds(t *testing.T) {
	f := start(t, "replicas: 2, minReadySeconds: 10")
	f.Advance(9 * time.Second)
	f.expect("v1")
	f.Advance(time.Second)
	f.expect("v1 v1")
	if status := f.status(); status.ReadyReplicas != 2 || status.AvailableReplicas != 1 {
		t.Errorf("status is %+v, want 2 ready and 1 available", status)
	}
	f.change(image("v2"))
	f.expect("v1 v1")
	f.Advance(10 * time.Second)
	f.expect("v1 v2")
	f.Advance(10 * time.Second)
	f.expect("v2 v2")
}

func TestUpdateKeepsToMaxUnavailableAndPartition(t *testing.T) {
	f := start(t, `replicas: 6, podManagementPolicy: Parallel, minReadySeconds: 10,
		updateStrategy: {rollingUpdate: {maxUnavailable: 50%, partition: 1}}`)
	f.Advance(10 * time.Second)
	f.change(image("v2"))
	f.expect("v1 v1 v1 v2 v2 v2")
	f.change(image("v3")) // Those three are unavailable already.
	f.expect("v1 v1 v1 v3 v3 v3")
	f.Advance(10 * time.Second)
	f.expect("v1 v3 v3 v3 v3 v3")
}

func TestUnavailableOldPodsAreReplacedTogetherFrom137(t *testing.T) {
	for version, want := range map[string]string{"1.36": "v1 v1 v2", "1.37": "v2 v2 v2"} {
		f := start(t, "replicas: 3, podManagementPolicy: Parallel, minReadySeconds: 10", kinship.WithKubernetesVersion(version))
		f.change(image("v2"))
		f.expect(want)
	}
}

func TestAnOnDeleteUpdateEndsFrom137(t *testing.T) {
	for version, want := range map[string]bool{"1.36": false, "1.37": true} {
		f := start(t, "replicas: 1, updateStrategy: {type: OnDelete}", kinship.WithKubernetesVersion(version))
		f.change(image("v2"))
		if err := f.CoreV1().Pods(namespace).Delete(t.Context(), "db-0", metav1.DeleteOptions{}); err != nil {
			t.Fatal(err)
		}
		f.Settle()
		f.expect("v2")
		if status := f.status(); (status.CurrentRevision == status.UpdateRevision) != want {
			t.Errorf("as %s, the current revision is %s, and the latest %s", version, status.CurrentRevision, status.UpdateRevision)
		}
	}
}

func TestEventsAreCapitalizedFrom135(t *testing.T) {
	for version, verb := range map[string]string{"1.34": "create", "1.35": "Create"} {
		f := start(t, "replicas: 1", kinship.WithKubernetesVersion(version))
		events := clustertest.Must(f.CoreV1().Events(namespace).List(t.Context(), metav1.ListOptions{FieldSelector: "reason=SuccessfulCreate"}))
		if len(events.Items) != 1 || events.Items[0].Message != verb+" Pod db-0 in StatefulSet db successful" {
			t.Errorf("as %s: %v", version, events.Items)
		}
	}
}

func TestTwoBillionReplicasStartOneByOne(t *testing.T) {
	f := start(t, "replicas: 2000000000, ordinals: {start: 2000000000}, minReadySeconds: 1")
	f.Advance(time.Second)
	f.expect("v1 v1")
	f.change("replicas: 0")
	f.Advance(time.Second)
	f.expect("")
}

func TestNewPodWaitsUntilTheLastOnesClaimHasGone(t *testing.T) {
	f := start(t, "replicas: 1, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}, "+withClaim)
	claims := f.CoreV1().PersistentVolumeClaims(namespace)
	first := clustertest.Must(claims.Patch(t.Context(), "data-db-0", types.MergePatchType, asJSON(hold), metav1.PatchOptions{}))
	f.change("replicas: 0")
	f.change("replicas: 1")
	f.expect("")
	clustertest.Must(claims.Patch(t.Context(), "data-db-0", types.MergePatchType, asJSON(letGo), metav1.PatchOptions{}))
	f.Settle()
	f.expect("v1")
	second := clustertest.Must(claims.Get(t.Context(), "data-db-0", metav1.GetOptions{}))
	if second.UID == first.UID || len(second.OwnerReferences) > 0 {
		t.Errorf("the claim is %+v, want a new one with no owner", second.ObjectMeta)
	}
}

func TestTakenRevisionNameRaisesTheCollisionCount(t *testing.T) {
	f := start(t, "replicas: 1")
	taken := f.status().UpdateRevision
	if err := f.AppsV1().StatefulSets(namespace).Delete(t.Context(), "db", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	f.Settle()
	other := &appsv1.ControllerRevision{ObjectMeta: metav1.ObjectMeta{Name: taken}}
	other.Data.Raw = []byte(`{"spec":{}}`)
	clustertest.Must(f.AppsV1().ControllerRevisions(namespace).Create(t.Context(), other, metav1.CreateOptions{}))
	f.create("replicas: 1")
	if status := f.status(); *status.CollisionCount != 1 || status.UpdateRevision == taken || status.UpdatedReplicas != 1 {
		t.Errorf("status is %+v, want one collision and a revision other than %s", status, taken)
	}
}

// A reconcile looks only at what has changed, so what it remembers must never drift from the cluster.
func TestStatusMatchesThePodsAfterAnyChanges(t *testing.T) {
	for seed, policy := range []string{"OrderedReady", "Parallel"} {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		f := start(t, "replicas: 4, minReadySeconds: 2, podManagementPolicy: "+policy)
		for step := range 80 {
			f.disturb(random)
			f.Advance(time.Duration(random.IntN(3)) * time.Second)
			got := f.status()
			want := got
			want.Replicas, want.AvailableReplicas, want.UpdatedReplicas = 0, 0, 0
			for _, pod := range f.pods() {
				want.Replicas++
				if available, _ := pods.Availability(&pod, 2, f.Clock.Now()); available && !pods.IsFinished(&pod) {
					want.AvailableReplicas++
				}
				if pod.Labels[appsv1.StatefulSetRevisionLabel] == got.UpdateRevision {
					want.UpdatedReplicas++
				}
			}
			if got.String() != want.String() {
				t.Fatalf("%s, step %d: status is %+v, want %+v", policy, step, got, want)
			}
		}
		f.change("replicas: 3, minReadySeconds: 0, " + image("last"))
		f.expect("last last last")
	}
}

func (f fixture) disturb(random *rand.Rand) {
	ctx, api, name := f.t.Context(), f.CoreV1().Pods(namespace), fmt.Sprint("db-", random.IntN(6))
	var err error
	switch random.IntN(6) {
	case 0:
		f.change(fmt.Sprint("replicas: ", random.IntN(7)))
	case 1:
		f.change(fmt.Sprintf("ordinals: {start: %d}", random.IntN(3)))
	case 2:
		f.change(image(fmt.Sprint("v", random.IntN(3))))
	case 3:
		err = api.Delete(ctx, name, metav1.DeleteOptions{})
	case 4:
		_, err = api.Patch(ctx, name, types.MergePatchType, asJSON("status: {phase: Failed}"), metav1.PatchOptions{}, "status")
	case 5:
		_, err = api.Patch(ctx, name, types.MergePatchType, asJSON("metadata: {ownerReferences: null}"), metav1.PatchOptions{})
	}
	if client.IgnoreNotFound(err) != nil {
		f.t.Fatal(err)
	}
}

// BenchmarkOrdered starts, updates and removes Pods one at a time. The cost of each must not grow with
// their number.
func BenchmarkOrdered(b *testing.B) {
	for _, replicas := range []int{500, 5000} {
		b.Run(fmt.Sprint(replicas), func(b *testing.B) {
			for b.Loop() {
				f := start(b, fmt.Sprint("replicas: ", replicas))
				f.change(image("v2"))
				if status := f.status(); int(status.UpdatedReplicas) != replicas {
					b.Fatalf("status is %+v", status)
				}
				f.change("replicas: 0")
			}
		})
	}
}
