package reconcile_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/reconcile"
)

type fixture struct {
	*reconcile.Runtime
	t      *testing.T
	clock  *clocktesting.FakeClock
	client client.Client
}

func newFixture(t *testing.T) *fixture {
	rt, clock := clustertest.NewRuntime(t)
	f := &fixture{rt, t, clock, rt.Client(client.APIServer())}
	clustertest.Must(client.Create(t.Context(), f.client, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "ns"}}))
	return f
}

func (f *fixture) run() { clustertest.Run(f.t, f.Runtime) }

func (f *fixture) settleAfter(d time.Duration) {
	f.t.Helper()
	f.clock.Step(d)
	if err := f.Settle(f.t.Context()); err != nil {
		f.t.Fatal(err)
	}
}

func configMap(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name}}
}

func TestSettleWaitsForAWholeChainAndEachReconcileSeesTheLast(t *testing.T) {
	f := newFixture(t)
	maps := reconcile.CacheOf[*corev1.ConfigMap](f.Runtime)
	queue := reconcile.NewQueue(f.Runtime, "chain", func(ctx context.Context, _ struct{}) error {
		// A stale cache would repeat a name, and end the chain in a back-off.
		if count := len(maps.In("ns")); count < 500 {
			_, err := client.Create(ctx, f.client, configMap(strconv.Itoa(count)))
			return err
		}
		return nil
	})
	maps.OnChange(func(_, _ *corev1.ConfigMap) { queue.Add(struct{}{}) })
	f.run()
	clustertest.Must(client.Create(t.Context(), f.client, configMap("0")))
	f.settleAfter(0)
	if got := len(clustertest.Must(client.List[*corev1.ConfigMap](t.Context(), f.client, "ns"))); got != 500 {
		t.Errorf("settled at %d objects", got)
	}
}

func TestTimersKeepTheEarliestTimeAndAreWorkOnlyWhenDue(t *testing.T) {
	f := newFixture(t)
	var ran []string
	queue := reconcile.NewQueue(f.Runtime, "timed", func(_ context.Context, key string) error {
		ran = append(ran, key)
		return nil
	}).Serial()
	f.run()
	queue.AddAfter("late", time.Hour)
	queue.AddAfter("soon", time.Hour)
	queue.AddAfter("soon", time.Minute)
	queue.AddAfter("never", time.Minute)
	queue.CancelTimer("never")
	for _, step := range []struct {
		by   time.Duration
		want []string
	}{{59 * time.Second, nil}, {time.Second, []string{"soon"}}, {time.Hour, []string{"soon", "late"}}} {
		if f.settleAfter(step.by); !slices.Equal(ran, step.want) {
			t.Fatalf("ran %v, want %v", ran, step.want)
		}
	}
}

func TestTimersFireWithoutSettle(t *testing.T) {
	f := newFixture(t)
	ran := make(chan struct{})
	queue := reconcile.NewQueue(f.Runtime, "timed", func(context.Context, int) error {
		close(ran)
		return nil
	})
	f.run()
	queue.AddAfter(1, time.Minute)
	f.clock.Step(time.Minute)
	<-ran
}

func TestFailuresBackOffButConflictsRetryAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		fail     func() error
		attempts int32
	}{
		"error":    {func() error { return errors.New("no") }, 1},
		"panic":    {func() error { panic("no") }, 1},
		"conflict": {func() error { return client.Stale(client.Ref{Kind: catalog.For[*corev1.Pod]()}) }, 11},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			var attempts atomic.Int32
			queue := reconcile.NewQueue(f.Runtime, "failing", func(context.Context, int) error {
				attempts.Add(1)
				return c.fail()
			})
			queue.Add(1)
			f.run()
			if f.settleAfter(0); attempts.Load() != c.attempts {
				t.Errorf("%d attempts before any time passed, want %d", attempts.Load(), c.attempts)
			}
			if f.settleAfter(time.Minute); attempts.Load() != c.attempts+1 {
				t.Errorf("%d attempts after the back-off, want %d", attempts.Load(), c.attempts+1)
			}
		})
	}
}

func TestBlockedWorkersDoNotHoldUpOtherQueues(t *testing.T) {
	f := newFixture(t)
	freed := make(chan struct{})
	slow := reconcile.NewQueue(f.Runtime, "slow", func(context.Context, int) error {
		<-freed
		return nil
	})
	other := reconcile.NewQueue(f.Runtime, "other", func(context.Context, int) error {
		close(freed)
		return nil
	})
	for key := range 100 {
		slow.Add(key)
	}
	other.Add(1)
	f.run()
	f.settleAfter(0)
	select {
	case <-freed:
	default:
		t.Error("settled with work undone")
	}
}

func TestIndexesFollowChanges(t *testing.T) {
	f := newFixture(t)
	maps := reconcile.CacheOf[*corev1.ConfigMap](f.Runtime)
	byColour := maps.NewIndex(func(m *corev1.ConfigMap) string { return m.Data["colour"] })
	paint := func(name, colour string) {
		clustertest.Must(client.Edit(t.Context(), f.client, configMap(name), func(m *corev1.ConfigMap) bool {
			m.Data = map[string]string{"colour": colour}
			return true
		}))
	}
	for _, name := range []string{"a", "b", "c", "d"} {
		clustertest.Must(client.Create(t.Context(), f.client, configMap(name)))
		paint(name, "red")
	}
	paint("a", "blue")
	paint("d", "")
	if err := client.Delete(t.Context(), f.client, configMap("b"), metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	f.Sync()
	for colour, want := range map[string]string{"red": "c", "blue": "a", "": ""} {
		got := ""
		for _, m := range byColour.Get(colour) {
			got += m.Name
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", colour, got, want)
		}
	}
}

func TestRepeatedEventsAreCountedAndFloodsAreCut(t *testing.T) {
	f := newFixture(t)
	about := clustertest.Must(client.Create(t.Context(), f.client, configMap("a")))
	recorder := f.Recorder(f.client, "tester")
	for range 100 {
		recorder.Warning(t.Context(), about, "Again", "the same")
	}
	events := clustertest.Must(client.List[*corev1.Event](t.Context(), f.client, "ns"))
	if len(events) != 1 || events[0].Count != 25 || events[0].InvolvedObject.UID != about.UID {
		t.Errorf("got %v", events)
	}
}
