package registry

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/admission"

	"kinship.dev/kinship/internal/apiserver/openapi"
	"kinship.dev/kinship/internal/kube/catalog"
)

// Selective is an admission plugin that can tell from the resource alone that it will ignore a request. A controller's write
// then skips the deep copies that admission needs. Concerns is called only if the plugin handles the operation.
type Selective interface {
	Concerns(operation admission.Operation, resource schema.GroupResource, subresource string) bool
}

// SelectiveOfNew is like Selective, for a validating plugin that can tell from the object that it will ignore a create.
type SelectiveOfNew interface {
	ConcernsNew(obj runtime.Object) bool
}

// plugin is an admission plugin, with its optional interfaces looked up once. Those that it lacks are nil.
type plugin struct {
	admission.Interface
	validates bool
	selective Selective
	ofNew     SelectiveOfNew
}

func newPlugin(given admission.Interface) *plugin {
	p := &plugin{Interface: given}
	_, p.validates = given.(admission.ValidationInterface)
	p.selective, _ = given.(Selective)
	p.ofNew, _ = given.(SelectiveOfNew)
	return p
}

// concerns reports whether the plugin might change or refuse a request to an endpoint.
func (p *plugin) concerns(operation admission.Operation, e *Endpoint) bool {
	return p.Handles(operation) &&
		(p.selective == nil || p.selective.Concerns(operation, e.Scope.Resource.GroupResource(), e.Scope.Subresource))
}

type chain interface {
	admission.MutationInterface
	admission.ValidationInterface
}

// reinvoking runs the mutating plugins a second time if a webhook or policy has changed the object. For example, an injected
// container then gets what the earlier plugins add to every container.
type reinvoking struct{ chain }

func (r reinvoking) Admit(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	err := r.chain.Admit(ctx, a, o)
	state := a.GetReinvocationContext()
	if err == nil && state.ShouldReinvoke() {
		state.SetIsReinvoke()
		err = r.chain.Admit(ctx, a, o)
	}
	return err
}

// equivalents lists the other groups and versions that serve a kind's objects, for matchPolicy: Equivalent.
type equivalents struct {
	registry *Registry
	kind     *catalog.Kind
}

func (e equivalents) family() []*catalog.Kind {
	if !e.kind.Custom {
		return slices.DeleteFunc(familyOf(e.kind), func(kind *catalog.Kind) bool { return e.registry.Kinds().ByKind(kind.GVK()) == nil })
	}
	entry := e.registry.crds.Load().of(e.kind)
	if entry == nil {
		return nil
	}
	// A webhook may ask for a version that is not served.
	crd := *entry.source
	crd.Spec.Versions = slices.Clone(crd.Spec.Versions)
	for i := range crd.Spec.Versions {
		crd.Spec.Versions[i].Served = true
	}
	return catalog.Defined(&crd)
}

func (e equivalents) EquivalentResourcesFor(_ schema.GroupVersionResource, subresource string) (resources []schema.GroupVersionResource) {
	for _, kind := range e.family() {
		if _, has := kind.Subresource(subresource); has || subresource == "" {
			resources = append(resources, kind.GVR())
		}
	}
	return resources
}

func (e equivalents) KindFor(resource schema.GroupVersionResource, subresource string) schema.GroupVersionKind {
	for _, kind := range e.family() {
		if kind.GVR() == resource {
			part, _ := kind.Subresource(subresource)
			return kind.BodyOf(part)
		}
	}
	return schema.GroupVersionKind{}
}

// TypeConverter returns the schema of a request body, in the form that server-side apply uses.
func (r *Registry) TypeConverter(body schema.GroupVersionKind) (managedfields.TypeConverter, error) {
	if body == scaleKind {
		return openapi.TypeConverter(r.release, catalog.For[*appsv1.Deployment]()) // Any scalable kind's schema includes Scale.
	}
	kind := r.Kinds().ByGroupKind(body.GroupKind())
	if kind == nil {
		return managedfields.NewDeducedTypeConverter(), nil
	}
	if !kind.Custom {
		return openapi.TypeConverter(r.release, kind)
	}
	resource, err := r.Resource(kind)
	if err != nil {
		return nil, err
	}
	return resource.typeConverter()
}
