// Package backends holds what the Endpoints and EndpointSlice controllers share: which Pods a Service selects, and
// how each Pod is listed.
package backends

import (
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// Index tracks the members of each Service: the selected Pods that have an IP and have not finished. A Pod change
// costs one map look-up for each of the Pod's labels.
type Index struct {
	mu         sync.RWMutex
	selections map[reconcile.Key]*selection
	// byAnchor indexes each selection by one of the labels that its selector requires.
	byAnchor map[label][]*selection
	pods     *reconcile.Cache[*corev1.Pod]
	queue    *reconcile.Queue[reconcile.Key]
}

type label struct{ namespace, key, value string }

type selection struct {
	service  reconcile.Key
	selector labels.ValidatedSetSelector
	anchor   label
	members  map[string]*corev1.Pod
	changes  Changes
}

// Changes describes how a Service's members have changed.
type Changes struct {
	// Everything is set if all members must be recomputed.
	Everything bool
	// Pods has the names of the members that were added, changed or removed.
	Pods map[string]bool
	// Trigger is the time of the earliest change, where that is known.
	Trigger time.Time
}

// Selects reports whether a Service, which may be nil, takes its backends from Pods.
func Selects(svc *corev1.Service) bool {
	return svc != nil && len(svc.Spec.Selector) > 0 && svc.Spec.Type != corev1.ServiceTypeExternalName
}

// NewIndex returns an index that adds a Service's key to the queue when it or one of its members changes.
func NewIndex(rt *reconcile.Runtime, queue *reconcile.Queue[reconcile.Key]) *Index {
	x := &Index{
		selections: map[reconcile.Key]*selection{}, byAnchor: map[label][]*selection{},
		pods: reconcile.CacheOf[*corev1.Pod](rt), queue: queue,
	}
	reconcile.CacheOf[*corev1.Service](rt).OnChange(x.onService)
	x.pods.OnChange(x.onPod)
	return x
}

// TakeChanges returns the Service's changes since the last call, and clears them.
func (x *Index) TakeChanges(service reconcile.Key) (changes Changes) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if s := x.selections[service]; s != nil {
		changes, s.changes = s.changes, Changes{}
	}
	return changes
}

// Member returns the Service's member of that name, or nil.
func (x *Index) Member(service reconcile.Key, name string) *corev1.Pod {
	x.mu.RLock()
	defer x.mu.RUnlock()
	if s := x.selections[service]; s != nil {
		return s.members[name]
	}
	return nil
}

// Members yields a Service's members in no particular order. The loop's body must not use the index.
func (x *Index) Members(service reconcile.Key) iter.Seq[*corev1.Pod] {
	return func(yield func(*corev1.Pod) bool) {
		x.mu.RLock()
		defer x.mu.RUnlock()
		if s := x.selections[service]; s != nil {
			maps.Values(s.members)(yield)
		}
	}
}

// Resync enqueues every Service that has members, to be recomputed in full.
func (x *Index) Resync() {
	x.mu.Lock()
	defer x.mu.Unlock()
	for key, s := range x.selections {
		if len(s.members) > 0 {
			s.changes.Everything = true
			x.queue.Add(key)
		}
	}
}

func (x *Index) onService(old, svc *corev1.Service) {
	key := reconcile.KeyOf(reconcile.Latest(old, svc))
	x.mu.Lock()
	defer x.mu.Unlock()
	s := x.selections[key]
	if s != nil && (!Selects(svc) || !maps.Equal(s.selector, svc.Spec.Selector)) {
		x.drop(s)
		s = nil
	}
	if Selects(svc) {
		if s == nil {
			s = x.add(key, svc.Spec.Selector)
		}
		s.changes.Everything = true
		if old == nil {
			s.changes.Trigger = svc.CreationTimestamp.Time
		}
	}
	x.queue.Add(key)
}

func (x *Index) add(service reconcile.Key, selector map[string]string) *selection {
	s := &selection{service: service, selector: selector, members: map[string]*corev1.Pod{}}
	// Anchor on the rarest label, so that Services which share a label, such as a release name, do not all land in one
	// list.
	for key, value := range selector {
		candidate := label{service.Namespace, key, value}
		if s.anchor.key == "" || len(x.byAnchor[candidate]) < len(x.byAnchor[s.anchor]) {
			s.anchor = candidate
		}
	}
	x.selections[service], x.byAnchor[s.anchor] = s, append(x.byAnchor[s.anchor], s)
	for _, pod := range x.pods.In(service.Namespace) {
		if hasAddress(pod) && s.selector.Matches(labels.Set(pod.Labels)) {
			s.members[pod.Name] = pod
		}
	}
	return s
}

func (x *Index) drop(s *selection) {
	delete(x.selections, s.service)
	x.byAnchor[s.anchor] = slices.DeleteFunc(x.byAnchor[s.anchor], func(other *selection) bool { return other == s })
	if len(x.byAnchor[s.anchor]) == 0 {
		delete(x.byAnchor, s.anchor)
	}
}

func hasAddress(pod *corev1.Pod) bool {
	return pod != nil && len(pod.Status.PodIPs) > 0 && !pods.IsFinished(pod)
}

func (x *Index) onPod(old, pod *corev1.Pod) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if len(x.selections) == 0 {
		return
	}
	matters := !hasAddress(old) || !hasAddress(pod) || pods.IsReady(old) != pods.IsReady(pod) ||
		(old.DeletionTimestamp == nil) != (pod.DeletionTimestamp == nil) ||
		!slices.Equal(old.Status.PodIPs, pod.Status.PodIPs) || !maps.Equal(old.Labels, pod.Labels)
	if matters {
		x.eachSelecting(old, func(s *selection) {
			delete(s.members, old.Name)
			x.report(s, old.Name)
		})
	}
	x.eachSelecting(pod, func(s *selection) {
		s.members[pod.Name] = pod
		if matters {
			x.report(s, pod.Name)
			s.changes.noteReadiness(old, pod)
		}
	})
}

func (x *Index) eachSelecting(pod *corev1.Pod, visit func(*selection)) {
	if !hasAddress(pod) {
		return
	}
	for key, value := range pod.Labels {
		for _, s := range x.byAnchor[label{pod.Namespace, key, value}] {
			if s.selector.Matches(labels.Set(pod.Labels)) {
				visit(s)
			}
		}
	}
}

func (x *Index) report(s *selection, pod string) {
	if s.changes.Pods == nil {
		s.changes.Pods = map[string]bool{}
	}
	s.changes.Pods[pod] = true
	x.queue.Add(s.service)
}

func (n *Changes) noteReadiness(old, pod *corev1.Pod) {
	ready := pods.Condition(pod, corev1.PodReady)
	if ready == nil || hasAddress(old) && pods.IsReady(old) == pods.IsReady(pod) {
		return
	}
	if at := ready.LastTransitionTime.Time; n.Trigger.IsZero() || at.Before(n.Trigger) {
		n.Trigger = at
	}
}
