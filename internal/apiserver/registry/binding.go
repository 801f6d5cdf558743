package registry

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"
	storageerrors "k8s.io/apiserver/pkg/storage/errors"
	"k8s.io/apiserver/pkg/util/dryrun"

	"kinship.dev/kinship/internal/apiserver/openapi"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/storage/memory"
)

// actionEndpoint returns a create-only endpoint, such as binding or eviction, whose body is not stored.
func (r *Registry) actionEndpoint(action rest.Storage, kind *catalog.Kind, subresource string, body schema.GroupVersionKind) *Endpoint {
	typeConverter := func() (managedfields.TypeConverter, error) {
		if body == kind.GVK() && body != bindingKind.GVK() { // A review is sent back with its managedFields.
			return openapi.TypeConverter(r.release, kind)
		}
		return managedfields.NewDeducedTypeConverter(), nil
	}
	return newEndpoint(action, r.newScope(kind, subresource, body, plainWire, nil), plainWire, typeConverter, nil)
}

func (r *Registry) bindingEndpoint(kind *catalog.Kind, subresource string) *Endpoint {
	return r.actionEndpoint(bindings{r}, kind, subresource, bindingKind.GVK())
}

// bindings assigns Pods to nodes.
type bindings struct{ registry *Registry }

func (bindings) New() runtime.Object { return &corev1.Binding{} }
func (bindings) Destroy()            {}

// PreserveRequestObjectMetaSystemFieldsOnSubresourceCreate keeps the UID, which is a precondition on the Pod.
func (bindings) PreserveRequestObjectMetaSystemFieldsOnSubresourceCreate() bool { return true }

func (b bindings) Create(ctx context.Context, name string, obj runtime.Object, validate rest.ValidateObjectFunc,
	options *metav1.CreateOptions,
) (runtime.Object, error) {
	binding := obj.(*corev1.Binding)
	if name != binding.Name {
		return nil, apierrors.NewBadRequest("name in URL does not match name in Binding object")
	}
	if errs := validateBinding(b.registry.release, binding); len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	if validate != nil {
		if err := validate(ctx, binding.DeepCopy()); err != nil {
			return nil, err
		}
	}
	store := b.registry.builtin[podKind]().main
	key, err := store.KeyFunc(ctx, name)
	if err != nil {
		return nil, err
	}
	var preconditions storage.Preconditions
	if binding.UID != "" {
		preconditions.UID = &binding.UID
	}
	if binding.ResourceVersion != "" {
		preconditions.ResourceVersion = &binding.ResourceVersion
	}
	// The result is unused, but a dry run needs somewhere to put it.
	var result runtime.Object
	dryRun := dryrun.IsDryRun(options.DryRun)
	if dryRun {
		result = &corev1.Pod{}
	}
	bind := storage.SimpleUpdate(func(pod runtime.Object) (runtime.Object, error) {
		if err := assign(b.registry.release, pod.(*corev1.Pod), binding, metav1.NewTime(b.registry.clock.Now())); err != nil {
			return nil, apierrors.NewConflict(corev1.Resource("pods/binding"), name, err)
		}
		return pod, nil
	})
	err = store.Storage.GuaranteedUpdate(memory.WithBorrowing(ctx, !dryRun), key, result, false, &preconditions, bind, dryRun, nil)
	if err != nil {
		return nil, storageerrors.InterpretUpdateError(err, podKind.GroupResource(), name)
	}
	return &metav1.Status{Status: metav1.StatusSuccess}, nil
}

func validateBinding(rel release.Release, binding *corev1.Binding) field.ErrorList {
	var errs field.ErrorList
	if kind := binding.Target.Kind; kind != "" && kind != "Node" {
		errs = append(errs, field.NotSupported(field.NewPath("target", "kind"), kind, []string{"Node", "<empty>"}))
	}
	if binding.Target.Name == "" {
		errs = append(errs, field.Required(field.NewPath("target", "name"), ""))
	} else if rel.AtLeast(37) {
		for _, problem := range validation.IsDNS1123Subdomain(binding.Target.Name) {
			errs = append(errs, field.Invalid(field.NewPath("target", "name"), binding.Target.Name, problem))
		}
	}
	return errs
}

// assign changes nothing that the Pod's fields point to, since the Pod is borrowed.
func assign(rel release.Release, pod *corev1.Pod, binding *corev1.Binding, now metav1.Time) error {
	switch {
	case pod.DeletionTimestamp != nil:
		return fmt.Errorf("pod %s is being deleted, cannot be assigned to a host", pod.Name)
	case pod.Spec.NodeName != "":
		return fmt.Errorf("pod %s is already assigned to node %q", pod.Name, pod.Spec.NodeName)
	case len(pod.Spec.SchedulingGates) > 0:
		return fmt.Errorf("pod %s has non-empty .spec.schedulingGates", pod.Name)
	}
	pod.Spec.NodeName = binding.Target.Name
	if rel.Enabled("ClearingNominatedNodeNameAfterBinding") {
		pod.Status.NominatedNodeName = ""
	}
	if len(binding.Labels) > 0 && rel.Enabled("PodTopologyLabelsAdmission") {
		pod.Labels = labels.Merge(pod.Labels, binding.Labels)
	}
	if len(binding.Annotations) > 0 {
		pod.Annotations = labels.Merge(pod.Annotations, binding.Annotations)
	}
	pod.Status.Conditions = slices.Clone(pod.Status.Conditions)
	pods.SetCondition(pod, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: now})
	return nil
}
