// Package clustertest gives this project's tests a private cluster on a fake clock.
package clustertest

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	clocktesting "k8s.io/utils/clock/testing"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/controlplane"
)

// Cluster is a running cluster, and a clientset for it.
type Cluster struct {
	*kinship.Cluster
	kubernetes.Interface
	Dynamic dynamic.Interface
	Clock   *clocktesting.FakeClock
	t       testing.TB
}

// Start starts a cluster that ends with the test. The test fails if the cluster logs an error, or if anything has
// changed an object that the store shares with the caches.
func Start(t testing.TB, options ...kinship.Option) *Cluster {
	t.Helper()
	clock := clocktesting.NewFakeClock(time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC))
	log := slog.New(failOnError{slog.NewTextHandler(t.Output(), nil), t})
	cluster, err := kinship.Start(t.Context(), append([]kinship.Option{kinship.WithClock(clock), kinship.WithLogger(log)}, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	var writes []registry.Write
	if _, isBenchmark := t.(*testing.B); !isBenchmark {
		(*controlplane.Cluster)(cluster).Parts().Registry.ObserveWrites(func(write registry.Write) { writes = append(writes, write) })
	}
	t.Cleanup(func() {
		err := cluster.Stop()
		for i := 0; err == nil && i < len(writes); i++ {
			err = writes[i].CheckShared()
		}
		if err != nil {
			t.Error(err)
		}
	})
	return &Cluster{cluster, kubernetes.NewForConfigOrDie(cluster.Config()), dynamic.NewForConfigOrDie(cluster.Config()), clock, t}
}

// Settle waits until the controllers have nothing left to do.
func (c *Cluster) Settle() {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), 2*time.Minute)
	defer cancel()
	if err := c.Cluster.Settle(ctx); err != nil {
		c.t.Fatalf("settle: %v", err)
	}
}

// Advance settles, moves the clock in one step, and settles again.
func (c *Cluster) Advance(by time.Duration) {
	c.t.Helper()
	c.Settle()
	c.Clock.Step(by)
	c.Settle()
}

// Must returns the result of a call, and panics if the call failed, as in Must(pods.Get(…)).
func Must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

type failOnError struct {
	slog.Handler
	t testing.TB
}

func (h failOnError) Handle(ctx context.Context, record slog.Record) error {
	if record.Level >= slog.LevelError {
		h.t.Fail()
	}
	return h.Handler.Handle(ctx, record)
}
