package registry_test

import (
	"errors"
	"log/slog"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/storage/memory"
)

func bareRegistry(t *testing.T) *registry.Registry {
	db := memory.New(memory.Options{Clock: clock.RealClock{}})
	t.Cleanup(db.Close)
	reg, err := registry.New(t.Context(), registry.Config{DB: db, Clock: clock.RealClock{}, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	return reg
}

func TestAKindThatHasGoneNeverPassesForAMissingObject(t *testing.T) {
	direct := bareRegistry(t).As(client.APIServer())
	retired := &catalog.Kind{Group: "example.com", Version: "v1", Name: "Widget", Resource: "widgets", Custom: true}
	if _, err := direct.Get(t.Context(), retired, "", "a"); !apierrors.IsConflict(err) {
		t.Errorf("got %v, want a conflict", err)
	}
}

func TestAChangeToASharedObjectIsDetected(t *testing.T) {
	reg := bareRegistry(t)
	var write registry.Write
	reg.ObserveWrites(func(w registry.Write) { write = w })
	given := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: map[string]string{"tier": "web"}}}
	borrowed, err := client.Create(t.Context(), reg.As(client.APIServer()), given)
	if err = errors.Join(err, write.CheckShared()); err != nil {
		t.Fatal(err)
	}
	borrowed.Labels["tier"] = "spoilt"
	if err := write.CheckShared(); err == nil || !strings.Contains(err.Error(), "spoilt") {
		t.Errorf("got %v, want an error that shows the changed label", err)
	}
}
