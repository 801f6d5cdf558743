package registry

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/util/dryrun"

	"kinship.dev/kinship/internal/apiserver/kinds/service"
	"kinship.dev/kinship/internal/apiserver/webhook"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/clusterips"
	"kinship.dev/kinship/internal/storage/memory"
)

var (
	serviceCIDRKind = catalog.For[*networkingv1.ServiceCIDR]()
	ipAddressKind   = catalog.For[*networkingv1.IPAddress]()
)

// releaseTimeout limits the deletion of a deleted Service's IPAddresses.
const releaseTimeout = 10 * time.Second

// allocateFrom creates the ClusterIP and NodePort allocator, and keeps it in sync with the stored Services, ServiceCIDRs and
// IPAddresses.
func (r *Registry) allocateFrom(ranges service.Ranges) {
	r.services = service.NewAllocator(ranges)
	services, cidrs, addresses := prefixOf(serviceKind), prefixOf(serviceCIDRKind), prefixOf(ipAddressKind)
	r.db.Observe(func(commit memory.Commit) {
		switch commit.Prefix {
		case services:
			before, after := r.storedService(commit.Previous), r.storedService(commit.Record)
			if commit.Deleted {
				before, after = after, nil
			}
			r.services.Observe(before, after)
		case cidrs:
			if err := observeAs(commit, r.services.ObserveCIDR); err != nil {
				r.log.Error("cannot read a stored ServiceCIDR", "error", err)
			}
		case addresses:
			r.services.ObserveAddress(path.Base(commit.Key), commit.Deleted)
		}
	})
}

func (r *Registry) storedService(record *memory.Record) *corev1.Service {
	if record == nil {
		return nil
	}
	svc := &corev1.Service{}
	if err := svc.Unmarshal(record.Value()); err != nil {
		r.log.Error("cannot read a stored Service", "error", err)
	}
	return svc
}

type reservationKey struct{}

var errReservationLost = errors.New("another write has allocated the ClusterIP or NodePort")

// serviceWrite holds what one attempt to write a Service has allocated.
type serviceWrite struct {
	service.Reservation
	// release, if set, deletes the IPAddresses that the attempt leaves without a Service.
	release func(stored bool)
}

func (w *serviceWrite) end(stored bool) {
	if w.release != nil {
		w.release(stored)
	}
	w.End()
	*w = serviceWrite{}
}

// withReservation keeps a Service's ClusterIPs and NodePorts reserved until the write ends. The generic store's own hooks
// would release them before an update commits, while it can still fail or be retried.
func withReservation(ctx context.Context, write func(context.Context) error) error {
	for {
		held := &serviceWrite{}
		err := write(context.WithValue(ctx, reservationKey{}, held))
		held.end(err == nil)
		if !errors.Is(err, errReservationLost) {
			return err
		}
	}
}

// confirmReservation keeps two replicas from storing the same ClusterIP or NodePort.
func confirmReservation(ctx context.Context, premises *memory.Premises) error {
	held, ok := ctx.Value(reservationKey{}).(*serviceWrite)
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
		held := ctx.Value(reservationKey{}).(*serviceWrite)
		held.end(false)
		if old != nil && r.loaded[old.UID] && equality.Semantic.DeepEqual(&svc.Spec, &old.Spec) {
			return finishNothing, nil // A loaded Service may use IP families that this cluster lacks.
		}
		held.Reservation, err = r.services.Begin(svc, old, dryrun.IsDryRun(dryRun))
		if err == nil && !dryrun.IsDryRun(dryRun) {
			held.release, err = r.recordAddress(ctx, svc, old, held.ClusterIP())
		}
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
	services.AfterDelete = func(obj runtime.Object, options *metav1.DeleteOptions) {
		if !dryrun.IsDryRun(options.DryRun) {
			ctx, cancel := context.WithTimeout(context.Background(), releaseTimeout)
			defer cancel()
			r.deleteAddresses(ctx, clusterips.Of(obj.(*corev1.Service))...)
		}
	}
}

// recordAddress creates the IPAddress of the ClusterIP that a write has taken, if any. It returns serviceWrite.release.
func (r *Registry) recordAddress(ctx context.Context, svc, old *corev1.Service, taken string) (release func(stored bool), err error) {
	if svc.Spec.Type == corev1.ServiceTypeExternalName {
		return func(stored bool) {
			if stored {
				r.deleteAddresses(ctx, clusterips.Of(old)...)
			}
		}, nil
	}
	// Validation is about to refuse a bad name, and with a clearer message than the IPAddress would get.
	if taken == "" || len(validation.IsDNS1123Label(svc.Name)) > 0 {
		return nil, nil
	}
	switch _, err := client.Create(ctx, r.As(client.APIServer()), clusterips.Record(svc, taken)); {
	case apierrors.IsAlreadyExists(err):
		return nil, errReservationLost
	case err != nil:
		return nil, apierrors.NewInternalError(fmt.Errorf("failed to allocate a serviceIP: %w", err))
	}
	return func(stored bool) {
		if !stored {
			r.deleteAddresses(ctx, taken)
		}
	}, nil
}

// deleteAddresses deletes IPAddresses by name. The repair controller removes any that this leaves behind.
func (r *Registry) deleteAddresses(ctx context.Context, names ...string) {
	for _, name := range names {
		err := r.As(client.APIServer()).Delete(ctx, client.Ref{Kind: ipAddressKind, Name: name}, metav1.DeleteOptions{})
		if client.IgnoreNotFound(err) != nil {
			r.log.Info("cannot delete a Service's IPAddress", "address", name, "error", err)
		}
	}
}
