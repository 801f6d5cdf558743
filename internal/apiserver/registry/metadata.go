package registry

import (
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"kinship.dev/kinship/internal/base/protodelta"
	"kinship.dev/kinship/internal/kube/catalog"
)

// decodeStored decodes a stored object, or only its metadata. It skips managedFields, which would take most of the time. A
// custom resource is never decoded whole.
func decodeStored(kind *catalog.Kind, data []byte, whole bool) (catalog.Object, error) {
	obj := newStored(kind, whole && !kind.Custom)
	if kind.Custom {
		return obj, decodeCustomMetadata(data, metadataOf(obj))
	}
	stored, err := splitStored(data)
	if err == nil {
		err = metadataOf(obj).Unmarshal(stored.metadata)
	}
	if err == nil && whole {
		err = obj.(protoMessage).Unmarshal(stored.rest)
	}
	return obj, err
}

func newStored(kind *catalog.Kind, whole bool) catalog.Object {
	if whole {
		return kind.New()
	}
	return &metav1.PartialObjectMetadata{}
}

func metadataOf(obj runtime.Object) *metav1.ObjectMeta {
	return obj.(metav1.ObjectMetaAccessor).GetObjectMeta().(*metav1.ObjectMeta)
}

// In protobuf, metadata comes first in every built-in kind, and managedFields last in metadata.
const (
	metadataField      protowire.Number = 1
	managedFieldsField protowire.Number = 17
)

// storedParts are a built-in object's metadata without managedFields, its managedFields, and its other fields.
type storedParts struct{ metadata, managedFields, rest []byte }

func splitStored(data []byte) (storedParts, error) {
	number, _, tagLength := protowire.ConsumeTag(data)
	if number != metadataField {
		return storedParts{}, errors.New("the stored object does not start with metadata")
	}
	metadata, length := protowire.ConsumeBytes(data[tagLength:])
	if length < 0 {
		return storedParts{}, protowire.ParseError(length)
	}
	kept := 0
	for kept < len(metadata) {
		number, _, fieldLength := protowire.ConsumeField(metadata[kept:])
		if fieldLength < 0 {
			return storedParts{}, protowire.ParseError(fieldLength)
		}
		if number == managedFieldsField {
			break
		}
		kept += fieldLength
	}
	return storedParts{metadata[:kept], metadata[kept:], data[tagLength+length:]}, nil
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

// storedNodeName returns a stored Pod's spec.nodeName.
func storedNodeName(pod []byte) string {
	const specField, nodeNameField = 2, 10
	return string(protodelta.Find(protodelta.Find(pod, specField), nodeNameField))
}
