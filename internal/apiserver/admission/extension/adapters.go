package extension

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

// The types in this file adapt the registry to the informer and client interfaces that the dispatchers expect.
// Each implements only the methods that the dispatchers call.

// frozenInformer is an informer that has synced and reports no change.
type frozenInformer struct{ cache.SharedIndexInformer }

type frozenHandler struct {
	cache.ResourceEventHandlerRegistration
}

func (frozenHandler) HasSynced() bool  { return true }
func (frozenInformer) HasSynced() bool { return true }

func (frozenInformer) AddEventHandler(cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	return frozenHandler{}, nil
}

func newIndexer() cache.Indexer { return cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil) }

// namespaceReader is the client that the matchers fall back to when a namespace is not in their cache, which is always empty.
type namespaceReader struct {
	kubernetes.Interface
	live client.Client
}

type coreReader struct {
	typedcorev1.CoreV1Interface
	live client.Client
}

type namespaceGetter struct {
	typedcorev1.NamespaceInterface
	live client.Client
}

func (r namespaceReader) CoreV1() typedcorev1.CoreV1Interface { return coreReader{live: r.live} }
func (r coreReader) Namespaces() typedcorev1.NamespaceInterface {
	return namespaceGetter{live: r.live}
}

func (g namespaceGetter) Get(ctx context.Context, name string, _ metav1.GetOptions) (*corev1.Namespace, error) {
	return client.Get[*corev1.Namespace](ctx, g.live, "", name)
}

// parameters reads a policy's parameters, for one request.
type parameters struct {
	ctx       context.Context
	live      client.Client
	kind      *catalog.Kind
	namespace string
}

func (parameters) Informer() cache.SharedIndexInformer { return frozenInformer{} }
func (p parameters) Lister() cache.GenericLister       { return p }

func (p parameters) ByNamespace(namespace string) cache.GenericNamespaceLister {
	p.namespace = namespace
	return p
}

func (p parameters) Get(name string) (runtime.Object, error) {
	return p.live.Get(p.ctx, p.kind, p.namespace, name)
}

func (p parameters) List(selector labels.Selector) ([]runtime.Object, error) {
	all, err := p.live.List(p.ctx, p.kind, p.namespace)
	var selected []runtime.Object
	for _, obj := range all {
		if selector.Matches(labels.Set(obj.GetLabels())) {
			selected = append(selected, obj)
		}
	}
	return selected, err
}

// typeConverters provides the schemas that ApplyConfiguration mutations need.
type typeConverters struct{ *cluster }

func (typeConverters) Run(context.Context) {}

func (t typeConverters) GetTypeConverter(gvk schema.GroupVersionKind) managedfields.TypeConverter {
	converter, err := t.registry.TypeConverter(gvk)
	if err != nil {
		t.log.Info("cannot describe a kind to a MutatingAdmissionPolicy", "kind", gvk, "error", err)
		return nil // The dispatcher refuses the request.
	}
	return converter
}
