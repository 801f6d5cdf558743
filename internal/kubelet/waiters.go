package kubelet

import (
	"cmp"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/reconcile"
)

// waiters queues Pods again when an object that they are waiting for changes.
type waiters struct {
	queue *reconcile.Queue[reconcile.Key]

	mu      sync.Mutex
	pods    map[client.Ref]sets.Set[reconcile.Key]
	objects map[reconcile.Key]sets.Set[client.Ref]
}

func newWaiters(rt *reconcile.Runtime, queue *reconcile.Queue[reconcile.Key]) *waiters {
	w := &waiters{queue: queue, pods: map[client.Ref]sets.Set[reconcile.Key]{}, objects: map[reconcile.Key]sets.Set[client.Ref]{}}
	rt.OnMetadata(func(change client.Change) {
		w.wake(client.Ref{Kind: change.Kind, Namespace: change.Object.GetNamespace(), Name: change.Object.GetName()})
	})
	return w
}

// wake queues the Pods that wait for something. A Ref with no kind stands for an occurrence, and not for an object.
func (w *waiters) wake(changed client.Ref) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for pod := range w.pods[changed] {
		w.remove(pod)
		w.queue.Add(pod)
	}
}

// await returns the problem that check finds with a live object, or with nil if it does not exist. If there is a problem,
// the Pod is synced again when the object changes. Live reads save the cluster a cache of every ConfigMap and Secret.
func (s *podSync) await(target client.Ref, check func(catalog.Object) string) string {
	read := func() string {
		obj, err := s.host.client.Get(s.ctx, target.Kind, target.Namespace, target.Name)
		s.err = cmp.Or(s.err, client.IgnoreNotFound(err))
		return check(obj)
	}
	if read() == "" {
		return ""
	}
	s.waiters.add(reconcile.KeyOf(s.pod), target)
	return read() // The object may have changed before the Pod was on the list.
}

func (w *waiters) add(pod reconcile.Key, object client.Ref) {
	w.mu.Lock()
	defer w.mu.Unlock()
	link(w.pods, object, pod)
	link(w.objects, pod, object)
}

func link[K, V comparable](links map[K]sets.Set[V], from K, to V) {
	if links[from] == nil {
		links[from] = sets.Set[V]{}
	}
	links[from].Insert(to)
}

func (w *waiters) drop(pod reconcile.Key) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.remove(pod)
}

// remove needs w.mu held.
func (w *waiters) remove(pod reconcile.Key) {
	for object := range w.objects[pod] {
		w.pods[object].Delete(pod)
		if w.pods[object].Len() == 0 {
			delete(w.pods, object)
		}
	}
	delete(w.objects, pod)
}
