package snapshot

import (
	"encoding/json"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// JSON returns the object as a Decoder reads it. Of its managed fields, it has only who wrote each
// finalizer.
func (o *Object) JSON() ([]byte, error) {
	var head metav1.PartialObjectMetadata
	o.describe(&head)
	for _, finalizer := range slices.Sorted(maps.Keys(o.FinalizerManagers)) {
		name, err := json.Marshal(finalizer)
		if err != nil {
			return nil, err
		}
		var managed managedFinalizers
		managed.Metadata.Finalizers = map[string]struct{}{"v:" + string(name): {}}
		entry := metav1.ManagedFieldsEntry{
			Manager: o.FinalizerManagers[finalizer], Operation: metav1.ManagedFieldsOperationUpdate,
			APIVersion: o.APIVersion, FieldsType: "FieldsV1", FieldsV1: &metav1.FieldsV1{},
		}
		fields, err := json.Marshal(managed)
		if err == nil {
			err = entry.FieldsV1.UnmarshalJSON(fields)
		}
		if err != nil {
			return nil, err
		}
		head.ManagedFields = append(head.ManagedFields, entry)
	}
	text, err := json.Marshal(head)
	if err != nil {
		return nil, err
	}
	if rest := o.body.json(); len(rest) > len("{}") {
		text = append(append(text[:len(text)-1], ','), rest[1:]...)
	}
	return text, nil
}
