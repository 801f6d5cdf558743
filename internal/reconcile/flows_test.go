package reconcile_test

import (
	"context"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/reconcile"
)

func TestASmallFlowOvertakesALargeOneWhichKeepsItsOrder(t *testing.T) {
	f := newFixture(t)
	const size = 5000
	var ran []int
	queue := reconcile.NewQueue(f.Runtime, "work", func(_ context.Context, key int) error {
		ran = append(ran, key)
		return nil
	}).Serial()
	reconcile.CacheOf[*corev1.ConfigMap](f.Runtime).OnChange(func(_, obj *corev1.ConfigMap) {
		if obj.Name == "small" {
			queue.Add(size)
			queue.Add(size - 1) // This one already waits, at the very end.
			return
		}
		for key := range size {
			queue.Add(key)
		}
	})
	for _, name := range []string{"large", "small"} {
		clustertest.Must(client.Create(t.Context(), f.client, configMap(name)))
	}
	f.run()
	f.settleAfter(0)
	for _, key := range []int{size, size - 1} {
		if at := slices.Index(ran, key); at < 0 || at > size/10 {
			t.Errorf("the small flow's key %d ran at place %d", key, at)
		}
	}
	if large := slices.DeleteFunc(ran, func(key int) bool { return key >= size-1 }); len(large) != size-1 || !slices.IsSorted(large) {
		t.Errorf("the large flow ran %d keys, in order: %t", len(large), slices.IsSorted(large))
	}
}

func TestForEachMakesEveryCallAndPassesOnAPanic(t *testing.T) {
	f := newFixture(t)
	f.AddWorkers(4)
	var calls [1000]atomic.Int32
	f.ForEach(len(calls), func(i int) { calls[i].Add(1) })
	for i := range calls {
		if got := calls[i].Load(); got != 1 {
			t.Errorf("%d calls with %d", got, i)
		}
	}
	defer func() {
		if cause := recover(); cause != "500" {
			t.Errorf("recovered %v", cause)
		}
	}()
	f.ForEach(len(calls), func(i int) {
		if i == 500 {
			panic(strconv.Itoa(i))
		}
	})
}
