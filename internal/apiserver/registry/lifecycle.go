package registry

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/storage"

	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/storage/memory"
)

// A gate admits new objects to a namespace, or of a custom kind, until that namespace or CRD starts to terminate.
//
// Kubernetes waits 5 s before it empties a namespace, in the hope that creates in flight have finished by then. Here a
// create holds the gate's read lock from its last check to its commit, and the write that closes the gate takes the write
// lock. So emptying can start at once and miss nothing. Replicas do not share the lock, so on etcd the create's transaction
// also requires that the namespace or CRD has not changed since it was checked.
type gate struct {
	mu     sync.RWMutex
	closed atomic.Bool
	// quotas is the lock that a quotaHold takes for this namespace.
	quotas sync.Mutex
}

type namespaceGates struct {
	mu     sync.RWMutex
	byName map[string]*gate
}

func (n *namespaceGates) get(name string) *gate {
	n.mu.RLock()
	defer n.mu.RUnlock()
	return n.byName[name]
}

func (n *namespaceGates) observe(namespace *corev1.Namespace, deleted bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.byName == nil {
		n.byName = map[string]*gate{}
	}
	g := n.byName[namespace.Name]
	if g == nil {
		g = &gate{}
		n.byName[namespace.Name] = g
	}
	g.closed.Store(deleted || namespace.DeletionTimestamp != nil)
	if deleted {
		delete(n.byName, namespace.Name)
	}
}

// namespaceRefusal returns an error if the gate's namespace is missing or terminating.
func namespaceRefusal(g *gate, resource schema.GroupResource, namespace, name string) error {
	if g == nil {
		return apierrors.NewNotFound(namespaceKind.GroupResource(), namespace)
	}
	if !g.closed.Load() {
		return nil
	}
	err := apierrors.NewForbidden(resource, name,
		fmt.Errorf("unable to create new content in namespace %s because it is being terminated", namespace))
	err.ErrStatus.Details.Causes = append(err.ErrStatus.Details.Causes, metav1.StatusCause{
		Type:    corev1.NamespaceTerminatingCause,
		Message: fmt.Sprintf("namespace %s is being terminated", namespace),
		Field:   "metadata.namespace",
	})
	return err
}

// kindRefusal returns an error if the gate's CRD is terminating.
func kindRefusal(g *gate, resource schema.GroupResource, name string) error {
	if g == nil || !g.closed.Load() {
		return nil
	}
	return apierrors.NewForbidden(resource, name, errors.New("create not allowed while custom resource definition is terminating"))
}

// lifecycle is the first admission plugin. It refuses a create in a terminating namespace or of a terminating CRD. Before
// 1.37, it also refuses an update to an object whose namespace no longer exists.
type lifecycle struct{ registry *Registry }

func (l lifecycle) Handles(operation admission.Operation) bool {
	return operation == admission.Create || operation == admission.Update && !l.registry.release.AtLeast(37)
}

func (l lifecycle) Admit(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	if a.GetOperation() == admission.Update {
		return l.admitUpdate(ctx, a.GetNamespace())
	}
	resource, name := a.GetResource().GroupResource(), a.GetName()
	if obj, ok := a.GetObject().(metav1.Object); ok && name == "" {
		name = obj.GetGenerateName()
	}
	if crds := l.registry.crds.Load(); !crds.byName.Empty() {
		if entry := crds.byName.Get(resource.String()); entry != nil {
			if err := kindRefusal(entry.gate, resource, name); err != nil {
				return err
			}
		}
	}
	// An access review must not reveal whether its namespace exists.
	if a.GetNamespace() == "" || resource == namespaceKind.GroupResource() || resource.Group == authorizationv1.GroupName {
		return nil
	}
	return namespaceRefusal(l.registry.namespaces.get(a.GetNamespace()), resource, a.GetNamespace(), name)
}

// admitUpdate exempts the controllers, which would take this NotFound to mean that the object is gone.
func (l lifecycle) admitUpdate(ctx context.Context, namespace string) error {
	if _, overHTTP := request.RequestInfoFrom(ctx); overHTTP && namespace != "" && l.registry.namespaces.get(namespace) == nil {
		return apierrors.NewNotFound(namespaceKind.GroupResource(), namespace)
	}
	return nil
}

