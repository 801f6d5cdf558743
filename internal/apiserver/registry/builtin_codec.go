package registry

import (
	"fmt"
	"io"
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/runtime/serializer/versioning"

	"kinship.dev/kinship/internal/apiserver/kinds"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

type protoMessage interface {
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
	Size() int
	Reset()
}

// protoCodec stores a built-in kind as protobuf with no envelope, since the storage key identifies the type.
type protoCodec struct{ rules *rules.Bound }

func (protoCodec) Identifier() runtime.Identifier { return "kinship-protobuf" }

func (c protoCodec) Marshal(obj runtime.Object) ([]byte, error) {
	if view := c.rules.View; view != nil {
		obj = view.ToStored(obj.(catalog.Object))
	}
	return obj.(protoMessage).Marshal()
}

func (c protoCodec) Encode(obj runtime.Object, w io.Writer) error {
	data, err := c.Marshal(obj)
	if err != nil {
		return err
	}
	_, err = w.Write(data)
	return err
}

func (c protoCodec) Decode(data []byte, _ *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	if into == nil {
		into = c.rules.Kind.New()
	}
	view := c.rules.View
	if view == nil {
		message := into.(protoMessage)
		message.Reset()
		err := message.Unmarshal(data)
		if obj, ok := into.(catalog.Object); ok && c.rules.Restore != nil {
			c.rules.Restore(obj)
		}
		return into, nil, err
	}
	stored := c.rules.Kind.ViewOf.New()
	if err := stored.(protoMessage).Unmarshal(data); err != nil {
		return nil, nil, err
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(view.FromStored(stored)).Elem())
	into.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	return into, nil, nil
}

var mediaTypes = sync.OnceValue(func() []runtime.SerializerInfo {
	return serializer.NewCodecFactory(catalog.Scheme,
		serializer.WithStreamingCollectionEncodingToJSON(), serializer.WithStreamingCollectionEncodingToProtobuf(),
	).SupportedMediaTypes()
})

func textMediaTypes() []runtime.SerializerInfo {
	return slices.DeleteFunc(slices.Clone(mediaTypes()), func(info runtime.SerializerInfo) bool { return !info.EncodesAsText })
}

// plainWire serves bodies that are never stored, such as Scale and Status.
var plainWire = builtinWire(release.Release{}, nil)

// Serializer encodes responses that belong to no resource, such as errors.
func Serializer() runtime.NegotiatedSerializer { return plainWire.serializer }

func builtinWire(rel release.Release, bound *rules.Bound) wireFormat {
	format := newBuiltinFormat(rel, bound)
	return wireFormat{serializer: format, creater: catalog.Scheme, defaulter: format, convertor: format, unsafeConvertor: format}
}

// builtinFormat serializes, defaults and converts one built-in kind. There is no internal version: an object keeps its
// versioned Go type all the way through the server.
type builtinFormat struct {
	release    release.Release
	rules      *rules.Bound
	mediaTypes func() []runtime.SerializerInfo
}

func newBuiltinFormat(rel release.Release, bound *rules.Bound) builtinFormat {
	return builtinFormat{rel, bound, sync.OnceValue(func() []runtime.SerializerInfo { return mediaTypesOf(rel) })}
}

func (f builtinFormat) SupportedMediaTypes() []runtime.SerializerInfo { return f.mediaTypes() }

func (f builtinFormat) EncoderForVersion(encoder runtime.Encoder, version runtime.GroupVersioner) runtime.Encoder {
	return runtime.WithVersionEncoder{Version: version, Encoder: encoder, ObjectTyper: catalog.Scheme}
}

func (f builtinFormat) DecoderToVersion(decoder runtime.Decoder, version runtime.GroupVersioner) runtime.Decoder {
	codec := versioning.NewCodec(runtime.NoopEncoder{}, decoder, f, catalog.Scheme, catalog.Scheme, f, nil, version, "kinship")
	if f.rules != nil && f.rules.Parse != nil {
		return parsingDecoder{codec, f.rules}
	}
	return codec
}

// parsingDecoder also runs the Parse of the kind's rules.
type parsingDecoder struct {
	runtime.Decoder
	rules *rules.Bound
}

func (d parsingDecoder) Decode(data []byte, defaults *schema.GroupVersionKind,
	into runtime.Object,
) (runtime.Object, *schema.GroupVersionKind, error) {
	obj, gvk, err := d.Decoder.Decode(data, defaults, into)
	if obj != nil && catalog.Of(obj) == d.rules.Kind {
		if err := d.rules.Parse(obj.(catalog.Object)); err != nil {
			return nil, gvk, err
		}
	}
	return obj, gvk, err
}

func (f builtinFormat) Default(obj runtime.Object) {
	switch kind := catalog.Of(obj); {
	case f.rules == nil || kind == nil:
	case kind == f.rules.Kind:
		f.rules.Default(obj.(catalog.Object))
	case slices.Contains(familyOf(f.rules.Kind), kind): // A webhook patched it in another version.
		kinds.Rules(f.release, kind).Default(obj.(catalog.Object))
	}
}

// Convert is used by admission, to copy an object to and from the version that a webhook asks for.
func (f builtinFormat) Convert(in, out, context any) (err error) {
	if in == out {
		return nil // A deep copy onto itself would empty its maps.
	}
	source, _ := in.(runtime.Object)
	target, _ := out.(runtime.Object)
	if from, to := catalog.Of(source), catalog.Of(target); from != nil && to != nil && from != to {
		if in, err = f.convertInFamily(source, from.GVK(), to.GroupVersion()); err != nil {
			return err
		}
	}
	return catalog.Scheme.Convert(in, out, context)
}

func (f builtinFormat) ConvertToVersion(in runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	gvks, _, err := catalog.Scheme.ObjectKinds(in)
	if err != nil {
		return nil, err
	}
	gvk := gvks[0]
	if _, untyped := in.(runtime.Unstructured); untyped { // Server-side apply merges into this form.
		if in, err = catalog.Scheme.UnsafeConvertToVersion(in, gvk.GroupVersion()); err != nil {
			return nil, err
		}
	}
	if version, ok := target.(schema.GroupVersion); ok && version != gvk.GroupVersion() {
		if in, err = f.convertInFamily(in, gvk, version); err != nil {
			return nil, err
		}
		gvk = version.WithKind(gvk.Kind)
	}
	if in.GetObjectKind().GroupVersionKind() == gvk {
		return in, nil
	}
	shallow := reflect.New(reflect.TypeOf(in).Elem())
	shallow.Elem().Set(reflect.ValueOf(in).Elem())
	out := shallow.Interface().(runtime.Object)
	out.GetObjectKind().SetGroupVersionKind(gvk)
	return out, nil
}

func (f builtinFormat) convertInFamily(
	in runtime.Object, gvk schema.GroupVersionKind, version schema.GroupVersion,
) (runtime.Object, error) {
	target, _ := catalog.Scheme.New(version.WithKind(gvk.Kind)) // It is nil if there is no such kind.
	from, to := catalog.Of(in), catalog.Of(target)
	if from == nil || !slices.Contains(familyOf(from), to) {
		return nil, runtime.NewNotRegisteredGVKErrForTarget("kinship", gvk, version)
	}
	obj := in.(catalog.Object)
	if view := kinds.Rules(f.release, from).View; view != nil {
		obj = view.ToStored(obj)
	}
	if view := kinds.Rules(f.release, to).View; view != nil {
		obj = view.FromStored(obj)
	}
	return obj, nil
}

func (f builtinFormat) ConvertFieldLabel(_ schema.GroupVersionKind, label, value string) (string, string, error) {
	if f.rules == nil || len(f.rules.Fields) == 0 {
		return runtime.DefaultMetaV1FieldSelectorConversion(label, value)
	}
	if fieldGetter(f.rules, label) == nil {
		return "", "", fmt.Errorf("field label not supported: %s", label)
	}
	return label, value, nil
}
