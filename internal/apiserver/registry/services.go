package registry

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/util/dryrun"

	"kinship.dev/kinship/internal/apiserver/kinds/service"
	"kinship.dev/kinship/internal/apiserver/webhook"
	"kinship.dev/kinship/internal/storage/memory"
)

// allocateFrom makes the allocator of Services' addresses and node ports, and shows it the stored Services.
func (r *Registry) allocateFrom(ranges service.Ranges) {
	r.services = service.NewAllocator(ranges)
	prefix := prefixOf(serviceKind)
	r.db.Observe(func(commit memory.Commit) {
		if commit.Prefix != prefix {
			return
		}
		before, after := r.storedService(commit.Previous), r.storedService(commit.Value)
		if commit.Deleted {
			before, after = after, nil
		}
		r.services.Observe(before, after)
	})
}

func (r *Registry) storedService(value []byte) *corev1.Service {
	if value == nil {
		return nil
	}
	svc := &corev1.Service{}
	if err := svc.Unmarshal(value); err != nil {
		r.log.Error("cannot read a stored Service", "error", err)
	}
	return svc
}

type reservationKey struct{}

var errReservationLost = errors.New("another replica has given out the address or node port")

// withReservation holds the addresses and ports of a write to a Service until that ends. The generic
// store would give them up before an update commits, when that can still fail or be tried again.
func withReservation(ctx context.Context, write func(context.Context) error) error {
	for {
		held := &service.Reservation{}
		err := write(context.WithValue(ctx, reservationKey{}, held))
		held.End()
		if !errors.Is(err, errReservationLost) {
			return err
		}
	}
}

// confirmReservation keeps two replicas from storing the same address or node port.
func confirmReservation(ctx context.Context, premises *memory.Premises) error {
	held, ok := ctx.Value(reservationKey{}).(*service.Reservation)
	if !ok || held.Empty() {
		return nil
	}
	premises.Claim("services")
	if held.Lost() {
		return errReservationLost
	}
	return nil
}

func (r *Registry) allocateFor(services *objects) {
	reserve := func(ctx context.Context, svc, old *corev1.Service, dryRun []string) (_ genericregistry.FinishFunc, err error) {
		webhook.WarnAboutServedAt(ctx, svc)
		held := ctx.Value(reservationKey{}).(*service.Reservation)
		held.End()
		*held = service.Reservation{}
		if old != nil && r.loaded[old.UID] && equality.Semantic.DeepEqual(&svc.Spec, &old.Spec) {
			return finishNothing, nil // Its own cluster may have had families that this one lacks.
		}
		*held, err = r.services.Begin(svc, old, dryrun.IsDryRun(dryRun))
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
