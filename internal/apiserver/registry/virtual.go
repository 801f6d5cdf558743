package registry

import (
	"context"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/versioning"
	"k8s.io/apiserver/pkg/registry/rest"

	"kinship.dev/kinship/internal/kube/catalog"
)

// Route names a resource or one of its subresources.
type Route struct {
	Kind        *catalog.Kind
	Subresource string
}

// Virtual implements a virtual resource, such as TokenReview: create-only, and never stored. The context of both functions
// carries the request's user and namespace, and both may modify obj.
type Virtual struct {
	// Prepare, if set, completes and checks the body before validating admission sees it.
	Prepare func(ctx context.Context, name string, obj runtime.Object) error
	// Answer runs after admission, and returns the response.
	Answer func(ctx context.Context, name string, obj runtime.Object) (runtime.Object, error)
}

// virtualStorage serves a Virtual as a rest.NamedCreater.
type virtualStorage struct {
	Virtual
	kind *catalog.Kind
	body schema.GroupVersionKind
}

func (r *Registry) virtualEndpoint(kind *catalog.Kind, subresource string, body schema.GroupVersionKind) *Endpoint {
	v := virtualStorage{r.extensions.Virtual[Route{kind, subresource}], kind, body}
	endpoint := r.actionEndpoint(v, kind, subresource, body)
	format := virtualFormat{newBuiltinFormat(r.release, nil)}
	endpoint.Scope.Serializer, endpoint.Scope.Defaulter = format, format
	return endpoint
}

// virtualFormat sets the defaults of bodies, such as TokenRequest, that are not in the catalog and so have no rules.
type virtualFormat struct{ builtinFormat }

func (virtualFormat) Default(obj runtime.Object) {
	if request, ok := obj.(*authenticationv1.TokenRequest); ok && request.Spec.ExpirationSeconds == nil {
		request.Spec.ExpirationSeconds = new(int64(time.Hour.Seconds()))
	}
}

func (f virtualFormat) DecoderToVersion(decoder runtime.Decoder, version runtime.GroupVersioner) runtime.Decoder {
	return versioning.NewCodec(runtime.NoopEncoder{}, decoder, f, catalog.Scheme, catalog.Scheme, f, nil, version, "kinship")
}

func (v virtualStorage) New() runtime.Object {
	obj, _ := catalog.Scheme.New(v.body) // Every body in the catalog is in its scheme.
	return obj
}

func (virtualStorage) Destroy() {}

// PreserveRequestObjectMetaSystemFieldsOnSubresourceCreate keeps the UID, which is a precondition on the parent object.
func (virtualStorage) PreserveRequestObjectMetaSystemFieldsOnSubresourceCreate() bool { return true }

func (v virtualStorage) Create(ctx context.Context, name string, obj runtime.Object, validate rest.ValidateObjectFunc,
	_ *metav1.CreateOptions,
) (runtime.Object, error) {
	if v.Answer == nil {
		return nil, apierrors.NewMethodNotSupported(v.kind.GroupResource(), "create")
	}
	if v.Prepare != nil {
		if err := v.Prepare(ctx, name, obj); err != nil {
			return nil, err
		}
	}
	if validate != nil {
		if err := validate(ctx, obj.DeepCopyObject()); err != nil {
			return nil, err
		}
	}
	return v.Answer(ctx, name, obj)
}
