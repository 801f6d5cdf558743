package registry

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apimanagedfields "k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/endpoints/handlers"
	genericregistry "k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/warning"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"kinship.dev/kinship/internal/apiserver/managedfields"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/storage/memory"
)

// maxBodyBytes is Kubernetes' limit on the body of a request.
const maxBodyBytes = 3 << 20

// maxPods is the most Pods that Kubernetes supports in a cluster. A runaway replica count hits this limit long before the
// store is full, which leaves room for other objects.
const maxPods = 150_000

// Resource is one version of one kind, ready to serve.
type Resource struct {
	// Warning, if set, is sent with every response.
	Warning string
	// skippedConversion is nil for a built-in kind.
	skippedConversion func() string

	main          *objects
	backend       *memory.Store
	endpoints     map[string]*Endpoint
	typeConverter func() (apimanagedfields.TypeConverter, error)
}

// Endpoint is a resource or one of its subresources.
type Endpoint struct {
	// Storage implements the interfaces of package rest for the verbs that the catalog lists.
	Storage rest.Storage
	// Scope serves reads and deletes.
	Scope *handlers.RequestScope
	// WriteScope is Scope with a field manager, which takes a millisecond or two to build.
	WriteScope func() (*handlers.RequestScope, error)

	// updater, if set, is a faster substitute for the field manager that handles most creates and in-process writes.
	updater func() *managedfields.Updater
	// mayBeRewritten is set along with updater. It reports whether a webhook or policy may change an object.
	mayBeRewritten func() bool
	// clearsUntracked is set for the releases that untracked describes.
	clearsUntracked bool
}

// trackFields returns obj with managedFields updated for a write by manager that replaces live.
func (e *Endpoint) trackFields(live, obj runtime.Object, manager string) (runtime.Object, error) {
	if e.updater != nil && e.updater().Update(live.(catalog.Object), obj.(catalog.Object), manager) {
		return obj, nil
	}
	scope, err := e.WriteScope()
	if err != nil {
		return nil, err
	}
	if !e.clearsUntracked {
		return scope.FieldManager.UpdateNoErrors(live, obj, manager), nil
	}
	tracked, err := scope.FieldManager.Update(live, obj, manager)
	if err != nil {
		obj.(catalog.Object).SetManagedFields(nil)
		return obj, nil
	}
	return tracked, nil
}

// Endpoint returns the named subresource, or nil if there is none. The name "" means the resource itself.
func (r *Resource) Endpoint(subresource string) *Endpoint { return r.endpoints[subresource] }

// behaviour holds everything that differs between built-in and custom kinds.
type behaviour struct {
	kind               *catalog.Kind
	newObject, newList func() runtime.Object
	codec              runtime.Codec
	lend               memory.Lender
	wire               wireFormat
	table              rest.TableConvertor
	predicate          func(labels.Selector, fields.Selector) storage.SelectionPredicate
	typeConverter      func() (apimanagedfields.TypeConverter, error)

	create rest.RESTCreateStrategy
	// updates holds the strategy of each subresource that updates part of the object, and of the main resource under "".
	updates  map[string]updateStrategy
	deletion rest.RESTDeleteStrategy
	scaler   *scaler
	// gate is set for a custom kind, and closes when its CRD starts to terminate.
	gate *gate
	// convertsByWebhook means that decoding an object may fail, which must then block its deletion.
	convertsByWebhook bool
}

type updateStrategy interface {
	rest.RESTUpdateStrategy
	rest.ResetFieldsStrategy
}

// wireFormat is how an endpoint reads and writes its bodies.
type wireFormat struct {
	serializer runtime.NegotiatedSerializer
	creater    runtime.ObjectCreater
	defaulter  runtime.ObjectDefaulter
	// convertor does not modify its argument. unsafeConvertor may.
	convertor, unsafeConvertor runtime.ObjectConvertor
	unstructured               bool
}

