package scheduler

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// change is a bit set of the cluster events that can make a Pod schedulable.
type change uint8

const (
	nodeChanged change = 1 << iota
	podLeft
	// podsMoved is any change in which Pods a selector finds on which nodes.
	podsMoved
	storageChanged
)

type waiter struct {
	priority int32
	created  int64
	retryOn  change
}

// note records a change, and needs s.mu held. It enqueues the empty key, which stands for all waiting Pods, so that a
// burst of changes costs one pass over them.
func (s *scheduler) note(what change) {
	if len(s.waiting) > 0 {
		s.happened |= what
		s.queue.Add(reconcile.Key{})
	}
}

func (s *scheduler) lockAndNote(what change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.note(what)
}

func (s *scheduler) watch() {
	s.pods.OnChange(s.podChanged)
	reconcile.CacheOf[*corev1.Node](s.rt).OnChange(func(old, node *corev1.Node) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.nodeCache.setNode(reconcile.Latest(old, node).Name, node)
		if old == nil || node == nil || !maps.Equal(old.Labels, node.Labels) ||
			!equality.Semantic.DeepEqual(old.Spec, node.Spec) || !equality.Semantic.DeepEqual(old.Status.Allocatable, node.Status.Allocatable) {
			s.note(nodeChanged)
		}
	})
	s.namespaces.OnChange(func(old, namespace *corev1.Namespace) {
		if old != nil && namespace != nil && !maps.Equal(old.Labels, namespace.Labels) {
			s.lockAndNote(podsMoved | podLeft)
		}
	})
	s.claims.OnChange(func(_, _ *corev1.PersistentVolumeClaim) { s.lockAndNote(storageChanged) })
	s.volumes.OnChange(func(_, _ *corev1.PersistentVolume) { s.lockAndNote(storageChanged) })
	s.classes.OnChange(func(_, _ *storagev1.StorageClass) { s.lockAndNote(storageChanged) })
}

func occupies(pod *corev1.Pod) bool {
	return pod != nil && pod.Spec.NodeName != "" && !pods.IsFinished(pod)
}

func (s *scheduler) podChanged(old, pod *corev1.Pod) {
	if old != nil && pod != nil && old.UID == pod.UID && old.Generation == pod.Generation && old.Spec.NodeName == pod.Spec.NodeName &&
		pods.IsFinished(old) == pods.IsFinished(pod) && pods.IsActive(old) == pods.IsActive(pod) && maps.Equal(old.Labels, pod.Labels) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if old != nil {
		delete(s.waiting, reconcile.KeyOf(old))
		// A Pod that is still unscheduled keeps its reservation until its next scheduling attempt.
		stays := isOurs(pod) && pod.UID == old.UID
		if !stays && s.nodeCache.remove(old.UID) != nil {
			s.note(podsMoved | podLeft)
		}
	}
	if occupies(pod) {
		s.nodeCache.add(pod, pod.Spec.NodeName)
		s.note(podsMoved)
	} else if isOurs(pod) {
		s.queue.Add(reconcile.KeyOf(pod))
	}
}
