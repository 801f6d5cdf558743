package registry

import (
	"context"
	"errors"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/storage/memory"
)

// As returns an in-process client. It skips HTTP and encoding, but not defaulting, managedFields, admission or validation.
func (r *Registry) As(identity client.Identity) client.Client {
	return &direct{r, &user.DefaultInfo{Name: identity.User, Groups: identity.Groups}, identity}
}

// Unadmitted is like As, but also skips admission.
func (r *Registry) Unadmitted(identity client.Identity) client.Client {
	identity.SkipsAdmission = true
	return r.As(identity)
}

// direct is the in-process client.
type direct struct {
	registry *Registry
	user     user.Info
	identity client.Identity
}

// The options of a request, as admission sees them.
var (
	createType = metav1.TypeMeta{APIVersion: metav1.SchemeGroupVersion.String(), Kind: "CreateOptions"}
	updateType = metav1.TypeMeta{APIVersion: metav1.SchemeGroupVersion.String(), Kind: "UpdateOptions"}
	deleteType = metav1.TypeMeta{APIVersion: metav1.SchemeGroupVersion.String(), Kind: "DeleteOptions"}
)

// call is one request to one endpoint.
type call struct {
	*direct
	ctx             context.Context
	resource        *Resource
	endpoint        *Endpoint
	namespace, name string
}

func (d *direct) begin(ctx context.Context, kind *catalog.Kind, subresource, namespace, name string) (call, error) {
	if err := ctx.Err(); err != nil {
		return call{}, err
	}
	resource, err := d.registry.Resource(kind)
	if err != nil {
		if apierrors.IsNotFound(err) {
			// The CRD has just changed. NotFound would tell the caller that the object is gone, and it may not be.
			err = client.Stale(client.Ref{Kind: kind, Namespace: namespace, Name: name})
		}
		return call{}, err
	}
	endpoint := resource.Endpoint(subresource)
	if endpoint == nil {
		return call{}, NotServed()
	}
	if !kind.Namespaced {
		namespace = ""
	}
	// An admission plugin calls this client during an HTTP request, whose RequestInfo is for another resource.
	if _, nested := request.RequestInfoFrom(ctx); nested {
		ctx = request.WithRequestInfo(ctx, &request.RequestInfo{IsResourceRequest: true, APIGroup: kind.Group, Resource: kind.Resource})
	}
	ctx = memory.WithBorrowing(ctx, d.identity.Borrows) // It may be the context of another call, during its admission.
	return call{d, request.WithNamespace(ctx, namespace), resource, endpoint, namespace, name}, nil
}

func (c call) attributes(operation admission.Operation, obj, old, options runtime.Object) admission.Attributes {
	scope, namespace := c.endpoint.Scope, c.namespace
	if scope.Resource == namespaceKind.GVR() {
		namespace = c.name
	}
	return admission.NewAttributesRecord(obj, old, scope.Kind, namespace, c.name, scope.Resource, scope.Subresource,
		operation, options, false, c.user)
}

func (c call) mutate(attributes admission.Attributes) error {
	if c.identity.SkipsAdmission {
		return nil
	}
	obj := attributes.GetObject().(metav1.Object)
	managers := obj.GetManagedFields()
	err := c.registry.admit.Admit(c.ctx, attributes, c.endpoint.Scope)
	if err == nil && attributes.GetReinvocationContext().ShouldReinvoke() {
		repairMetadata(obj, managers)
	}
	return err
}

// repairMetadata does what the HTTP handlers do after a webhook or policy has changed an object: it restores invalid
// managedFields, and removes duplicate owner references.
func repairMetadata(obj metav1.Object, managersBefore []metav1.ManagedFieldsEntry) {
	if managedfields.ValidateManagedFields(obj.GetManagedFields()) != nil {
		obj.SetManagedFields(managersBefore)
	}
	var owners []metav1.OwnerReference
	for _, owner := range obj.GetOwnerReferences() {
		if !slices.ContainsFunc(owners, func(earlier metav1.OwnerReference) bool { return reflect.DeepEqual(earlier, owner) }) {
			owners = append(owners, owner)
		}
	}
	obj.SetOwnerReferences(owners)
}

// validates reports whether the call concerns any validating plugin. If not, the generic store can skip its deep copies.
// created is nil unless the call is a create.
func (c call) validates(operation admission.Operation, created runtime.Object) bool {
	return !c.identity.SkipsAdmission && slices.ContainsFunc(c.registry.plugins, func(p *plugin) bool {
		return p.validates && (p.ofNew == nil || created == nil || p.ofNew.ConcernsNew(created)) && p.concerns(operation, c.endpoint)
	})
}

func (c call) createValidation(attributes admission.Attributes) rest.ValidateObjectFunc {
	if !c.validates(admission.Create, attributes.GetObject()) {
		return nil
	}
	return rest.AdmissionToValidateObjectFunc(c.registry.admit, attributes, c.endpoint.Scope)
}

func (d *direct) Kinds() *catalog.Catalog { return d.registry.Kinds() }

func (d *direct) Get(ctx context.Context, kind *catalog.Kind, namespace, name string) (catalog.Object, error) {
	c, err := d.begin(ctx, kind, "", namespace, name)
	if err != nil {
		return nil, err
	}
	if main := c.resource.main; d.identity.NeedsOnlyMetadata && main != nil && main.unread != nil {
		return main.unread.metadata(c.ctx, name)
	}
	getter, ok := c.endpoint.Storage.(rest.Getter)
	if !ok {
		return nil, apierrors.NewMethodNotSupported(kind.GroupResource(), "get")
	}
	return asObject(getter.Get(c.ctx, name, &metav1.GetOptions{}))
}

