package namespace

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/reconcile"
)

// pause is how long Kubernetes waits before it empties a namespace. `kubectl delete -f` relies on it to find the objects
// that follow a Namespace in a manifest.
const pause = 5 * time.Second

// deletions decides when each terminating namespace is reconciled. Only handlers use it, so it needs no lock.
//
// The pause ends early once the client that deleted the namespace only waits for it, unless a finalizer holds an
// object in it. The controller of that finalizer is at work, and may need the namespace's other objects.
type deletions struct {
	queue    *reconcile.Queue[string]
	emptying map[string]*deletion
	// held has, by namespace, the terminating objects that have finalizers.
	held map[string]sets.Set[types.UID]
}

type deletion struct {
	pause   *reconcile.Pause
	awaited bool
}

func watchDeletions(rt *reconcile.Runtime, queue *reconcile.Queue[string]) {
	d := &deletions{queue: queue, emptying: map[string]*deletion{}, held: map[string]sets.Set[types.UID]{}}
	reconcile.CacheOf[*corev1.Namespace](rt).OnChange(d.namespaceChanged)
	rt.OnMetadata(d.objectChanged)
	rt.OnKinds(func(*catalog.Catalog) { d.reviewAll() })
	rt.OnAwait(catalog.For[*corev1.Namespace](), func(key reconcile.Key) {
		if current := d.emptying[key.Name]; current != nil && !current.pause.Over() {
			current.awaited = true
			d.review(key.Name)
		}
	})
}

func (d *deletions) namespaceChanged(old, namespace *corev1.Namespace) {
	name := reconcile.Latest(old, namespace).Name
	switch current := d.emptying[name]; {
	case current != nil && !awaitsEmptying(namespace):
		// A new namespace of the same name gets a pause of its own.
		delete(d.emptying, name)
		current.pause.End()
		d.queue.CancelTimer(name)
	case current == nil && awaitsEmptying(namespace):
		d.emptying[name] = &deletion{pause: d.queue.Pause(name, pause)}
	}
}

func (d *deletions) objectChanged(change client.Change) {
	if change.Kind.Group == "apiregistration.k8s.io" {
		d.reviewAll() // Discovery may work again.
	}
	obj := change.Object
	name := obj.GetNamespace()
	if name == "" {
		return
	}
	switch held := d.held[name]; {
	case change.Deleted || obj.GetDeletionTimestamp() == nil || len(obj.GetFinalizers()) == 0:
		if held.Delete(obj.GetUID()).Len() == 0 {
			delete(d.held, name)
		}
	case held == nil:
		d.held[name] = sets.New(obj.GetUID())
	default:
		held.Insert(obj.GetUID())
	}
	d.review(name)
}

func (d *deletions) review(name string) {
	switch current := d.emptying[name]; {
	case current == nil:
	case current.pause.Over():
		d.queue.Add(name)
	case current.awaited && len(d.held[name]) == 0:
		current.pause.End()
	}
}

func (d *deletions) reviewAll() {
	for name := range d.emptying {
		d.review(name)
	}
}
