package registry_test

import (
	"log/slog"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/storage/memory"
)

func TestAKindThatHasGoneNeverPassesForAMissingObject(t *testing.T) {
	db := memory.New(memory.Options{Clock: clock.RealClock{}})
	defer db.Close()
	reg, err := registry.New(t.Context(), registry.Config{DB: db, Clock: clock.RealClock{}, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	direct := reg.As(client.APIServer())
	retired := &catalog.Kind{Group: "example.com", Version: "v1", Name: "Widget", Resource: "widgets", Custom: true}
	if _, err := direct.Get(t.Context(), retired, "", "a"); !apierrors.IsConflict(err) {
		t.Errorf("got %v, want a conflict", err)
	}
}