// newResource builds a kind's endpoints. adjust, if set, may change the generic store before it is copied for subresources.
func (r *Registry) newResource(b behaviour, adjust func(*objects)) *Resource {
	kind, prefix := b.kind, prefixOf(b.kind)
	stored := memory.Resource{Prefix: prefix, GroupResource: kind.GroupResource(), Codec: b.codec, New: b.newObject}
	stored.BeforeCommit, stored.Lend = r.apiWriteCounter(kind), b.lend
	if kind.Policy != catalog.Ignored { // No controller reads Events.
		stored.Decode = r.decoderOf(kind).decode
	}
	if kind == podKind {
		stored.MaxObjects, stored.Index = maxPods, &memory.Index{Field: "spec.nodeName", Value: storedNodeName}
	}
	backend := r.db.Store(stored)
	main := &objects{registry: r, kind: kind, Store: &genericregistry.Store{
		NewFunc: b.newObject, NewListFunc: b.newList,
		DefaultQualifiedResource: kind.GroupResource(),
		KeyRootFunc:              func(context.Context) string { return prefix },
		KeyFunc: func(ctx context.Context, name string) (string, error) {
			return genericregistry.NoNamespaceKeyFunc(ctx, prefix, name)
		},
		ObjectNameFunc:          func(obj runtime.Object) (string, error) { return obj.(metav1.Object).GetName(), nil },
		PredicateFunc:           b.predicate,
		EnableGarbageCollection: true,
		CreateStrategy:          b.create, UpdateStrategy: b.updates[""], DeleteStrategy: b.deletion,
		TableConvertor: b.table,
		Storage:        genericregistry.DryRunnableStorage{Storage: gatedStorage{backend, r, kind, b.gate}, Codec: b.codec},
		BeginCreate: func(_ context.Context, obj runtime.Object, _ *metav1.CreateOptions) (genericregistry.FinishFunc, error) {
			r.stampCreation(obj)
			return finishNothing, nil
		},
	}}
	if kind.Namespaced {
		main.KeyRootFunc = func(ctx context.Context) string { return genericregistry.NamespaceKeyRootFunc(ctx, prefix) }
		main.KeyFunc = func(ctx context.Context, name string) (string, error) {
			return genericregistry.NamespaceKeyFunc(ctx, prefix, name)
		}
	}
	if adjust != nil {
		adjust(main)
	}
	main.deleter = r.onClusterClock(main.Store)
	if kind == podKind && r.podRemovalGap > 0 {
		main.deleter = withRemovalGap(main.deleter, r.podRemovalGap)
	}
	main.unread = r.newUnreadDeleter(main, backend, b)

	resource := &Resource{main: main, backend: backend, endpoints: map[string]*Endpoint{}, typeConverter: b.typeConverter}
	for name, strategy := range b.updates {
		var served rest.Storage = main
		if name != "" {
			store := *main.Store
			store.UpdateStrategy, store.BeginUpdate = strategy, nil
			served = part{&objects{registry: r, kind: kind, Store: &store}}
		}
		scope := r.newScope(kind, name, kind.GVK(), b.wire, b.table)
		resource.endpoints[name] = newEndpoint(served, scope, b.wire, b.typeConverter, strategy.GetResetFields)
		resource.endpoints[name].clearsUntracked = !r.release.AtLeast(37)
		if !b.wire.unstructured {
			resource.endpoints[name].mayBeRewritten = r.HasHadMutators
			resource.endpoints[name].updater = sync.OnceValue(func() *managedfields.Updater {
				return managedfields.NewUpdater(kind, name, strategy.GetResetFields()[fieldpath.APIVersion(kind.APIVersion())])
			})
		}
	}
	if b.scaler != nil {
		scope := r.newScope(kind, "scale", scaleKind, plainWire, scaleTable(r.clock))
		resource.endpoints["scale"] = newEndpoint(scaleStorage{main, b.scaler}, scope, plainWire, b.typeConverter, nil)
	}
	return resource
}

func finishNothing(context.Context, bool) {}

func (r *Registry) newScope(kind *catalog.Kind, subresource string, body schema.GroupVersionKind, wire wireFormat,
	table rest.TableConvertor,
) *handlers.RequestScope {
	scope := &handlers.RequestScope{
		Namer:      handlers.ContextBasedNaming{Namer: meta.NewAccessor(), ClusterScoped: !kind.Namespaced},
		Serializer: wire.serializer, ParameterCodec: metav1.ParameterCodec,
		Creater: wire.creater, Defaulter: wire.defaulter, Typer: catalog.Scheme,
		Convertor: wire.convertor, UnsafeConvertor: wire.unsafeConvertor,
		Authorizer:               r.extensions.Authorizer,
		EquivalentResourceMapper: equivalents{r, kind},
		TableConvertor:           table,
		Resource:                 kind.GVR(), Subresource: subresource, Kind: body,
		MetaGroupVersion: metav1.SchemeGroupVersion, HubGroupVersion: body.GroupVersion(),
		MaxRequestBodyBytes: maxBodyBytes,
	}
	if wire.unstructured {
		scope.StandardSerializers = textMediaTypes()
	}
	return scope
}

func newEndpoint(served rest.Storage, scope *handlers.RequestScope, wire wireFormat,
	typeConverter func() (apimanagedfields.TypeConverter, error), ignored func() map[fieldpath.APIVersion]*fieldpath.Set,
) *Endpoint {
	return &Endpoint{Storage: served, Scope: scope, WriteScope: sync.OnceValues(func() (*handlers.RequestScope, error) {
		converter, err := typeConverter()
		if err != nil {
			return nil, fmt.Errorf("describe %s: %w", scope.Kind, err)
		}
		var filters map[fieldpath.APIVersion]fieldpath.Filter
		if ignored != nil {
			filters = fieldpath.NewExcludeFilterSetMap(ignored())
		}
		newManager := apimanagedfields.NewDefaultFieldManager
		if wire.unstructured {
			newManager = apimanagedfields.NewDefaultCRDFieldManager
		}
		writeScope := *scope
		writeScope.FieldManager, err = newManager(converter, wire.convertor, wire.defaulter, wire.creater,
			scope.Kind, scope.HubGroupVersion, scope.Subresource, filters)
		return &writeScope, err
	})}
}

// Warn adds the warnings that every request for the resource gets.
func (r *Resource) Warn(ctx context.Context) {
	if r.Warning != "" {
		warning.AddWarning(ctx, "", r.Warning)
	}
	if r.skippedConversion == nil {
		return
	}
	if skipped := r.skippedConversion(); skipped != "" {
		warning.AddWarning(ctx, "", skipped)
	}
}
