package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	jsonserializer "k8s.io/apimachinery/pkg/runtime/serializer/json"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

func newUnstructured(gvk schema.GroupVersionKind) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(gvk)
	return obj
}

// customFormat serializes, creates and defaults one version of a custom kind.
type customFormat struct {
	*customKind
	gvk schema.GroupVersionKind
}

func (customFormat) SupportedMediaTypes() []runtime.SerializerInfo { return mediaTypes() }

func (customFormat) New(gvk schema.GroupVersionKind) (runtime.Object, error) {
	return newUnstructured(gvk), nil
}

func (customFormat) EncoderForVersion(encoder runtime.Encoder, version runtime.GroupVersioner) runtime.Encoder {
	return customEncoder{encoder, plainWire.serializer.EncoderForVersion(encoder, version)}
}

// customEncoder encodes custom resources unconverted, since they carry their own apiVersion and kind.
type customEncoder struct {
	runtime.Encoder
	typed runtime.Encoder
}

func (e customEncoder) Encode(obj runtime.Object, w io.Writer) error {
	if _, ok := obj.(runtime.Unstructured); ok {
		return e.Encoder.Encode(obj, w)
	}
	return e.typed.Encode(obj, w)
}

func (f customFormat) DecoderToVersion(decoder runtime.Decoder, _ runtime.GroupVersioner) runtime.Decoder {
	return customDecoder{f, decoder}
}

func (f customFormat) Default(obj runtime.Object) {
	if u, ok := obj.(*unstructured.Unstructured); ok {
		defaulting.Default(u.Object, f.schemaOf(u))
	}
}

// schemaOf returns nil for an object of another kind or version, which validation will refuse.
func (f customFormat) schemaOf(u *unstructured.Unstructured) *structuralschema.Structural {
	gvk := u.GroupVersionKind()
	if gvk.GroupKind() != f.gvk.GroupKind() {
		return nil
	}
	return f.versions[gvk.Version].structural
}

// prune removes the fields that are not in the schema. It returns their paths if wantPaths is set.
func (f customFormat) prune(u *unstructured.Unstructured, wantPaths bool) []string {
	s := f.schemaOf(u)
	if s == nil {
		return nil
	}
	unknown := pruning.PruneWithOptions(u.Object, s, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: wantPaths})
	defaulting.PruneNonNullableNullsWithoutDefaults(u.Object, s)
	return unknown
}

// conform prunes the object, and coerces its metadata and that of embedded resources to ObjectMeta.
func (f customFormat) conform(u *unstructured.Unstructured, wantPaths bool) ([]string, error) {
	metaOptions := objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: wantPaths}
	metadata, found, unknown, err := objectmeta.GetObjectMetaWithOptions(u.Object, metaOptions)
	if err != nil {
		return nil, err
	}
	unknown = append(unknown, f.prune(u, wantPaths)...)
	coerceOptions := objectmeta.CoerceOptions{ReturnUnknownFieldPaths: wantPaths}
	fieldErr, embedded := objectmeta.CoerceWithOptions(nil, u.Object, f.schemaOf(u), false, coerceOptions)
	if fieldErr != nil {
		return nil, fieldErr
	}
	if found {
		err = objectmeta.SetObjectMeta(u.Object, metadata)
	}
	return append(unknown, embedded...), err
}

// customDecoder reads the body of a request.
type customDecoder struct {
	format customFormat
	text   runtime.Decoder
}

func (d customDecoder) Decode(data []byte, defaults *schema.GroupVersionKind,
	into runtime.Object,
) (runtime.Object, *schema.GroupVersionKind, error) {
	text, ok := d.text.(*jsonserializer.Serializer)
	if !ok {
		return nil, nil, errors.New("a custom resource must be sent as JSON or YAML")
	}
	u := &unstructured.Unstructured{}
	_, gvk, err := text.Decode(data, defaults, u)
	var strictErrs []error
	if strict, ok := runtime.AsStrictDecodingError(err); ok {
		strictErrs = strict.Errors()
	} else if err != nil {
		return nil, gvk, err
	}
	unknown, err := d.format.conform(u, text.IsStrict())
	if err != nil {
		return nil, gvk, err
	}
	d.format.Default(u)
	if target, ok := into.(*unstructured.Unstructured); ok {
		target.Object, u = u.Object, target
	}
	for _, path := range unknown {
		strictErrs = append(strictErrs, fmt.Errorf(`unknown field "%s"`, path))
	}
	if len(strictErrs) > 0 {
		return u, gvk, runtime.NewStrictDecodingError(strictErrs)
	}
	return u, gvk, nil
}

// customCodec stores a custom kind as JSON, in its storage version.
type customCodec struct{ customFormat }

func (customCodec) Identifier() runtime.Identifier { return "kinship-custom-json" }

func (c customCodec) Encode(obj runtime.Object, w io.Writer) error {
	u := obj.(*unstructured.Unstructured)
	if c.gvk.Version != c.storageVersion.Version {
		converted, err := c.convertor.ConvertToVersion(u, c.storageVersion)
		if err != nil {
			return err
		}
		u = converted.(*unstructured.Unstructured)
		c.pruneStored(u)
	}
	// Server-side apply leaves metadata as it was sent. Normalize it here, so that reads do not have to.
	metadata, _, err := objectmeta.GetObjectMeta(u.Object, true)
	if err != nil {
		return err
	}
	content := maps.Clone(u.Object)
	if err := objectmeta.SetObjectMeta(content, metadata); err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(content)
}

// Decode prunes and defaults by the current schema, which may differ from the one that the object was stored under.
func (c customCodec) Decode(data []byte, _ *schema.GroupVersionKind,
	into runtime.Object,
) (runtime.Object, *schema.GroupVersionKind, error) {
	u := &unstructured.Unstructured{}
	if err := utiljson.Unmarshal(data, &u.Object); err != nil {
		return nil, nil, err
	}
	u.SetKind(c.gvk.Kind)
	c.pruneStored(u)
	c.Default(u)
	if u.GroupVersionKind() != c.gvk {
		converted, err := c.unsafeConvertor.ConvertToVersion(u, c.gvk.GroupVersion())
		if err != nil {
			return nil, nil, err
		}
		u = converted.(*unstructured.Unstructured)
		c.pruneStored(u)
	}
	if target, ok := into.(*unstructured.Unstructured); ok {
		target.Object, u = u.Object, target
	}
	return u, nil, nil
}

// pruneStored prunes an object on its way to or from the store. One that is not really converted keeps all its fields, so
// that it reads back as it was written.
func (c customCodec) pruneStored(u *unstructured.Unstructured) {
	if c.skippedConversion() == "" {
		c.prune(u, false)
	}
}
