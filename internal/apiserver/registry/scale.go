package registry

import (
	"context"
	"fmt"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/catalog"
)

var scaleKind = autoscalingv1.SchemeGroupVersion.WithKind("Scale")

// scaler converts between a kind's objects and the Scale subresource.
type scaler struct {
	// get fills the spec and status.
	get func(obj catalog.Object, scale *autoscalingv1.Scale) error
	// check, if set, returns an error if an object's Scale cannot be read. It can still be written.
	check func(obj catalog.Object) error
	set   func(obj catalog.Object, replicas int32) error
	// paths holds the path of the replica count in each version.
	paths managedfields.ResourcePathMappings
}

func builtinScaler(bound *rules.Bound) *scaler {
	if bound.Scale == nil {
		return nil
	}
	return &scaler{
		get: func(obj catalog.Object, scale *autoscalingv1.Scale) error {
			scale.Spec.Replicas, scale.Status.Replicas, scale.Status.Selector = bound.Scale.Get(obj)
			return nil
		},
		set: func(obj catalog.Object, replicas int32) error {
			if errs := apivalidation.ValidateNonnegativeField(int64(replicas), field.NewPath("spec", "replicas")); len(errs) > 0 {
				return apierrors.NewInvalid(scaleKind.GroupKind(), obj.GetName(), errs)
			}
			bound.Scale.Set(obj, replicas)
			return nil
		},
		paths: managedfields.ResourcePathMappings{bound.Kind.APIVersion(): fieldpath.MakePathOrDie("spec", "replicas")},
	}
}

func (s *scaler) of(stored runtime.Object) (*autoscalingv1.Scale, error) {
	obj := stored.(catalog.Object)
	scale := &autoscalingv1.Scale{ObjectMeta: metav1.ObjectMeta{
		Name: obj.GetName(), Namespace: obj.GetNamespace(), UID: obj.GetUID(),
		ResourceVersion: obj.GetResourceVersion(), CreationTimestamp: obj.GetCreationTimestamp(),
	}}
	return scale, s.get(obj, scale)
}

func scaleTable(clock clock.PassiveClock) rest.TableConvertor {
	type scale = *autoscalingv1.Scale
	return rules.Table([]rules.Column[scale]{
		rules.NameColumn[scale](),
		rules.Number("Desired", "The number of replicas that is wanted.", func(s scale) int64 { return int64(s.Spec.Replicas) }),
		rules.Number("Available", "The number of replicas that exist.", func(s scale) int64 { return int64(s.Status.Replicas) }),
		rules.AgeColumn[scale](),
	}, clock)
}

// scaleStorage is the scale subresource.
type scaleStorage struct {
	parent *objects
	scaler *scaler
}

func (scaleStorage) New() runtime.Object { return &autoscalingv1.Scale{} }
func (scaleStorage) Destroy()            {}

func (s scaleStorage) Get(ctx context.Context, name string, options *metav1.GetOptions) (runtime.Object, error) {
	obj, err := s.parent.Get(ctx, name, options)
	if err == nil && s.scaler.check != nil {
		err = s.scaler.check(obj.(catalog.Object))
	}
	if err != nil {
		return nil, err
	}
	return s.scaler.of(obj)
}

func (s scaleStorage) Update(ctx context.Context, name string, info rest.UpdatedObjectInfo, _ rest.ValidateObjectFunc,
	validate rest.ValidateObjectUpdateFunc, _ bool, options *metav1.UpdateOptions,
) (runtime.Object, bool, error) {
	validateScales := func(ctx context.Context, obj, old runtime.Object) error {
		scale, err := s.scaler.of(obj)
		if err != nil {
			return err
		}
		oldScale, err := s.scaler.of(old)
		if err != nil {
			return err
		}
		return validate(ctx, scale, oldScale)
	}
	obj, _, err := s.parent.Update(ctx, name, scaling{info, s}, nil, validateScales, false, options)
	if err != nil {
		return nil, false, err
	}
	scale, err := s.scaler.of(obj)
	return scale, false, err
}

// scaling applies an update of a Scale to its parent object, including the field manager of the replica count.
type scaling struct {
	rest.UpdatedObjectInfo
	storage scaleStorage
}

func (s scaling) UpdatedObject(ctx context.Context, old runtime.Object) (runtime.Object, error) {
	scaler, obj := s.storage.scaler, old.DeepCopyObject().(catalog.Object)
	before, err := scaler.of(obj)
	if err != nil {
		return nil, err
	}
	managers := managedfields.NewScaleHandler(obj.GetManagedFields(), s.storage.parent.kind.GroupVersion(), scaler.paths)
	if before.ManagedFields, err = managers.ToSubresource(); err != nil {
		return nil, fmt.Errorf("read managed fields: %w", err)
	}
	changed, err := s.UpdatedObjectInfo.UpdatedObject(ctx, before)
	if err != nil {
		return nil, err
	}
	after := changed.(*autoscalingv1.Scale)
	// The store checks the UID of a PUT, but not one that a patch sets. Kubernetes checks that here, for built-in kinds only.
	if kind := s.storage.parent.kind; !kind.Custom && after.UID != "" && after.UID != obj.GetUID() {
		//nolint:staticcheck // This is Kubernetes' message, capital included.
		mismatch := fmt.Errorf("Precondition failed: UID in precondition: %v, UID in object meta: %v", after.UID, obj.GetUID())
		return nil, apierrors.NewConflict(schema.GroupResource{Group: kind.Group, Resource: kind.Resource + "/scale"}, obj.GetName(), mismatch)
	}
	if err := scaler.set(obj, after.Spec.Replicas); err != nil {
		return nil, err
	}
	if after.ResourceVersion != "" {
		obj.SetResourceVersion(after.ResourceVersion)
	}
	entries, err := managers.ToParent(after.ManagedFields)
	obj.SetManagedFields(entries)
	return obj, err
}
