package registry

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/endpoints/handlers"
)

// untracked is an admission step for releases before 1.37. There, an update that the field manager cannot track, as when
// managedFields name a version that the CRD has dropped, clears managedFields. The library restores the old ones instead.
type untracked struct{}

func (untracked) Handles(operation admission.Operation) bool { return operation == admission.Update }

func (untracked) Admit(_ context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	// The in-process client's scope has no field manager: trackFields does this for it.
	scope, ok := o.(*handlers.RequestScope)
	if !ok || scope.FieldManager == nil {
		return nil
	}
	obj, live := a.GetObject(), a.GetOldObject()
	// The library does not report its failure, so run it again if the entries look restored.
	if entries := managersOf(obj); len(entries) > 0 && equality.Semantic.DeepEqual(entries, managersOf(live)) {
		if _, err := scope.FieldManager.Update(live, obj.DeepCopyObject(), ""); err != nil {
			obj.(metav1.Object).SetManagedFields(nil)
		}
	}
	return nil
}

func managersOf(obj runtime.Object) []metav1.ManagedFieldsEntry {
	return obj.(metav1.Object).GetManagedFields()
}
