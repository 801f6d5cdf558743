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

// allocateFrom creates the ClusterIP and NodePort allocator, and keeps it in sync with the stored Services.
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

var errReservationLost = errors.New("another replica has allocated the ClusterIP or NodePort")

// withReservation keeps a Service's ClusterIPs and NodePorts reserved until the write ends. The generic store's own hooks
// would release them before an update commits, while it can still fail or be retried.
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

// confirmReservation keeps two replicas from storing the same ClusterIP or NodePort.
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

// allocateFor makes the Services' store allocate ClusterIPs and NodePorts on each create and update.
func (r *Registry) allocateFor(services *objects) {
	reserve := func(ctx context.Context, svc, old *corev1.Service, dryRun []string) (_ genericregistry.FinishFunc, err error) {
		webhook.WarnAboutServedAt(ctx, svc)
		held := ctx.Value(reservationKey{}).(*service.Reservation)
		held.End()
		*held = service.Reservation{}
		if old != nil && r.loaded[old.UID] && equality.Semantic.DeepEqual(&svc.Spec, &old.Spec) {
			return finishNothing, nil // A loaded Service may use IP families that this cluster lacks.
		}
		*held, err = r.services.Begin(svc, old, dryrun.IsDryRun(dryRun))
		return finishNothing, err
	}
	services.BeginCreate = func(ctx context.Context, obj runtime.Object, options *metav1.CreateOptions) (genericregistry.FinishFunc, error) {
		r.stampCreation(obj)
		return reserve(ctx, obj.(*corev1.Service), nil, options.DryRun)
	}
	services.BeginUpdate = func(ctx context.Context, obj, old runtime.Object,
		options *metav1.UpdateOptions,
	) (genericregistry.FinishFunc, error) {
		return reserve(ctx, obj.(*corev1.Service), old.(*corev1.Service), options.DryRun)
	}
}
