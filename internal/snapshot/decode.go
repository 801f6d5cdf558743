package snapshot

import (
	"bytes"
	"encoding/json"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/ownership"
)

// Decode reads one object from JSON.
func Decode(raw []byte) (*Object, error) {
	var head metav1.PartialObjectMetadata
	var members map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(raw, &head), json.Unmarshal(raw, &members)); err != nil {
		return nil, err
	}
	obj := &Object{
		Object: *ownership.Of(head.APIVersion, head.Kind, &head), GenerateName: head.GenerateName,
		Labels: head.Labels, Annotations: head.Annotations, Created: head.CreationTimestamp.Time, Generation: head.Generation,
	}
	if obj.Terminating {
		obj.Deletion = head.DeletionTimestamp.In(time.UTC)
	}
	if head.DeletionGracePeriodSeconds != nil {
		obj.Grace = *head.DeletionGracePeriodSeconds
	}
	for _, entry := range head.ManagedFields {
		fields, err := json.Marshal(entry.FieldsV1)
		if err != nil {
			return nil, err
		}
		for _, finalizer := range obj.Finalizers {
			if bytes.Contains(fields, []byte(`"v:\"`+finalizer+`\""`)) {
				if obj.FinalizerManagers == nil {
					obj.FinalizerManagers = map[string]string{}
				}
				obj.FinalizerManagers[finalizer] = entry.Manager
			}
		}
	}
	delete(members, "metadata")
	if obj.Kind == "Secret" {
		delete(members, "data")
		delete(members, "stringData")
	}
	var err error
	obj.body.packed, err = json.Marshal(members)
	return obj, err
}
