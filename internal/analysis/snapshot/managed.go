package snapshot

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// managedFields returns the entries from which a Decoder reads FinalizerManagers and PolicyManagers.
func (o *Object) managedFields() (entries []metav1.ManagedFieldsEntry, failures error) {
	add := func(manager string, managed any) {
		entry := metav1.ManagedFieldsEntry{
			Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate,
			APIVersion: strings.TrimSuffix(o.APIVersion, redactedMark), FieldsType: "FieldsV1", FieldsV1: &metav1.FieldsV1{},
		}
		fields, err := json.Marshal(managed)
		failures = errors.Join(failures, err, entry.FieldsV1.UnmarshalJSON(fields))
		entries = append(entries, entry)
	}
	for _, finalizer := range slices.Sorted(maps.Keys(o.FinalizerManagers)) {
		name, err := json.Marshal(finalizer)
		if err != nil {
			return nil, err
		}
		var managed managedFinalizers
		managed.Metadata.Finalizers = map[string]struct{}{"v:" + string(name): {}}
		add(o.FinalizerManagers[finalizer], managed)
	}
	for _, manager := range o.PolicyManagers {
		var managed managedPolicy
		managed.Metadata.Annotations.Policy = &struct{}{}
		add(manager, managed)
	}
	return entries, failures
}
