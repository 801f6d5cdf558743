// Package limitrange is the LimitRanger admission plugin, which applies a namespace's LimitRanges to
// its Pods and PVCs.
package limitrange

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apiserver/pkg/admission"

	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

type plugin struct {
	registry *registry.Registry
	client   client.Client
	kind     *catalog.Kind
}

// New returns the plugin, which runs in both phases.
func New(r *registry.Registry) admission.Interface {
	return &plugin{r, r.As(client.APIServer()), catalog.For[*corev1.LimitRange]()}
}

func (p *plugin) Handles(operation admission.Operation) bool {
	return (operation == admission.Create || operation == admission.Update) && p.registry.Changes(p.kind) > 0
}

func (*plugin) Concerns(_ admission.Operation, resource schema.GroupResource, subresource string) bool {
	return subresource != "status" && (resource == corev1.Resource("pods") || resource == corev1.Resource("persistentvolumeclaims"))
}

func (p *plugin) Admit(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	pod, ok := a.GetObject().(*corev1.Pod)
	if !ok {
		return nil
	}
	ranges, err := p.rangesFor(ctx, a)
	for _, r := range ranges {
		applyDefaults(pod, r.Spec.Limits)
	}
	return err
}

func (p *plugin) Validate(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	ranges, err := p.rangesFor(ctx, a)
	for _, r := range ranges {
		var errs []error
		for i := range r.Spec.Limits {
			errs = append(errs, violations(&r.Spec.Limits[i], a.GetObject())...)
		}
		if invalid := utilerrors.NewAggregate(errs); invalid != nil {
			return admission.NewForbidden(a, invalid)
		}
	}
	return err
}

// rangesFor returns the LimitRanges that apply to a request, sorted by name.
func (p *plugin) rangesFor(ctx context.Context, a admission.Attributes) ([]*corev1.LimitRange, error) {
	if !setsResources(a) {
		return nil, nil
	}
	// A LimitRange that is newer than a terminating object must not block the removal of its finalizers.
	if old, ok := a.GetOldObject().(metav1.Object); ok && old.GetDeletionTimestamp() != nil {
		return nil, nil
	}
	ranges, err := client.List[*corev1.LimitRange](ctx, p.client, a.GetNamespace())
	if err != nil {
		return nil, fmt.Errorf("list the limit ranges of %s: %w", a.GetNamespace(), err)
	}
	return ranges, nil
}

func setsResources(a admission.Attributes) bool {
	switch a.GetObject().(type) {
	case *corev1.Pod:
		return a.GetOperation() == admission.Create || a.GetSubresource() == "resize"
	case *corev1.PersistentVolumeClaim:
		return a.GetSubresource() == ""
	}
	return false
}
