package registry

import (
	"context"
	"errors"
	"time"

	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"
	storageerrors "k8s.io/apiserver/pkg/storage/errors"
	"k8s.io/apiserver/pkg/util/dryrun"

	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/namespaces"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/ownership"
)

// objects wraps one kind's generic store, and adds the behaviour that the store has no hooks for.
type objects struct {
	*genericregistry.Store
	registry *Registry
	kind     *catalog.Kind
	// deleter is a copy of Store that takes deletionTimestamp from the cluster's clock.
	deleter *genericregistry.Store
	// unread is the fast path for controllers' deletes. It is nil for kinds that cannot use it.
	unread *unreadDeleter

	// See BeginDeletion and Held in rules.For.
	beginDeletion func(catalog.Object, time.Time)
	held          func(catalog.Object) bool
}

// List ignores the limit at resourceVersion 0, as Kubernetes' watch cache does. Kubernetes keeps no such cache of Events.
func (o *objects) List(ctx context.Context, options *metainternalversion.ListOptions) (runtime.Object, error) {
	isEvent := !o.kind.Custom && o.kind.Name == "Event"
	if options != nil && options.ResourceVersion == "0" && options.Continue == "" && !isEvent {
		unlimited := *options
		unlimited.Limit = 0
		options = &unlimited
	}
	return o.Store.List(ctx, options)
}

func (o *objects) Create(ctx context.Context, obj runtime.Object, validate rest.ValidateObjectFunc,
	options *metav1.CreateOptions,
) (created runtime.Object, err error) {
	err = o.write(ctx, func(ctx context.Context) error {
		attempt := obj
		if o.kind == serviceKind {
			attempt = obj.DeepCopyObject() // A retry must not see the ClusterIPs and NodePorts that this attempt allocates.
		}
		created, err = o.Store.Create(ctx, attempt, validate, options)
		return err
	})
	return created, err
}

func (o *objects) Update(ctx context.Context, name string, info rest.UpdatedObjectInfo, validateCreate rest.ValidateObjectFunc,
	validateUpdate rest.ValidateObjectUpdateFunc, mayCreate bool, options *metav1.UpdateOptions,
) (updated runtime.Object, created bool, err error) {
	err = o.write(ctx, func(ctx context.Context) error {
		updated, created, err = o.Store.Update(ctx, name, info, validateCreate, validateUpdate, mayCreate, options)
		return err
	})
	return updated, created, err
}

func (o *objects) DeleteCollection(ctx context.Context, validate rest.ValidateObjectFunc, options *metav1.DeleteOptions,
	selection *metainternalversion.ListOptions,
) (deleted runtime.Object, err error) {
	err = o.write(ctx, func(ctx context.Context) error {
		deleted, err = o.deleter.DeleteCollection(ctx, validate, options, selection)
		return err
	})
	return deleted, err
}

var (
	priorityClassKind      = catalog.For[*schedulingv1.PriorityClass]()
	errSystemPriorityClass = errors.New("this is a system priority class and cannot be deleted")
)

func (o *objects) Delete(ctx context.Context, name string, validate rest.ValidateObjectFunc,
	options *metav1.DeleteOptions,
) (result runtime.Object, gone bool, err error) {
	if o.kind == priorityClassKind && pods.SystemPriority(name) != 0 {
		return nil, false, apierrors.NewForbidden(o.kind.GroupResource(), name, errSystemPriorityClass)
	}
	err = o.write(ctx, func(ctx context.Context) error {
		if o.beginDeletion != nil {
			if result, err = o.mark(ctx, name, validate, options); !errors.Is(err, errAlreadyMarked) {
				return err
			}
		}
		result, gone, err = o.deleter.Delete(ctx, name, validate, options)
		return err
	})
	return result, gone, err
}

