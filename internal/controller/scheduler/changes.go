package scheduler

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// note retries the Pods that wait for a change. s.mu must not be held.
func (s *scheduler) note(what change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue.note(what)
}

// noteChanges makes every change in a cache retry the Pods that wait for what.
func noteChanges[T catalog.Object](s *scheduler, cache *reconcile.Cache[T], what change) {
	cache.OnChange(func(_, _ T) { s.note(what) })
}

func (s *scheduler) watch() {
	s.queue.sweeps = reconcile.NewQueue(s.rt, "scheduler", func(context.Context, struct{}) error {
		s.note(nodeChanged) // Every waiting Pod awaits that.
		return nil
	})
	s.pods.OnChange(s.podChanged)
	s.nodes.OnChange(s.nodeChanged)
	s.namespaces.OnChange(s.namespaceChanged)
	noteChanges(s, s.storage.claims, storageChanged)
	noteChanges(s, s.storage.volumes, storageChanged)
	noteChanges(s, s.storage.classes, storageChanged)
	noteChanges(s, s.storage.csiNodes, storageChanged)
	noteChanges(s, s.storage.drivers, storageChanged)
	noteChanges(s, s.storage.capacities, storageChanged)
	noteChanges(s, s.storage.attachments, storageChanged)
}

func (s *scheduler) nodeChanged(old, node *corev1.Node) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nodeCache.setNode(reconcile.Latest(old, node).Name, node)
	if old == nil || node == nil || !maps.Equal(old.Labels, node.Labels) || !equality.Semantic.DeepEqual(old.Spec, node.Spec) ||
		!equality.Semantic.DeepEqual(old.Status.Allocatable, node.Status.Allocatable) ||
		!slices.Equal(old.Status.DeclaredFeatures, node.Status.DeclaredFeatures) {
		s.nodeCache.layout = nil
		s.queue.note(nodeChanged)
	}
}

func (s *scheduler) namespaceChanged(old, namespace *corev1.Namespace) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.nodeCache.layout != nil {
		// Some count the Pods of the namespaces that a selector matches.
		clear(s.nodeCache.layout.censuses)
	}
	if old != nil && namespace != nil && !maps.Equal(old.Labels, namespace.Labels) {
		s.queue.noteLate()
	}
}

func occupies(pod *corev1.Pod) bool {
	return pod != nil && pod.Spec.NodeName != "" && !pods.IsFinished(pod)
}

// sameToSchedule reports whether an update has left alone all that decides where the Pod goes, or what it takes there.
func sameToSchedule(old, pod *corev1.Pod) bool {
	return old.Generation == pod.Generation && old.Spec.NodeName == pod.Spec.NodeName && maps.Equal(old.Labels, pod.Labels) &&
		pods.IsFinished(old) == pods.IsFinished(pod) && pods.IsActive(old) == pods.IsActive(pod)
}

func (s *scheduler) podChanged(old, pod *corev1.Pod) {
	if old != nil && pod != nil && old.UID != pod.UID {
		s.podChanged(old, nil)
		old = nil
	}
	same := old != nil && pod != nil && sameToSchedule(old, pod)
	// The status shows how far a resize has got.
	mayBeResizing := occupies(pod) && pod.Generation > 1 && pods.IsActive(pod)
	if same && !mayBeResizing && old.Status.NominatedNodeName == pod.Status.NominatedNodeName {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trackNomination(old, pod)
	switch key := reconcile.KeyOf(reconcile.Latest(old, pod)); {
	case occupies(pod):
		s.queue.remove(key)
		if s.binding[key] != nil {
			delete(s.binding, key)
			s.queue.work.CancelTimer(key)
		}
		s.queue.note(s.nodeCache.add(pod, pod.Spec.NodeName))
	case !isOurs(pod):
		s.queue.remove(key)
		if a := s.binding[key]; a != nil {
			s.interrupted.Add(a)
		}
		s.abandonBinding(key)
		if old != nil && s.nodeCache.remove(old.UID) {
			s.queue.note(podsMoved | podLeft)
		}
	case !same:
		s.queue.add(pod)
	}
}

func (s *scheduler) trackNomination(old, pod *corev1.Pod) {
	nomination := func(pod *corev1.Pod) string {
		if !isPending(pod) {
			return ""
		}
		return pod.Status.NominatedNodeName
	}
	from, to := nomination(old), nomination(pod)
	if from != "" && from != to {
		s.nodeCache.nominated.remove(from, reconcile.KeyOf(old))
		if !occupies(pod) || pod.Spec.NodeName != from {
			s.queue.retryOutrankedBy(old)
		}
	}
	// A Pod that is being bound has its room already.
	if to != "" && s.binding[reconcile.KeyOf(pod)] == nil {
		s.nodeCache.nominated.add(to, reconcile.KeyOf(pod))
	}
}
