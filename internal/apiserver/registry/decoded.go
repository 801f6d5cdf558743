package registry

import (
	"errors"
	"reflect"
	"slices"
	"strconv"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/base/protodelta"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/storage/memory"
)

// A decoder makes the objects that the store keeps beside one kind's bytes: whole objects if the controllers cache the kind, and
// otherwise metadata. The controllers' caches hold the same objects, so nobody may change one. They have no managedFields.
//
// A built-in object is decoded from its differences to its previous version, or to the kind's newest object, and shares the rest.
type decoder struct {
	kind   *catalog.Kind
	whole  atomic.Bool
	newest atomic.Pointer[model]
}

// model is an object from which another can be decoded.
type model struct {
	obj    runtime.Object
	record *memory.Record
}

// decoderOf returns the decoder of the kind under which a kind's objects are stored.
func (r *Registry) decoderOf(kind *catalog.Kind) *decoder {
	if kind.Custom {
		return &decoder{kind: kind}
	}
	if kind.ViewOf != nil {
		kind = kind.ViewOf
	}
	return r.decoders[kind]
}

// decode is the kind's memory.Resource.Decode.
func (d *decoder) decode(value []byte, previous *memory.Record) (runtime.Object, error) {
	if d.kind.Custom {
		return decodeStored(d.kind, value, false)
	}
	stored, err := splitStored(value)
	if err != nil {
		return nil, err
	}
	whole := d.whole.Load()
	obj := newStored(d.kind, whole)
	similar, from := d.modelFor(previous, whole)
	if similar != nil {
		copyShallow(obj, similar)
	}
	if whole {
		metadata := *metadataOf(obj) // Patch clears it if it has to decode the rest in full.
		err = protodelta.Patch(obj.(protoMessage), from.rest, stored.rest)
		*metadataOf(obj) = metadata
		// A Quantity caches its text when it is first encoded. That must not happen once the object is shared.
		obj.(protoMessage).Size()
	}
	err = errors.Join(err, protodelta.Patch(metadataOf(obj), from.metadata, stored.metadata))
	return obj, err
}

// setNewest makes a record's decoded object, which may be nil, the model for objects that have no previous version.
func (d *decoder) setNewest(record *memory.Record, obj runtime.Object) {
	if obj != nil {
		d.newest.Store(&model{obj, record})
	}
}

// modelFor returns the object to decode from, and its stored form. It returns nil if there is none.
func (d *decoder) modelFor(previous *memory.Record, whole bool) (runtime.Object, storedParts) {
	from := ptr.Deref(d.newest.Load(), model{})
	if previous != nil {
		if obj := previous.Decoded(); obj != nil {
			from = model{obj, previous}
		}
	}
	if from.obj == nil || isWhole(from.obj) != whole {
		return nil, storedParts{}
	}
	stored, _ := splitStored(from.record.Value()) // It has been decoded before.
	return from.obj, stored
}

// read returns what is kept of a record, and decodes that if the writer has not. kept is what the record had when last seen, or nil.
func (d *decoder) read(record *memory.Record, kept runtime.Object, needWhole bool) (catalog.Object, error) {
	if kept != nil && (!needWhole || isWhole(kept)) {
		return kept.(catalog.Object), nil
	}
	if needWhole {
		d.whole.Store(true)
	}
	decoded, err := d.decode(record.Value(), nil)
	if err != nil {
		return nil, err
	}
	obj := decoded.(catalog.Object)
	obj.SetResourceVersion(strconv.FormatUint(record.Revision(), 10))
	record.Keep(obj)
	d.setNewest(record, obj)
	return obj, nil
}

// lend is the memory.Lender of a built-in kind that is no view of another.
func (c protoCodec) lend(decoded runtime.Object, value []byte, into runtime.Object, complete bool) bool {
	stored, err := splitStored(value)
	if isWhole(decoded) {
		copyShallow(into, decoded)
	} else if err == nil {
		into.(protoMessage).Reset()
		*metadataOf(into) = *metadataOf(decoded)
		err = into.(protoMessage).Unmarshal(stored.rest)
	}
	if complete && err == nil {
		metadataOf(into).ManagedFields, err = lendManagedFields(stored.managedFields)
	}
	if c.rules.Restore != nil {
		c.rules.Restore(into.(catalog.Object))
	}
	return err == nil
}

// lendManagedFields decodes entries whose paths, which are most of their bytes, stay in the stored form's memory.
func lendManagedFields(run []byte) ([]metav1.ManagedFieldsEntry, error) {
	const fieldsV1Field, rawField = 7, 1
	count := protodelta.NextRun(run).Count
	if count == 0 {
		return nil, nil
	}
	entries := make([]metav1.ManagedFieldsEntry, count)
	for i := range entries {
		var entry []byte
		entry, run = protodelta.NextContent(run)
		for field := protodelta.NextRun(entry); field.Count > 0; field = protodelta.NextRun(entry) {
			if field.Number == fieldsV1Field {
				raw := protodelta.Find(protodelta.Find(field.Bytes, fieldsV1Field), rawField)
				entries[i].FieldsV1 = &metav1.FieldsV1{Raw: slices.Clip(raw)} // SetRawBytes would copy.
			} else if err := entries[i].Unmarshal(field.Bytes); err != nil {
				return nil, err
			}
			entry = entry[len(field.Bytes):]
		}
	}
	return entries, nil
}

func isWhole(obj runtime.Object) bool {
	_, isMetadata := obj.(*metav1.PartialObjectMetadata)
	return !isMetadata
}

func copyShallow(into, from runtime.Object) {
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(from).Elem())
}
