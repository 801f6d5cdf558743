package kubelet

import (
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/reconcile"
)

// removalPause is about how long a real kubelet takes to notice that a deleted Pod's containers have stopped.
const removalPause = time.Second

// removals delays the removal of a StatefulSet's Pod that really runs.
//
// After its DELETE, `kubectl delete` gets the Pod, and then lists and watches it by name. If the Pod is replaced between the get
// and the list, kubectl waits forever. A process that exits at once on SIGTERM would end at about that moment.
type removals struct {
	mu     sync.Mutex
	pauses map[reconcile.Key]*reconcile.Pause
}

func (k *kubelets) pauseRemovals() {
	k.removals.pauses = map[reconcile.Key]*reconcile.Pause{}
	k.rt.OnAwait(catalog.For[*corev1.Pod](), k.removals.end)
	k.pods.OnChange(func(old, pod *corev1.Pod) {
		switch {
		case old == nil:
		case pod == nil || pod.UID != old.UID:
			k.removals.end(reconcile.KeyOf(old))
		case awaitsConfirmation(pod) && !awaitsConfirmation(old):
			if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == "StatefulSet" {
				k.removals.begin(reconcile.KeyOf(pod), k.podQueue)
			}
		}
	})
}

func (r *removals) begin(key reconcile.Key, queue *reconcile.Queue[reconcile.Key]) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pauses[key] = queue.Pause(key, removalPause)
}

func (r *removals) end(key reconcile.Key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if pause := r.pauses[key]; pause != nil {
		pause.End()
		delete(r.pauses, key)
	}
}

func (r *removals) isPaused(key reconcile.Key) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.pauses[key] != nil && !r.pauses[key].Over()
}
