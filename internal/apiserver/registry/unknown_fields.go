package registry

import (
	"cmp"
	"io"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/kube/unknownfields"
)

// mediaTypesOf returns serializers that know only the fields of a release. Protobuf has no strict decoding, so its
// unknown fields are left for defaulting to clear.
func mediaTypesOf(rel release.Release) []runtime.SerializerInfo {
	if rel.IsNewest() {
		return mediaTypes()
	}
	infos := slices.Clone(mediaTypes())
	for i := range infos {
		info := &infos[i]
		if !info.EncodesAsText {
			continue
		}
		isYAML := info.MediaType == runtime.ContentTypeYAML
		info.Serializer = olderSerializer{Serializer: info.Serializer, release: rel, yaml: isYAML}
		info.StrictSerializer = olderSerializer{Serializer: info.StrictSerializer, release: rel, yaml: isYAML, strict: true}
		if info.PrettySerializer != nil {
			info.PrettySerializer = olderSerializer{Serializer: info.PrettySerializer, release: rel, yaml: isYAML}
		}
	}
	return infos
}

// olderSerializer is a JSON or YAML serializer of a release that is not the newest.
type olderSerializer struct {
	runtime.Serializer
	release      release.Release
	yaml, strict bool
}

func (s olderSerializer) Identifier() runtime.Identifier {
	return s.Serializer.Identifier() + runtime.Identifier(s.release.String())
}

func (s olderSerializer) Encode(obj runtime.Object, w io.Writer) error {
	if unknown := unknownfields.In(s.release, obj); unknown.Encoded() {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
		if err != nil {
			return err
		}
		unknown.Remove(content)
		obj = &unstructured.Unstructured{Object: content}
	}
	return s.Serializer.Encode(obj, w)
}

func (s olderSerializer) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object,
) (runtime.Object, *schema.GroupVersionKind, error) {
	data, removed := s.withoutUnknownFields(data, defaults, into)
	obj, gvk, err := s.Serializer.Decode(data, defaults, into)
	if !s.strict || len(removed) == 0 {
		return obj, gvk, err
	}
	var errs []error
	if others, ok := runtime.AsStrictDecodingError(err); ok {
		errs = others.Errors()
	} else if err != nil {
		return obj, gvk, err
	}
	for _, field := range removed {
		errs = append(errs, field)
	}
	return obj, gvk, runtime.NewStrictDecodingError(errs)
}

// withoutUnknownFields returns data as it is if it cannot be read, so that the library reports why.
func (s olderSerializer) withoutUnknownFields(data []byte, defaults *schema.GroupVersionKind, into runtime.Object,
) ([]byte, []unknownfields.Removed) {
	if into == nil && defaults != nil {
		into, _ = catalog.Scheme.New(*defaults)
	}
	unknown := unknownfields.In(s.release, into)
	if unknown == nil {
		return data, nil
	}
	text, err := data, error(nil)
	if s.yaml {
		text, err = yaml.YAMLToJSON(data)
	}
	var content map[string]any
	if cmp.Or(err, json.Unmarshal(text, &content)) != nil {
		return data, nil
	}
	removed := unknown.Remove(content)
	if len(removed) == 0 {
		return data, nil
	}
	if text, err = json.Marshal(content); err != nil {
		return data, nil
	}
	return text, removed
}
