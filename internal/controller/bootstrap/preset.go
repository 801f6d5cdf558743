package bootstrap

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"kinship.dev/kinship/internal/apiserver/managedfields"
	"kinship.dev/kinship/internal/kube/catalog"
)

// stamp gives an object the metadata that it would have if manager had created it at that time. It keeps a UID that is set.
func stamp(obj catalog.Object, manager string, at time.Time) {
	kind, created := catalog.Of(obj), metav1.NewTime(at)
	managedfields.NewUpdater(kind, "", nil).Update(kind.New(), obj, manager)
	for i := range obj.GetManagedFields() {
		obj.GetManagedFields()[i].Time = &created
	}
	obj.SetCreationTimestamp(created)
	if obj.GetUID() == "" {
		obj.SetUID(uuid.NewUUID())
	}
}

// conditionFields is the set of all of a condition's fields, as managedFields write it.
const conditionFields = `{".":{},"f:lastTransitionTime":{},"f:message":{},"f:reason":{},"f:status":{},"f:type":{}}`

// ownCondition records in an object's managedFields that manager has applied some fields of one of its conditions.
func ownCondition(obj catalog.Object, manager, conditionType, fields string) {
	obj.SetManagedFields(slices.Insert(obj.GetManagedFields(), 0, metav1.ManagedFieldsEntry{
		Manager: manager, Operation: metav1.ManagedFieldsOperationApply, Subresource: "status", Time: new(obj.GetCreationTimestamp()),
		APIVersion: catalog.Of(obj).APIVersion(), FieldsType: "FieldsV1",
		FieldsV1: metav1.NewFieldsV1(`{"f:status":{"f:conditions":{"k:{\"type\":\"` + conditionType + `\"}":` + fields + `}}}`),
	}))
}