// gatedStorage holds the relevant gates' locks while a write commits.
type gatedStorage struct {
	storage.Interface
	registry *Registry
	kind     *catalog.Kind
	kindGate *gate
}

func (s gatedStorage) Create(ctx context.Context, key string, obj, out runtime.Object, ttl uint64) error {
	return s.Interface.Create(memory.WithGuard(ctx, func(premises *memory.Premises) (func(), error) {
		held := &heldGates{}
		err := s.enter(held, premises, obj.(metav1.Object))
		if err == nil {
			err = s.confirm(ctx, premises)
		}
		return held.release, err
	}), key, obj, out, ttl)
}

func (s gatedStorage) GuaranteedUpdate(ctx context.Context, key string, out runtime.Object, mayCreate bool,
	preconditions *storage.Preconditions, update storage.UpdateFunc, cached runtime.Object,
) error {
	if !mayCreate && s.kind != namespaceKind && s.kind != crdKind && s.kind != serviceKind {
		return s.Interface.GuaranteedUpdate(ctx, key, out, false, preconditions, update, cached)
	}
	var creating bool
	var updated runtime.Object
	guarded := memory.WithGuard(ctx, func(premises *memory.Premises) (_ func(), err error) {
		held := &heldGates{}
		obj := updated.(metav1.Object)
		if creating {
			err = s.enter(held, premises, obj)
		} else if obj.GetDeletionTimestamp() != nil {
			held.close(s.gateOwnedBy(obj.GetName()))
		}
		if err == nil {
			err = s.confirm(ctx, premises)
		}
		return held.release, err
	})
	return s.Interface.GuaranteedUpdate(guarded, key, out, mayCreate, preconditions,
		func(existing runtime.Object, meta storage.ResponseMeta) (_ runtime.Object, ttl *uint64, err error) {
			creating = existing.(metav1.Object).GetUID() == ""
			updated, ttl, err = update(existing, meta)
			return updated, ttl, err
		}, cached)
}

// confirm rechecks ClusterIPs, NodePorts and CRD names, which replicas allocate concurrently.
func (s gatedStorage) confirm(ctx context.Context, premises *memory.Premises) error {
	switch {
	case premises == nil:
	case s.kind == serviceKind:
		return confirmReservation(ctx, premises)
	case s.kind == crdKind:
		return s.registry.confirmNames(ctx, premises)
	}
	return nil
}

// enter read-locks the gates that a new object must pass, and returns an error if one of them is closed.
func (s gatedStorage) enter(held *heldGates, premises *memory.Premises, obj metav1.Object) error {
	resource := s.kind.GroupResource()
	held.pass(s.kindGate)
	if premises != nil && s.kindGate != nil {
		premises.RelyOn(prefixOf(crdKind), resource.String())
	}
	if err := kindRefusal(s.kindGate, resource, obj.GetName()); err != nil || !s.kind.Namespaced {
		return err
	}
	if premises != nil {
		premises.RelyOn(prefixOf(namespaceKind), obj.GetNamespace())
	}
	g := s.registry.namespaces.get(obj.GetNamespace())
	held.pass(g)
	return namespaceRefusal(g, resource, obj.GetNamespace(), obj.GetName())
}

// gateOwnedBy returns the gate that deleting the named object closes. Only namespaces and CRDs have one.
func (s gatedStorage) gateOwnedBy(name string) *gate {
	switch s.kind {
	case namespaceKind:
		return s.registry.namespaces.get(name)
	case crdKind:
		if entry := s.registry.crds.Load().byName.Get(name); entry != nil {
			return entry.gate
		}
	}
	return nil
}

// heldGates lists the gates that one write has locked.
type heldGates struct {
	passing [2]*gate
	count   int
	closing *gate
}

func (h *heldGates) pass(g *gate) {
	if g != nil {
		g.mu.RLock()
		h.passing[h.count] = g
		h.count++
	}
}

func (h *heldGates) close(g *gate) {
	if g != nil && !g.closed.Load() {
		g.mu.Lock()
		h.closing = g
	}
}

func (h *heldGates) release() {
	for _, g := range h.passing[:h.count] {
		g.mu.RUnlock()
	}
	if h.closing != nil {
		h.closing.mu.Unlock()
	}
}
