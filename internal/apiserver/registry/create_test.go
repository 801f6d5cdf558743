package registry

import (
	"log/slog"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/storage/memory"
)

// ForCreate relies on behaviour that k8s.io/apimachinery does not document. If this test fails or panics after an upgrade,
// ForCreate must find another way to bypass the field manager, or always return WriteScope.
func TestTheLibrarysFieldManagerSkipsALiveObjectWithoutMetadata(t *testing.T) {
	db := memory.New(memory.Options{Clock: clock.RealClock{}})
	defer db.Close()
	r, err := New(t.Context(), Config{DB: db, Clock: clock.RealClock{}, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	scope, _, err := r.builtin[catalog.For[*corev1.ConfigMap]()]().Endpoint("").ForCreate("operator/v1", r.Admission())
	if err != nil {
		t.Fatal(err)
	}
	live, err := scope.Creater.New(scope.Kind)
	if err != nil {
		t.Fatal(err)
	}
	for _, sent := range [][]metav1.ManagedFieldsEntry{nil, {{Manager: "earlier", Operation: metav1.ManagedFieldsOperationApply}}} {
		obj := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a", ManagedFields: sent}, Data: map[string]string{"k": "v"}}
		want := obj.DeepCopy()
		// The create handler calls UpdateNoErrors, which would hide an error, and then drop the client's managedFields.
		if _, err := scope.FieldManager.Update(live, obj, "operator"); err != nil {
			t.Fatalf("the field manager now reports the unreadable live object: %v", err)
		}
		if got := scope.FieldManager.UpdateNoErrors(live, obj, "operator"); got != obj {
			t.Error("the field manager returned another object than the one that admission will see")
		}
		if diff := cmp.Diff(want, obj); diff != "" {
			t.Errorf("the field manager changed the object (-want +got):\n%s", diff)
		}
	}
}
