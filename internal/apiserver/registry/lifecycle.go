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

// A gate lets objects into a namespace or a custom kind until that starts to terminate.
//
// Kubernetes waits 5 s before it empties a namespace, in the hope that creates under way have landed
// by then. Here a create holds the gate from its last check to its commit, and the write that closes
// the gate waits for it, so emptying can start at once and miss nothing. Other replicas do not share
// the lock, so in etcd the create is also conditional on the namespace or definition being as it was checked.
type gate struct {
	passage sync.RWMutex
	closed  atomic.Bool
	// quotas is the lock of a namespace's quotaHold.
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

// namespaceRefusal returns why the namespace with this gate takes no new object, or nil.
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
		Type: corev1.NamespaceTerminatingCause, Message: fmt.Sprintf("namespace %s is being terminated", namespace), Field: "metadata.namespace",
	})
	return err
}

// kindRefusal returns why the custom kind with this gate takes no new object, or nil.
func kindRefusal(g *gate, resource schema.GroupResource, name string) error {
	if g == nil || !g.closed.Load() {
		return nil
	}
	return apierrors.NewForbidden(resource, name, errors.New("create not allowed while custom resource definition is terminating"))
}

// lifecycle is the admission plugin that refuses a create at a closed gate before any other work, and
// a request to update what a removed namespace has left behind.
type lifecycle struct{ registry *Registry }

func (lifecycle) Handles(operation admission.Operation) bool {
	return operation == admission.Create || operation == admission.Update
}

func (l lifecycle) Admit(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	if a.GetOperation() == admission.Update {
		return l.admitUpdate(ctx, a.GetNamespace())
	}
	resource, name := a.GetResource().GroupResource(), a.GetName()
	if obj, ok := a.GetObject().(metav1.Object); ok && name == "" {
		name = obj.GetGenerateName()
	}
	if definitions := l.registry.definitions.Load(); len(definitions.byName) > 0 {
		if defined := definitions.byName[resource.String()]; defined != nil {
			if err := kindRefusal(defined.gate, resource, name); err != nil {
				return err
			}
		}
	}
	// An access review must not tell whether its namespace exists.
	if a.GetNamespace() == "" || resource == namespaceKind.GroupResource() || resource.Group == authorizationv1.GroupName {
		return nil
	}
	return namespaceRefusal(l.registry.namespaces.get(a.GetNamespace()), resource, a.GetNamespace(), name)
}

// admitUpdate exempts the controllers, which would take this NotFound for the end of the object.
func (l lifecycle) admitUpdate(ctx context.Context, namespace string) error {
	if _, overHTTP := request.RequestInfoFrom(ctx); overHTTP && namespace != "" && l.registry.namespaces.get(namespace) == nil {
		return apierrors.NewNotFound(namespaceKind.GroupResource(), namespace)
	}
	return nil
}

// gatedStorage holds gates across commits.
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
	if !mayCreate && s.kind != namespaceKind && s.kind != definitionKind && s.kind != serviceKind {
		return s.Interface.GuaranteedUpdate(ctx, key, out, false, preconditions, update, cached)
	}
	var creating bool
	var updated runtime.Object
	guarded := memory.WithGuard(ctx, func(premises *memory.Premises) (_ func(), err error) {
		held := &heldGates{}
		if obj := updated.(metav1.Object); creating {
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

// confirm claims what the write takes from a supply that other replicas draw on too.
func (s gatedStorage) confirm(ctx context.Context, premises *memory.Premises) error {
	switch {
	case premises == nil:
	case s.kind == serviceKind:
		return confirmReservation(ctx, premises)
	case s.kind == definitionKind:
		return s.registry.confirmNames(ctx, premises)
	}
	return nil
}

func (s gatedStorage) enter(held *heldGates, premises *memory.Premises, obj metav1.Object) error {
	resource := s.kind.GroupResource()
	held.pass(s.kindGate)
	if premises != nil && s.kindGate != nil {
		premises.RelyOn(prefixOf(definitionKind), resource.String())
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

func (s gatedStorage) gateOwnedBy(name string) *gate {
	switch s.kind {
	case namespaceKind:
		return s.registry.namespaces.get(name)
	case definitionKind:
		if defined := s.registry.definitions.Load().byName[name]; defined != nil {
			return defined.gate
		}
	}
	return nil
}

type heldGates struct {
	passing [2]*gate
	count   int
	closing *gate
}

func (h *heldGates) pass(g *gate) {
	if g != nil {
		g.passage.RLock()
		h.passing[h.count] = g
		h.count++
	}
}

func (h *heldGates) close(g *gate) {
	if g != nil && !g.closed.Load() {
		g.passage.Lock()
		h.closing = g
	}
}

func (h *heldGates) release() {
	for _, g := range h.passing[:h.count] {
		g.passage.RUnlock()
	}
	if h.closing != nil {
		h.closing.passage.Unlock()
	}
}
