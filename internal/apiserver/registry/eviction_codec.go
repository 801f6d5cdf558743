package registry

import (
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/runtime/serializer/versioning"
)

var (
	evictionKind     = policyv1.SchemeGroupVersion.WithKind("Eviction")
	betaEvictionKind = schema.GroupVersionKind{Group: policyv1.GroupName, Version: "v1beta1", Kind: "Eviction"}
)

// evictionFormat reads an Eviction in policy/v1 or policy/v1beta1. Kubernetes no longer serves the beta API, but still accepts
// its body. Both versions have the same fields, so both are decoded into the v1 type.
type evictionFormat struct {
	builtinFormat
	scheme     *runtime.Scheme
	mediaTypes []runtime.SerializerInfo
}

func newEvictionFormat() evictionFormat {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypeWithName(evictionKind, &policyv1.Eviction{})
	scheme.AddKnownTypeWithName(betaEvictionKind, &policyv1.Eviction{})
	return evictionFormat{scheme: scheme, mediaTypes: serializer.NewCodecFactory(scheme).SupportedMediaTypes()}
}

func (f evictionFormat) SupportedMediaTypes() []runtime.SerializerInfo { return f.mediaTypes }

func (evictionFormat) AcceptsGroupVersion(version schema.GroupVersion) bool {
	return version == evictionKind.GroupVersion() || version == betaEvictionKind.GroupVersion()
}

func (f evictionFormat) DecoderToVersion(decoder runtime.Decoder, version runtime.GroupVersioner) runtime.Decoder {
	return versioning.NewCodec(runtime.NoopEncoder{}, decoder, f, f.scheme, f.scheme, f, nil, version, "kinship")
}

// Default makes a beta body a v1 one, which is what admission must see.
func (evictionFormat) Default(obj runtime.Object) {
	obj.GetObjectKind().SetGroupVersionKind(evictionKind)
}
