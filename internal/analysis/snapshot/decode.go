package snapshot

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Lenient accepts the JSON that Kubernetes accepts.
var Lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Keep selects values to keep in memory although no analysis reads them.
type Keep struct {
	// Applied keeps the value of kubectl's last-applied-configuration annotation.
	Applied bool
	// Secrets keeps the values of Secrets.
	Secrets bool
}

// Decoder reads objects from JSON. It is not safe for concurrent use.
type Decoder struct {
	keep    Keep
	tokens  jsontext.Decoder
	rest    []byte
	packers map[string]*packer
	// shared caches recent labels and annotations by their JSON, since sibling objects often have the same ones.
	shared map[string]map[string]string
}

// NewDecoder returns a Decoder.
func NewDecoder(keep Keep) *Decoder {
	return &Decoder{keep: keep, packers: map[string]*packer{}, shared: map[string]map[string]string{}}
}

type metadata struct {
	Name            string                  `json:"name"`
	GenerateName    string                  `json:"generateName"`
	Namespace       string                  `json:"namespace"`
	UID             types.UID               `json:"uid"`
	ResourceVersion string                  `json:"resourceVersion"`
	Generation      int64                   `json:"generation"`
	Created         time.Time               `json:"creationTimestamp"`
	Deletion        *time.Time              `json:"deletionTimestamp"`
	Grace           int64                   `json:"deletionGracePeriodSeconds"`
	Labels          jsontext.Value          `json:"labels"`
	Annotations     jsontext.Value          `json:"annotations"`
	Owners          []metav1.OwnerReference `json:"ownerReferences"`
	Finalizers      []string                `json:"finalizers"`
	ManagedFields   []struct {
		Manager string         `json:"manager"`
		Time    time.Time      `json:"time"`
		Fields  jsontext.Value `json:"fieldsV1"`
	} `json:"managedFields"`
}

// Decode reads a JSON object. A result without a name is not an API object, and one without a kind needs Assume. With an
// error, the object holds what was read so far, so that the caller can name it.
func (d *Decoder) Decode(raw []byte) (*Object, error) {
	obj := &Object{}
	var meta metadata
	var fieldErr error
	err := d.split(raw, func(name string, value jsontext.Value) bool {
		var into any
		switch name {
		case "apiVersion":
			into = &obj.APIVersion
		case "kind":
			into = &obj.Kind
		case "metadata":
			into = &meta
		default:
			return true
		}
		fieldErr = cmp.Or(fieldErr, fieldError(name, json.Unmarshal(value, into, Lenient)))
		return false
	})
	if err = cmp.Or(err, fieldErr, d.describe(obj, &meta)); err != nil {
		return obj, err
	}
	obj.touched = later(obj.touched, lastActivity(d.rest))
	obj.body = d.pack(obj.Kind)
	if obj.GroupVersionKind().GroupKind() == PartialMetadata {
		obj.body = body{}
	}
	summarize(obj)
	return obj, d.redact(obj)
}

// Assume gives a decoded object the kind of the list that held it.
func (d *Decoder) Assume(obj *Object, gvk schema.GroupVersionKind) error {
	obj.APIVersion, obj.Kind = gvk.ToAPIVersionAndKind()
	summarize(obj)
	return d.redact(obj)
}

// split leaves in d.rest the members of a JSON object for which stays is true.
func (d *Decoder) split(raw []byte, stays func(name string, value jsontext.Value) bool) error {
	d.tokens.Reset(bytes.NewBuffer(raw), Lenient)
	if open, err := d.tokens.ReadToken(); err != nil || open.Kind() != '{' {
		return cmp.Or(err, errors.New("it is not an object"))
	}
	d.rest = append(d.rest[:0], '{')
	for d.tokens.PeekKind() != '}' {
		token, err := d.tokens.ReadToken()
		if err != nil {
			return err
		}
		name := token.String()
		value, err := d.tokens.ReadValue()
		if err != nil {
			return err
		}
		if !stays(name, value) {
			continue
		}
		if len(d.rest) > 1 {
			d.rest = append(d.rest, ',')
		}
		d.rest, _ = jsontext.AppendQuote(d.rest, name) // The decoder has replaced invalid UTF-8.
		if d.rest, err = jsontext.AppendFormat(append(d.rest, ':'), value, Lenient); err != nil {
			return err
		}
	}
	d.rest = append(d.rest, '}')
	return nil
}

