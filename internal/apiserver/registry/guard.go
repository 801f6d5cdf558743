package registry

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"

	"kinship.dev/kinship/internal/kube/catalog"
)

// A Guard may refuse a write. It runs after mutating admission and before validation. old is nil on a create. ctx carries
// the request's user, namespace and RequestInfo.
type Guard func(ctx context.Context, obj, old catalog.Object) error

type guarded struct {
	*objects
	guard Guard
}

func (g guarded) check(ctx context.Context, obj, old catalog.Object) error {
	if _, overHTTP := request.RequestInfoFrom(ctx); !overHTTP {
		return nil
	}
	if old != nil && old.GetUID() == "" {
		old = nil
	}
	return g.guard(ctx, obj, old)
}

func (g guarded) Create(ctx context.Context, obj runtime.Object, validate rest.ValidateObjectFunc,
	options *metav1.CreateOptions,
) (runtime.Object, error) {
	if err := g.check(ctx, obj.(catalog.Object), nil); err != nil {
		return nil, err
	}
	return g.objects.Create(ctx, obj, validate, options)
}

func (g guarded) Update(ctx context.Context, name string, info rest.UpdatedObjectInfo, validateCreate rest.ValidateObjectFunc,
	validateUpdate rest.ValidateObjectUpdateFunc, mayCreate bool, options *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	info = rest.WrapUpdatedObjectInfo(info, func(ctx context.Context, obj, old runtime.Object) (runtime.Object, error) {
		return obj, g.check(ctx, obj.(catalog.Object), old.(catalog.Object))
	})
	return g.objects.Update(ctx, name, info, validateCreate, validateUpdate, mayCreate, options)
}
