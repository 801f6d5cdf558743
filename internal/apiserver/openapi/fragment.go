package openapi

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/kube-openapi/pkg/validation/spec"
)

// fragment is a part of an OpenAPI document. It is built and encoded once, on first use, and then joined with
// other fragments, so adding a CRD builds only that CRD's part.
type fragment struct {
	// digest changes whenever the content would, and is known without building it.
	digest   string
	json     func() (members, error)
	protobuf func() ([]byte, error)
}

// members holds three JSON objects without their braces.
type members struct{ paths, schemas, parameters []byte }

type content struct {
	paths      pathSet
	schemas    map[string]*spec.Schema
	parameters map[string]spec.Parameter
}

func newFragment(d dialect, digest string, build func() (content, error)) *fragment {
	f := &fragment{digest: digest}
	f.json = sync.OnceValues(func() (encoded members, err error) {
		c, err := build()
		if err != nil {
			return members{}, err
		}
		if encoded.paths, err = encodeMembers(c.paths, d.path); err != nil {
			return members{}, err
		}
		if encoded.parameters, err = encodeMembers(c.parameters, d.parameter); err != nil {
			return members{}, err
		}
		encoded.schemas, err = encodeMembers(c.schemas, func(s *spec.Schema) json.Marshaler { return s })
		return encoded, err
	})
	f.protobuf = sync.OnceValues(func() ([]byte, error) {
		alone, err := document{dialect: d, fragments: []*fragment{f}}.json()
		if err != nil {
			return nil, err
		}
		return d.toProtobuf(alone)
	})
	return f
}

// encodeMembers calls the marshalers itself, since json.Marshal would scan all that they return again.
func encodeMembers[T any](values map[string]T, convert func(T) json.Marshaler) ([]byte, error) {
	encoded := make([][]byte, 0, len(values))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		key, err := json.Marshal(name)
		if err != nil {
			return nil, err
		}
		value, err := convert(values[name]).MarshalJSON()
		if err != nil {
			return nil, fmt.Errorf("encode %s: %w", name, err)
		}
		encoded = append(encoded, slices.Concat(key, []byte(":"), value))
	}
	return joinMembers(encoded), nil
}

func joinMembers(parts [][]byte) []byte {
	return bytes.Join(slices.DeleteFunc(parts, func(part []byte) bool { return len(part) == 0 }), []byte(","))
}

// document is the fragments that make up one response. No two of them define the same path or schema.
type document struct {
	dialect   dialect
	version   string
	fragments []*fragment
}

func (d document) hash() string {
	parts := []string{d.dialect.name(), d.version}
	for _, f := range d.fragments {
		parts = append(parts, f.digest)
	}
	return digestOf(fmt.Appendf(nil, "%q", parts))
}

func (d document) json() ([]byte, error) {
	var paths, schemas, parameters [][]byte
	for _, f := range d.fragments {
		m, err := f.json()
		if err != nil {
			return nil, err
		}
		paths, schemas, parameters = append(paths, m.paths), append(schemas, m.schemas), append(parameters, m.parameters)
	}
	info, err := json.Marshal(map[string]string{"title": "Kubernetes", "version": d.version})
	if err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, d.dialect.layout(), info, joinMembers(paths), joinMembers(schemas), joinMembers(parameters)), nil
}

// protobuf concatenates the fragments. Protobuf parsers merge concatenated messages: repeated fields are appended,
// and for any other field the last value wins.
func (d document) protobuf() ([]byte, error) {
	var messages [][]byte
	for _, f := range d.fragments {
		message, err := f.protobuf()
		if err != nil {
			return nil, err
		}
		messages = append(messages, message)
	}
	d.fragments = nil
	empty, err := d.json()
	if err != nil {
		return nil, err
	}
	info, err := d.dialect.toProtobuf(empty)
	return slices.Concat(append(messages, info)...), err
}

func digestOf(data []byte) string { return fmt.Sprintf("%X", sha256.Sum256(data)) }
