package namespace_test

import (
	"context"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	clocktesting "k8s.io/utils/clock/testing"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/namespace"
	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/reconcile"
)

// fixture is a namespace controller whose pauses Drain leaves running.
type fixture struct {
	*reconcile.Runtime
	t      *testing.T
	clock  *clocktesting.FakeClock
	client client.Client
}

func newFixture(t *testing.T) *fixture {
	rt, clock := clustertest.NewRuntime(t)
	namespace.Register(rt, namespace.Config{})
	clustertest.Run(t, rt)
	return &fixture{rt, t, clock, rt.Client(client.APIServer())}
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// createAndDelete deletes a new namespace "old" that holds one new ConfigMap.
func (f *fixture) createAndDelete(content string, finalizers ...string) (*corev1.Namespace, *corev1.ConfigMap) {
	ctx := f.t.Context()
	old := clustertest.Must(client.Create(ctx, f.client, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "old"}}))
	held := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "old", Name: content, Finalizers: finalizers}}
	held = clustertest.Must(client.Create(ctx, f.client, held))
	f.check(client.Delete(ctx, f.client, old, metav1.DeleteOptions{}))
	return old, held
}

func (f *fixture) await() { f.Await(corev1.Resource("namespaces"), reconcile.Key{Name: "old"}) }

// expectAfter steps the clock, and checks whether the controller has started on the namespace.
func (f *fixture) expectAfter(step time.Duration, started bool) {
	f.t.Helper()
	f.check(f.Drain(f.t.Context()))
	f.clock.Step(step)
	f.check(f.Drain(f.t.Context()))
	old, err := client.Get[*corev1.Namespace](f.t.Context(), f.client, "", "old")
	if got := apierrors.IsNotFound(err) || len(old.Status.Conditions) > 0; got != started {
		f.t.Fatalf("the controller has started: %v, want %v", got, started)
	}
}

func TestEachNamespaceGetsItsWholePause(t *testing.T) {
	f := newFixture(t)
	old, first := f.createAndDelete("first")
	f.expectAfter(3*time.Second, false)
	clustertest.Must(client.EditPart(t.Context(), f.client, old, "finalize", func(live *corev1.Namespace) bool {
		live.Spec.Finalizers = nil
		return true
	}))
	f.expectAfter(0, true)

	// Neither the first one's timer nor a change of the contents cuts the replacement's pause short.
	f.createAndDelete("second")
	f.check(client.Delete(t.Context(), f.client, first, metav1.DeleteOptions{}))
	f.expectAfter(4999*time.Millisecond, false)
	f.expectAfter(time.Millisecond, true)
}

func TestOnlyAWaitThatFollowsTheDeleteEndsThePause(t *testing.T) {
	f := newFixture(t)
	f.await()
	f.createAndDelete("content")
	f.expectAfter(0, false)
	f.await()
	f.expectAfter(0, true)
}

func TestAFinalizerAtWorkKeepsThePause(t *testing.T) {
	f := newFixture(t)
	_, held := f.createAndDelete("content", "example.com/hold")
	f.check(client.Delete(t.Context(), f.client, held, metav1.DeleteOptions{}))
	f.await()
	f.expectAfter(0, false)
	f.check(client.RemoveFinalizer(t.Context(), f.client, client.RefTo(catalog.Of(held), held), "example.com/hold"))
	f.expectAfter(0, true)
}

func TestSettleEndsThePause(t *testing.T) {
	f := newFixture(t)
	f.createAndDelete("content")
	f.check(f.Settle(t.Context()))
	f.expectAfter(0, true)
}

func TestThePauseEndsOnAClockThatStandsStill(t *testing.T) {
	f := newFixture(t)
	f.createAndDelete("content")
	f.check(wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := client.Get[*corev1.Namespace](ctx, f.client, "", "old")
		return err != nil, client.IgnoreNotFound(err)
	}))
}
