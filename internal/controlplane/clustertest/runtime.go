package clustertest

import (
	"log/slog"
	"sync"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/reconcile"
	"kinship.dev/kinship/internal/storage/memory"
)

// NewRuntime returns a runtime with no controllers, on an empty store with no HTTP server.
func NewRuntime(t testing.TB) (*reconcile.Runtime, *clocktesting.FakeClock) {
	clock, log := clocktesting.NewFakeClock(time.Unix(1e9, 0)), slog.New(slog.DiscardHandler)
	db := memory.New(memory.Options{Clock: clock})
	t.Cleanup(db.Close)
	reg := Must(registry.New(t.Context(), registry.Config{DB: db, Clock: clock, Log: log}))
	return reconcile.New(reg, release.Release{}, clock, log), clock
}

// Run runs a runtime until the test ends.
func Run(t testing.TB, rt *reconcile.Runtime) {
	var running sync.WaitGroup
	running.Go(func() { rt.Run(t.Context()) })
	t.Cleanup(running.Wait)
}