// write runs a write with what its kind needs around it: a quota hold, a Service's reservation, or reconciling CRDs.
func (o *objects) write(ctx context.Context, run func(context.Context) error) error {
	if o.kind.Namespaced && o.registry.Changes(quotaKind) > 0 {
		var release func()
		ctx, release = allowQuotaHold(ctx)
		defer release()
	}
	switch o.kind {
	case serviceKind:
		return inWordsOf(o.registry.release, withReservation(ctx, run))
	case crdKind:
		defer o.registry.reconcileCRDs(ctx)
	}
	return inWordsOf(o.registry.release, run(ctx))
}

var errAlreadyMarked = errors.New("the object is already terminating")

// mark handles the first DELETE of an object that must be emptied before it is removed: a namespace or a CRD.
func (o *objects) mark(ctx context.Context, name string, validate rest.ValidateObjectFunc,
	options *metav1.DeleteOptions,
) (runtime.Object, error) {
	if o.kind == namespaceKind && namespaces.IsImmortal(name) {
		return nil, apierrors.NewForbidden(o.kind.GroupResource(), name, errors.New("this namespace may not be deleted"))
	}
	key, err := o.KeyFunc(ctx, name)
	if err != nil {
		return nil, err
	}
	marked := o.NewFunc()
	terminate := storage.SimpleUpdate(func(existing runtime.Object) (runtime.Object, error) {
		obj := existing.(catalog.Object)
		if err := o.checkPreconditions(obj, options.Preconditions); err != nil {
			return nil, err
		}
		if obj.GetDeletionTimestamp() != nil {
			if o.held != nil && o.held(obj) {
				return obj, nil
			}
			return nil, errAlreadyMarked
		}
		if err := validate(ctx, obj); err != nil {
			return nil, err
		}
		now := o.registry.clock.Now()
		obj.SetDeletionTimestamp(&metav1.Time{Time: now})
		// A CRD's first DELETE ignores the propagation policy.
		if policy := requestedPolicy(options); policy != "" && o.kind != crdKind {
			obj.SetFinalizers(ownership.WithPolicy(obj.GetFinalizers(), policy))
		}
		o.beginDeletion(obj, now)
		return obj, nil
	})
	err = o.Storage.GuaranteedUpdate(ctx, key, marked, false, nil, terminate, dryrun.IsDryRun(options.DryRun), nil)
	if err != nil {
		return nil, storageerrors.InterpretUpdateError(err, o.kind.GroupResource(), name)
	}
	return marked, nil
}

func (o *objects) checkPreconditions(obj catalog.Object, given *metav1.Preconditions) error {
	if given == nil {
		return nil
	}
	preconditions := storage.Preconditions{UID: given.UID, ResourceVersion: given.ResourceVersion}
	var failure *storage.StorageError
	if errors.As(preconditions.Check("", obj), &failure) {
		return apierrors.NewConflict(o.kind.GroupResource(), obj.GetName(), failure.Unwrap())
	}
	return nil
}

func requestedPolicy(options *metav1.DeleteOptions) metav1.DeletionPropagation {
	switch orphan := options.OrphanDependents; { //nolint:staticcheck // Deprecated, but honoured.
	case orphan != nil && *orphan:
		return metav1.DeletePropagationOrphan
	case orphan != nil:
		return metav1.DeletePropagationForeground
	case options.PropagationPolicy != nil:
		return *options.PropagationPolicy
	}
	return ""
}

// part is a subresource, such as status, that updates part of an object.
type part struct{ objects *objects }

func (p part) New() runtime.Object { return p.objects.New() }
func (part) Destroy()              {}

func (p part) Get(ctx context.Context, name string, options *metav1.GetOptions) (runtime.Object, error) {
	return p.objects.Get(ctx, name, options)
}

func (p part) Update(ctx context.Context, name string, info rest.UpdatedObjectInfo, validateCreate rest.ValidateObjectFunc,
	validateUpdate rest.ValidateObjectUpdateFunc, _ bool, options *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	if p.objects.kind == quotaKind {
		var release func()
		ctx, release = allowQuotaHold(ctx)
		defer release()
		p.objects.registry.HoldQuotas(ctx, request.NamespaceValue(ctx))
	}
	return p.objects.Update(ctx, name, info, validateCreate, validateUpdate, false, options)
}
