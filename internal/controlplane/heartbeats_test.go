package controlplane

import (
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	clocktesting "k8s.io/utils/clock/testing"

	"kinship.dev/kinship/internal/kube/catalog"
)

func startInMemory(t *testing.T, objects ...catalog.Object) (*Cluster, kubernetes.Interface, *clocktesting.FakeClock) {
	config, clock := DefaultConfig(), clocktesting.NewFakeClock(time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC))
	config.Clock, config.Contents.Objects = clock, objects
	c := ok(Start(t.Context(), config))
	t.Cleanup(func() { check(t, c.Stop()) })
	return c, kubernetes.NewForConfigOrDie(c.Config()), clock
}

func TestLeasesAreRenewedUntilTheirNodeIsLost(t *testing.T) {
	c, clients, clock := startInMemory(t)
	ctx, nodes, leases := t.Context(), clients.CoreV1().Nodes(), clients.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	ok(nodes.Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "own"}}, metav1.CreateOptions{}))
	if found := ok(clients.CoordinationV1().Leases("").List(ctx, metav1.ListOptions{})).Items; len(found) != 4 {
		t.Errorf("want the Leases of three nodes and the API server, got %v", found)
	}
	clock.Step(time.Hour)
	lostAt := clock.Now()
	const unreachable = `{"metadata": {"annotations": {"kinship.dev/unreachable": "true"}}}`
	ok(nodes.Patch(ctx, "node-2", types.MergePatchType, []byte(unreachable), metav1.PatchOptions{}))
	check(t, nodes.Delete(ctx, "node-3", metav1.DeleteOptions{}))
	check(t, c.Settle(ctx))

	before := c.registry.Changes(catalog.For[*coordinationv1.Lease]())
	clock.Step(time.Hour)
	check(t, c.Settle(ctx))
	if writes := c.registry.Changes(catalog.For[*coordinationv1.Lease]()) - before; writes != 0 {
		t.Errorf("%d Leases were written while nobody looked", writes)
	}
	found := ok(leases.List(ctx, metav1.ListOptions{})).Items
	if len(found) != 2 || !found[0].Spec.RenewTime.Time.Equal(clock.Now()) || !found[1].Spec.RenewTime.Time.Equal(lostAt) {
		t.Errorf("want node-1 renewed at %v and node-2 at %v, got %v", clock.Now(), lostAt, found)
	}
}

func TestAWatchSeesEachRenewal(t *testing.T) {
	_, clients, clock := startInMemory(t)
	watcher := ok(clients.CoordinationV1().Leases(corev1.NamespaceNodeLease).Watch(t.Context(), metav1.ListOptions{
		FieldSelector: "metadata.name=node-1",
	}))
	defer watcher.Stop()
	for range 3 {
		if lease := (<-watcher.ResultChan()).Object.(*coordinationv1.Lease); !lease.Spec.RenewTime.Time.Equal(clock.Now()) {
			t.Fatalf("at %v, the Lease was renewed at %v", clock.Now(), lease.Spec.RenewTime)
		}
		clock.Step(10 * time.Second)
	}
}

func TestAStoredServiceGetsItsIPAddressAtTheStart(t *testing.T) {
	_, clients, _ := startInMemory(t, &corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web", UID: "web"},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeClusterIP, ClusterIP: "10.96.0.7"},
	})
	address := ok(clients.NetworkingV1().IPAddresses().Get(t.Context(), "10.96.0.7", metav1.GetOptions{}))
	if address.Spec.ParentRef.Name != "web" {
		t.Errorf("the IPAddress is %v", address)
	}
}
