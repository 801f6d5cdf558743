package admission

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
)

func (l lookup) setPriority(ctx context.Context, pod, old *corev1.Pod) error {
	spec := &pod.Spec
	if old != nil {
		// A client may replace the Pod with the manifest that it first sent.
		spec.Priority = cmp.Or(spec.Priority, old.Spec.Priority)
		spec.PreemptionPolicy = cmp.Or(spec.PreemptionPolicy, old.Spec.PreemptionPolicy)
		return nil
	}
	class, err := l.priorityClass(ctx, spec.PriorityClassName)
	if err != nil {
		return err
	}
	const computed = "must not be provided in pod spec; priority admission controller computed"
	if spec.Priority != nil && *spec.Priority != class.Value {
		return fmt.Errorf("the integer value of priority (%d) %s %d from the given PriorityClass name", *spec.Priority, computed, class.Value)
	}
	policy := ptr.Deref(class.PreemptionPolicy, corev1.PreemptLowerPriority)
	if spec.PreemptionPolicy != nil && *spec.PreemptionPolicy != policy {
		return fmt.Errorf("the string value of PreemptionPolicy (%s) %s %s from the given PriorityClass name",
			*spec.PreemptionPolicy, computed, policy)
	}
	spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy = class.Name, ptr.To(class.Value), &policy
	return nil
}

// priorityClass returns the class with that name. For an empty name it returns the global default, or an empty class if there is none.
func (l lookup) priorityClass(ctx context.Context, name string) (*schedulingv1.PriorityClass, error) {
	if name != "" {
		class, err := client.Get[*schedulingv1.PriorityClass](ctx, l.borrower, "", name)
		if apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("no PriorityClass with name %s was found", name)
		}
		return class, err
	}
	classes, err := client.List[*schedulingv1.PriorityClass](ctx, l.borrower, "")
	lowest := &schedulingv1.PriorityClass{}
	for _, class := range classes {
		// Two concurrent creates can both become the default. The lower value wins.
		if class.GlobalDefault && (lowest.Name == "" || class.Value < lowest.Value) {
			lowest = class
		}
	}
	return lowest, err
}

func (l lookup) refuseSecondDefaultPriority(ctx context.Context, class, old *schedulingv1.PriorityClass) error {
	if !class.GlobalDefault {
		return nil
	}
	current, err := l.priorityClass(ctx, "")
	if current.Name != "" && (old == nil || current.Name != class.Name) {
		return fmt.Errorf("PriorityClass %s is already marked as default. Only one default can exist", current.Name)
	}
	return err
}
