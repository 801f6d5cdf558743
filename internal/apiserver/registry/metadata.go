package registry

import (
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"kinship.dev/kinship/internal/kube/catalog"
)

// decodeMetadata decodes a stored object's metadata. It skips managedFields, which would take most of the time.
func decodeMetadata(kind *catalog.Kind, data []byte, into *metav1.ObjectMeta) error {
	if kind.Custom {
		return decodeCustomMetadata(data, into)
	}
	metadata, _, err := splitStored(data)
	if err != nil {
		return err
	}
	return into.Unmarshal(metadata)
}

// In protobuf, metadata comes first in every built-in kind, and managedFields last in metadata.
const (
	metadataField      protowire.Number = 1
	managedFieldsField protowire.Number = 17
)

// splitStored returns a built-in object's metadata without managedFields, and its other fields.
func splitStored(data []byte) (metadata, rest []byte, err error) {
	number, _, tagLength := protowire.ConsumeTag(data)
	if number != metadataField {
		return nil, nil, errors.New("the stored object does not start with metadata")
	}
	metadata, length := protowire.ConsumeBytes(data[tagLength:])
	if length < 0 {
		return nil, nil, protowire.ParseError(length)
	}
	kept := 0
	for kept < len(metadata) {
		number, _, fieldLength := protowire.ConsumeField(metadata[kept:])
		if fieldLength < 0 {
			return nil, nil, protowire.ParseError(fieldLength)
		}
		if number == managedFieldsField {
			break
		}
		kept += fieldLength
	}
	return metadata[:kept], data[tagLength+length:], nil
}

// decodeCustomMetadata decodes only the fields that identify an object, select it, or affect its deletion.
func decodeCustomMetadata(data []byte, into *metav1.ObjectMeta) error {
	var stored struct {
		Metadata struct {
			Name              string                  `json:"name"`
			GenerateName      string                  `json:"generateName"`
			Namespace         string                  `json:"namespace"`
			UID               types.UID               `json:"uid"`
			Labels            map[string]string       `json:"labels"`
			DeletionTimestamp *metav1.Time            `json:"deletionTimestamp"`
			OwnerReferences   []metav1.OwnerReference `json:"ownerReferences"`
			Finalizers        []string                `json:"finalizers"`
		} `json:"metadata"`
	}
	err := utiljson.Unmarshal(data, &stored)
	m := &stored.Metadata
	*into = metav1.ObjectMeta{
		Name: m.Name, GenerateName: m.GenerateName, Namespace: m.Namespace, UID: m.UID, Labels: m.Labels,
		DeletionTimestamp: m.DeletionTimestamp, OwnerReferences: m.OwnerReferences, Finalizers: m.Finalizers,
	}
	return err
}
