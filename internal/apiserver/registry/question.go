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

// A question is a body that is answered, and not stored: a review, or a request for a token.
type question struct {
	kind    *catalog.Kind
	body    schema.GroupVersionKind
	prepare func(ctx context.Context, name string, obj runtime.Object) error
	answer  func(ctx context.Context, name string, obj runtime.Object) (runtime.Object, error)
}

type route struct {
	kind        *catalog.Kind
	subresource string
}

type questions map[route]question

func (q *questions) edit(at route, change func(*question)) {
	if *q == nil {
		*q = questions{}
	}
	entry := (*q)[at]
	change(&entry)
	(*q)[at] = entry
}

// Answer sets what a create returns, for a kind or a subresource that stores nothing. answer runs after
// admission, and may change obj. Its context carries the request's user and namespace. Call Answer
// before the registry is used.
func (r *Registry) Answer(kind *catalog.Kind, subresource string, answer func(ctx context.Context, name string, obj runtime.Object) (runtime.Object, error)) {
	r.questions.edit(route{kind, subresource}, func(q *question) { q.answer = answer })
}

// BeforeAnswer adds to Answer a step that completes and checks the body before validating admission sees it.
func (r *Registry) BeforeAnswer(kind *catalog.Kind, subresource string, prepare func(ctx context.Context, name string, obj runtime.Object) error) {
	r.questions.edit(route{kind, subresource}, func(q *question) { q.prepare = prepare })
}

func (r *Registry) questionEndpoint(kind *catalog.Kind, subresource string, body schema.GroupVersionKind) *Endpoint {
	q := r.questions[route{kind, subresource}]
	q.kind, q.body = kind, body
	endpoint := r.actionEndpoint(q, kind, subresource, body)
	endpoint.Scope.Serializer, endpoint.Scope.Defaulter = questionFormat{}, questionFormat{}
	return endpoint
}

// questionFormat adds the defaults of bodies that are no kind of the catalog's, and so have no rules.
type questionFormat struct{ builtinFormat }

func (questionFormat) Default(obj runtime.Object) {
	if request, ok := obj.(*authenticationv1.TokenRequest); ok && request.Spec.ExpirationSeconds == nil {
		request.Spec.ExpirationSeconds = new(int64(time.Hour.Seconds()))
	}
}

func (f questionFormat) DecoderToVersion(decoder runtime.Decoder, version runtime.GroupVersioner) runtime.Decoder {
	return versioning.NewCodec(runtime.NoopEncoder{}, decoder, f, catalog.Scheme, catalog.Scheme, f, nil, version, "kinship")
}

func (q question) New() runtime.Object {
	obj, _ := catalog.Scheme.New(q.body) // The catalog names only bodies that it knows.
	return obj
}

func (question) Destroy() {}

// PreserveRequestObjectMetaSystemFieldsOnSubresourceCreate keeps the UID, which guards the parent.
func (question) PreserveRequestObjectMetaSystemFieldsOnSubresourceCreate() bool { return true }

func (q question) Create(ctx context.Context, name string, obj runtime.Object, validate rest.ValidateObjectFunc, _ *metav1.CreateOptions) (runtime.Object, error) {
	if q.answer == nil {
		return nil, apierrors.NewMethodNotSupported(q.kind.GroupResource(), "create")
	}
	if q.prepare != nil {
		if err := q.prepare(ctx, name, obj); err != nil {
			return nil, err
		}
	}
	if validate != nil {
		if err := validate(ctx, obj.DeepCopyObject()); err != nil {
			return nil, err
		}
	}
	return q.answer(ctx, name, obj)
}
