package kubelet

import (
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/reconcile"
)

// waiters gives Pods a turn when an object that they wait for changes.
type waiters struct {
	mu      sync.Mutex
	pods    map[client.Ref]sets.Set[reconcile.Key]
	objects map[reconcile.Key]sets.Set[client.Ref]
}

func newWaiters(rt *reconcile.Runtime, queue *reconcile.Queue[reconcile.Key]) *waiters {
	w := &waiters{pods: map[client.Ref]sets.Set[reconcile.Key]{}, objects: map[reconcile.Key]sets.Set[client.Ref]{}}
	rt.OnMetadata(func(change client.Change) {
		w.mu.Lock()
		defer w.mu.Unlock()
		for pod := range w.pods[client.Ref{Kind: change.Kind, Namespace: change.Object.GetNamespace(), Name: change.Object.GetName()}] {
			w.remove(pod)
			queue.Add(pod)
		}
	})
	return w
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
		if w.pods[object].Delete(pod).Len() == 0 {
			delete(w.pods, object)
		}
	}
	delete(w.objects, pod)
}
