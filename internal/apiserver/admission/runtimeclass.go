package admission

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"

	"kinship.dev/kinship/internal/client"
)

var errOtherOverhead = errors.New("pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead")

// runtimeClasses gives a new Pod the overhead and placement of its RuntimeClass. After validation, it checks that the Pod has
// exactly that overhead.
type runtimeClasses struct{ cluster client.Client }

func (runtimeClasses) Handles(operation admission.Operation) bool {
	return operation == admission.Create
}

// ConcernsNew spares the controllers' other creates the validating phase.
func (runtimeClasses) ConcernsNew(obj runtime.Object) bool {
	pod, ok := obj.(*corev1.Pod)
	return ok && (pod.Spec.RuntimeClassName != nil || pod.Spec.Overhead != nil)
}

func (r runtimeClasses) Admit(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	return r.withClass(ctx, a, func(spec *corev1.PodSpec, class *nodev1.RuntimeClass) error {
		if class.Overhead != nil {
			if len(spec.Overhead) > 0 && !equality.Semantic.DeepEqual(spec.Overhead, class.Overhead.PodFixed) {
				return errOtherOverhead
			}
			spec.Overhead = class.Overhead.PodFixed
		}
		return applyScheduling(spec, class.Scheduling)
	})
}

func (r runtimeClasses) Validate(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	return r.withClass(ctx, a, func(spec *corev1.PodSpec, class *nodev1.RuntimeClass) error {
		switch {
		case class.Overhead == nil && spec.Overhead != nil:
			return errors.New("pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead")
		case class.Overhead != nil && !equality.Semantic.DeepEqual(spec.Overhead, class.Overhead.PodFixed):
			return errOtherOverhead
		}
		return nil
	})
}

// withClass calls judge with the Pod's class, which is empty if the Pod names none, and returns its error as Forbidden.
func (r runtimeClasses) withClass(ctx context.Context, a admission.Attributes,
	judge func(*corev1.PodSpec, *nodev1.RuntimeClass) error,
) error {
	if a.GetSubresource() != "" || !r.ConcernsNew(a.GetObject()) {
		return nil
	}
	spec, class := &a.GetObject().(*corev1.Pod).Spec, &nodev1.RuntimeClass{}
	if name := spec.RuntimeClassName; name != nil {
		err := checkLookupName(*name)
		if err == nil {
			class, err = client.Get[*nodev1.RuntimeClass](ctx, r.cluster, "", *name)
		}
		if apierrors.IsNotFound(err) {
			return admission.NewForbidden(a, fmt.Errorf("pod rejected: RuntimeClass %q not found", *name))
		} else if err != nil {
			return err
		}
	}
	if err := judge(spec, class); err != nil {
		return admission.NewForbidden(a, err)
	}
	return nil
}

// checkLookupName returns the error of client-go, with which Kubernetes looks the class up. The client gets it with code 500.
func checkLookupName(name string) error {
	if name == "" {
		return errors.New("resource name may not be empty")
	}
	if problems := content.IsPathSegmentName(name); len(problems) > 0 {
		return fmt.Errorf("invalid resource name %q: %v", name, problems)
	}
	return nil
}

func applyScheduling(spec *corev1.PodSpec, scheduling *nodev1.Scheduling) error {
	if scheduling == nil {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(scheduling.NodeSelector)) {
		value := scheduling.NodeSelector[key]
		if own, set := spec.NodeSelector[key]; set && own != value {
			return fmt.Errorf("conflict: runtimeClass.scheduling.nodeSelector[%s] = %s; pod.spec.nodeSelector[%s] = %s", key, value, key, own)
		}
		if spec.NodeSelector == nil {
			spec.NodeSelector = map[string]string{}
		}
		spec.NodeSelector[key] = value
	}
	spec.Tolerations = withoutRedundant(slices.Concat(spec.Tolerations, scheduling.Tolerations))
	return nil
}
