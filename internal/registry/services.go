package registry

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/util/dryrun"

	"kinship.dev/kinship/internal/kinds/service"
)

// AllocateFrom sets the ranges of Services' addresses and node ports. Call it before the registry is used.
func (r *Registry) AllocateFrom(ranges service.Ranges) { r.services = service.NewAllocator(ranges) }

// A reservation holds the addresses and ports of one attempt to write a Service. The generic store
// would end it before an update commits, when that can still fail or be tried again.
type reservation struct {
	finish func(committed bool)
	// removes is set if the update takes the last finalizer, so that nothing of it is stored.
	removes bool
}

type reservationKey struct{}

func withReservation(ctx context.Context, write func(context.Context) error) error {
	held := &reservation{}
	err := write(context.WithValue(ctx, reservationKey{}, held))
	held.end(err == nil)
	return err
}

func (r *reservation) end(committed bool) {
	if r.finish != nil {
		r.finish(committed && !r.removes)
	}
	*r = reservation{}
}

func (r *Registry) allocateFor(services *objects) {
	reserve := func(ctx context.Context, svc, old *corev1.Service, dryRun []string) (_ genericregistry.FinishFunc, err error) {
		warnAboutServedAt(ctx, svc)
		held := ctx.Value(reservationKey{}).(*reservation)
		held.end(false)
		if old != nil && r.inherited.uids[old.UID] && equality.Semantic.DeepEqual(&svc.Spec, &old.Spec) {
			return finishNothing, nil // Its own cluster may have had families that this one lacks.
		}
		held.finish, err = r.services.Begin(svc, old, dryrun.IsDryRun(dryRun))
		held.removes = old != nil && genericregistry.ShouldDeleteDuringUpdate(ctx, "", svc, old)
		return finishNothing, err
	}
	services.BeginCreate = func(ctx context.Context, obj runtime.Object, options *metav1.CreateOptions) (genericregistry.FinishFunc, error) {
		r.stampCreation(obj)
		return reserve(ctx, obj.(*corev1.Service), nil, options.DryRun)
	}
	services.BeginUpdate = func(ctx context.Context, obj, old runtime.Object, options *metav1.UpdateOptions) (genericregistry.FinishFunc, error) {
		return reserve(ctx, obj.(*corev1.Service), old.(*corev1.Service), options.DryRun)
	}
}