func (d *direct) List(ctx context.Context, kind *catalog.Kind, namespace string) ([]catalog.Object, error) {
	c, err := d.begin(ctx, kind, "", namespace, "")
	if err != nil {
		return nil, err
	}
	list, err := c.endpoint.Storage.(rest.Lister).List(c.ctx, nil)
	if err != nil {
		return nil, err
	}
	objects := make([]catalog.Object, 0, meta.LenList(list))
	err = meta.EachListItem(list, func(item runtime.Object) error {
		objects = append(objects, item.(catalog.Object))
		return nil
	})
	return objects, err
}

func (d *direct) Create(ctx context.Context, kind *catalog.Kind, given catalog.Object) (catalog.Object, error) {
	c, err := d.begin(ctx, kind, "", given.GetNamespace(), given.GetName())
	if err != nil {
		return nil, err
	}
	obj := given.DeepCopyObject()
	rest.WipeObjectMetaSystemFields(obj.(metav1.Object))
	obj.(metav1.Object).SetResourceVersion("")
	c.endpoint.Scope.Defaulter.Default(obj)
	if obj, err = c.endpoint.trackFields(c.endpoint.Storage.New(), obj, d.identity.Manager); err != nil {
		return nil, err
	}
	options := &metav1.CreateOptions{TypeMeta: createType}
	attributes := c.attributes(admission.Create, obj, nil, options)
	if err := c.mutate(attributes); err != nil {
		return nil, err
	}
	return asObject(c.endpoint.Storage.(rest.Creater).Create(memory.WithBorrowing(c.ctx, true), obj, c.createValidation(attributes), options))
}

func (d *direct) Edit(ctx context.Context, target client.Ref, subresource string,
	change func(catalog.Object) (bool, error),
) (catalog.Object, error) {
	c, err := d.begin(ctx, target.Kind, subresource, target.Namespace, target.Name)
	if err != nil {
		return nil, err
	}
	e := &edit{call: c, target: target, change: change, options: &metav1.UpdateOptions{TypeMeta: updateType}}
	var validate rest.ValidateObjectUpdateFunc
	if c.validates(admission.Update, nil) {
		attributes := c.attributes(admission.Update, nil, nil, e.options)
		validate = rest.AdmissionToValidateObjectUpdateFunc(d.registry.admit, attributes, c.endpoint.Scope)
	} else if subresource == "scale" {
		validate = rest.ValidateAllObjectUpdateFunc
	}
	// Other subresources must not borrow: their rules copy parts of the old object into the new one, and then change those parts.
	ctx = memory.WithBorrowing(c.ctx, subresource == "" || subresource == "status")
	updated, _, err := c.endpoint.Storage.(rest.Updater).Update(ctx, target.Name, e, nil, validate, false, e.options)
	if errors.Is(err, errUnchanged) {
		return e.unchanged, nil
	}
	return asObject(updated, err)
}

var errUnchanged = errors.New("nothing to write")

// edit is a rest.UpdatedObjectInfo that applies a change to the live object, again on each retry.
type edit struct {
	call
	target    client.Ref
	change    func(catalog.Object) (bool, error)
	options   *metav1.UpdateOptions
	unchanged catalog.Object
}

func (*edit) Preconditions() *metav1.Preconditions { return nil }

func (e *edit) UpdatedObject(_ context.Context, stored runtime.Object) (runtime.Object, error) {
	live := stored.(catalog.Object)
	if uid := live.GetUID(); uid == "" || e.target.UID != "" && uid != e.target.UID {
		return nil, apierrors.NewNotFound(e.target.Kind.GroupResource(), e.target.Name)
	}
	obj := copyForEdit(live)
	changed, err := e.change(obj.(catalog.Object))
	if err != nil {
		return nil, err
	}
	if !changed {
		e.unchanged = live
		return nil, errUnchanged
	}
	e.endpoint.Scope.Defaulter.Default(obj)
	if !slices.ContainsFunc(managersOf(obj), e.isOwnApply) {
		if obj, err = e.endpoint.trackFields(live, obj, e.identity.Manager); err != nil {
			return nil, err
		}
	}
	return obj, e.mutate(e.attributes(admission.Update, obj, live, e.options))
}

// copyForEdit is a deep copy, except that the two objects share the content of their managedFields entries.
func copyForEdit(live catalog.Object) runtime.Object {
	if _, isCustom := live.(runtime.Unstructured); isCustom {
		return live.DeepCopyObject()
	}
	entries := live.GetManagedFields()
	live.SetManagedFields(nil)
	obj := live.DeepCopyObject()
	live.SetManagedFields(entries)
	obj.(metav1.Object).SetManagedFields(slices.Clone(entries))
	return obj
}

// isOwnApply finds the entry of a controller that uses server-side apply in Kubernetes. Here it writes that entry itself.
func (e *edit) isOwnApply(entry metav1.ManagedFieldsEntry) bool {
	return entry.Operation == metav1.ManagedFieldsOperationApply && entry.Manager == e.identity.Manager &&
		entry.Subresource == e.endpoint.Scope.Subresource
}

func (d *direct) Bind(ctx context.Context, given *corev1.Binding) error {
	c, err := d.begin(ctx, podKind, "binding", given.Namespace, given.Name)
	if err != nil {
		return err
	}
	binding, options := given.DeepCopy(), &metav1.CreateOptions{TypeMeta: createType}
	attributes := c.attributes(admission.Create, binding, nil, options)
	if err := c.mutate(attributes); err != nil {
		return err
	}
	_, err = c.endpoint.Storage.(rest.NamedCreater).Create(c.ctx, binding.Name, binding, c.createValidation(attributes), options)
	return err
}

func asObject(obj runtime.Object, err error) (catalog.Object, error) {
	if err != nil {
		return nil, err
	}
	return obj.(catalog.Object), nil
}