func (d *Decoder) pack(kind string) body {
	if d.packers[kind] == nil {
		d.packers[kind] = &packer{}
	}
	return d.packers[kind].pack(d.rest)
}

func (d *Decoder) describe(obj *Object, meta *metadata) error {
	obj.Name, obj.GenerateName, obj.Namespace = cmp.Or(meta.Name, meta.GenerateName), meta.GenerateName, meta.Namespace
	obj.UID, obj.ResourceVersion, obj.Generation = meta.UID, meta.ResourceVersion, meta.Generation
	obj.Owners, obj.Finalizers, obj.Created = meta.Owners, meta.Finalizers, meta.Created.UTC()
	if meta.Deletion != nil {
		obj.Terminating, obj.Deletion, obj.Grace = true, meta.Deletion.UTC(), meta.Grace
	}
	for _, entry := range meta.ManagedFields {
		obj.touched = later(obj.touched, entry.Time)
		notePolicyManager(obj, entry.Manager, entry.Fields)
		if len(obj.Finalizers) > 0 {
			noteFinalizers(obj, entry.Manager, entry.Fields)
		}
	}
	var labelsErr, annotationsErr error
	obj.Labels, labelsErr = d.share(meta.Labels)
	obj.Annotations, annotationsErr = d.share(meta.Annotations)
	return cmp.Or(fieldError("metadata.labels", labelsErr), fieldError("metadata.annotations", annotationsErr))
}

// managedFinalizers is the part of a managedFields entry that names finalizers, each as v:"NAME".
type managedFinalizers struct {
	Metadata struct {
		Finalizers map[string]struct{} `json:"f:finalizers"`
	} `json:"f:metadata"`
}

func noteFinalizers(obj *Object, manager string, fields jsontext.Value) {
	var managed managedFinalizers
	if json.Unmarshal(fields, &managed, Lenient) != nil {
		return
	}
	for key := range managed.Metadata.Finalizers {
		var finalizer string
		if json.Unmarshal([]byte(strings.TrimPrefix(key, "v:")), &finalizer) != nil || obj.FinalizerManagers[finalizer] != "" {
			continue
		}
		if obj.FinalizerManagers == nil {
			obj.FinalizerManagers = map[string]string{}
		}
		obj.FinalizerManagers[finalizer] = manager
	}
}

func (d *Decoder) share(raw jsontext.Value) (map[string]string, error) {
	const mostShared = 512
	values, known := d.shared[string(raw)]
	if known || len(raw) == 0 {
		return values, nil
	}
	if err := json.Unmarshal(raw, &values, Lenient); err != nil {
		return nil, err
	}
	if _, applied := values[corev1.LastAppliedConfigAnnotation]; applied && !d.keep.Applied {
		values[corev1.LastAppliedConfigAnnotation] = ""
	}
	if len(d.shared) == mostShared {
		clear(d.shared)
	}
	d.shared[string(raw)] = values
	return values, nil
}

// fieldError describes a decoding error by the path of its field. It never quotes the value, which may be secret.
func fieldError(field string, err error) error {
	var semantic *json.SemanticError
	if !errors.As(err, &semantic) {
		return err
	}
	for token := range semantic.JSONPointer.Tokens() {
		field += "." + token
	}
	wanted := "a mapping"
	switch typ := semantic.GoType; {
	case typ == nil:
	case typ == reflect.TypeFor[time.Time]():
		wanted = "a time such as 2006-01-02T15:04:05Z"
	case typ.Kind() == reflect.String:
		wanted = "a string"
	case typ.Kind() == reflect.Int64:
		wanted = "a whole number"
	case typ.Kind() == reflect.Bool:
		wanted = "true or false"
	case typ.Kind() == reflect.Slice:
		wanted = "a list"
	}
	return fmt.Errorf("%s is not %s", field, wanted)
}

// lastActivity returns the newest time in a body among the fields that always lie in the past.
func lastActivity(text []byte) time.Time {
	var newest time.Time
	for _, field := range []string{`lastTimestamp":"`, `renewTime":"`, `lastHeartbeatTime":"`, `lastTransitionTime":"`} {
		for _, rest, found := bytes.Cut(text, []byte(field)); found; _, rest, found = bytes.Cut(rest, []byte(field)) {
			var stamp time.Time
			if value, _, _ := bytes.Cut(rest, []byte(`"`)); stamp.UnmarshalText(value) == nil {
				newest = later(newest, stamp)
			}
		}
	}
	return newest
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b.UTC()
	}
	return a
}
