package snapshot

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// JSON returns the object as a Decoder reads it. Of its managed fields, it has only who wrote each
// finalizer and Helm's resource policy.
func (o *Object) JSON() (_ []byte, err error) {
	var head metav1.PartialObjectMetadata
	o.describe(&head)
	if head.Annotations, err = o.annotationsWithSummary(head.Annotations); err != nil {
		return nil, err
	}
	if head.ManagedFields, err = o.managedFields(); err != nil {
		return nil, err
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
