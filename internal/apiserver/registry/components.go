package registry

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/registry/rest"

	"kinship.dev/kinship/internal/apiserver/kinds"
	"kinship.dev/kinship/internal/kube/catalog"
)

var componentKind = catalog.For[*corev1.ComponentStatus]()

// components serves ComponentStatuses, which are computed for each request and never stored.
type components struct {
	rest.TableConvertor
	check func(context.Context) []corev1.ComponentStatus
}

func (r *Registry) newComponents() *Resource {
	bound := kinds.Rules(r.release, componentKind)
	served := components{bound.Table(r.clock), r.extensions.Components}
	if served.check == nil {
		served.check = func(context.Context) []corev1.ComponentStatus { return nil }
	}
	scope := r.newScope(componentKind, "", componentKind.GVK(), builtinWire(r.release, bound), served)
	return &Resource{Warning: bound.Deprecation, endpoints: map[string]*Endpoint{"": {Storage: served, Scope: scope}}}
}

func (components) New() runtime.Object     { return &corev1.ComponentStatus{} }
func (components) NewList() runtime.Object { return &corev1.ComponentStatusList{} }
func (components) Destroy()                {}

func (c components) Get(ctx context.Context, name string, _ *metav1.GetOptions) (runtime.Object, error) {
	for _, status := range c.check(ctx) {
		if status.Name == name {
			return &status, nil
		}
	}
	return nil, apierrors.NewNotFound(corev1.Resource(componentKind.Singular), name)
}

func (c components) List(ctx context.Context, options *metainternalversion.ListOptions) (runtime.Object, error) {
	list := &corev1.ComponentStatusList{Items: c.check(ctx)}
	if options != nil {
		list.Items = slices.DeleteFunc(list.Items, func(status corev1.ComponentStatus) bool {
			return options.LabelSelector != nil && !options.LabelSelector.Matches(labels.Set{}) ||
				options.FieldSelector != nil && !options.FieldSelector.Matches(fields.Set{"metadata.name": status.Name})
		})
	}
	return list, nil
}

func (components) Watch(context.Context, *metainternalversion.ListOptions) (watch.Interface, error) {
	return nil, apierrors.NewMethodNotSupported(componentKind.GroupResource(), "watch")
}
