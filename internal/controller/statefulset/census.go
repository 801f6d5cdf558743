package statefulset

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/controller/roster"
	"kinship.dev/kinship/internal/kube/pods"
)

// A census groups a StatefulSet's ordinals by what they need. It is kept until the spec changes, and each reconcile
// updates it only for the ordinals that have changed.
type census struct {
	generation     int64
	updateRevision string
	// The wanted ordinals are the range [start, end).
	start, end int64

	members          map[int64]member
	ready, available int32
	// byRevision counts the Pods that are not terminating.
	byRevision map[string]int32

	// frontier is the lowest wanted ordinal that no reconcile has reached. Nothing is stored for missing Pods beyond it,
	// so memory does not grow with spec.replicas.
	frontier int64
	// due has the ordinals below the frontier that must be synced again.
	due roster.Set[int64]
	// unavailable has the wanted ordinals that are known to lack a healthy Pod.
	unavailable roster.Set[int64]
	// outdated has the wanted ordinals whose Pod an update has yet to delete, and broken those of them
	// that are unavailable too.
	outdated, broken roster.Set[int64]

	// surplus has the ordinals of unwanted Pods. surplusDue and surplusUnavailable are subsets of it.
	surplus, surplusDue, surplusUnavailable roster.Set[int64]
}

type member struct {
	pod              *corev1.Pod
	ready, available bool
}

func (m member) healthy() bool { return m.available && m.pod.DeletionTimestamp == nil }

func (m member) revision() string { return m.pod.Labels[appsv1.StatefulSetRevisionLabel] }

func (c *census) wants(ordinal int64) bool { return c.start <= ordinal && ordinal < c.end }

func (r *reconciliation) updateCensus(updateRevision string, changed map[int64]struct{}) {
	now := r.clock.Now()
	if r.members != nil && r.generation == r.set.Generation && r.updateRevision == updateRevision {
		for ordinal := range changed {
			r.updateOrdinal(ordinal, now)
		}
		return
	}
	start := int64(ptr.Deref(r.set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	*r.census = census{
		generation: r.set.Generation, updateRevision: updateRevision,
		start: start, end: start + int64(ptr.Deref(r.set.Spec.Replicas, 1)), frontier: start,
		members: map[int64]member{}, byRevision: map[string]int32{},
	}
	for ordinal := range r.roster.Slots() {
		r.updateOrdinal(ordinal, now)
	}
}

func (r *reconciliation) updateOrdinal(ordinal int64, now time.Time) {
	if old, ok := r.members[ordinal]; ok {
		r.tally(old, -1)
		delete(r.members, ordinal)
	}
	var m member
	if slot := r.roster.Slots()[ordinal]; len(slot) > 0 {
		m.pod = slot[0]
		m.ready = m.pod.Status.Phase == corev1.PodRunning && pods.IsReady(m.pod)
		if m.ready {
			var at time.Time
			m.available, at = pods.Availability(m.pod, r.set.Spec.MinReadySeconds, now)
			r.roster.Revisit(ordinal, at)
		}
		r.members[ordinal] = m
		r.tally(m, 1)
	}
	exists := m.pod != nil
	if !r.wants(ordinal) {
		r.surplus.Put(ordinal, exists)
		r.surplusDue.Put(ordinal, exists)
		r.surplusUnavailable.Put(ordinal, exists && !m.healthy())
		return
	}
	outdated := exists && m.pod.DeletionTimestamp == nil && m.revision() != r.updateRevision
	r.due.Put(ordinal, ordinal < r.frontier)
	r.unavailable.Put(ordinal, !m.healthy())
	r.outdated.Put(ordinal, outdated)
	r.broken.Put(ordinal, outdated && !m.healthy())
}

func (c *census) tally(m member, by int32) {
	if m.ready {
		c.ready += by
	}
	if m.available {
		c.available += by
	}
	if m.pod.DeletionTimestamp == nil {
		c.byRevision[m.revision()] += by
	}
}

// ordinalsToSync yields the wanted ordinals that need a sync, lowest first. Each stays in due until the caller
// removes it.
func (c *census) ordinalsToSync(yield func(int64) bool) {
	for ordinal := range c.due.Ascending() {
		if !yield(ordinal) {
			return
		}
	}
	for c.frontier < c.end {
		ordinal := c.frontier
		c.frontier++
		c.due.Put(ordinal, true)
		c.unavailable.Put(ordinal, !c.members[ordinal].healthy())
		if !yield(ordinal) {
			return
		}
	}
}
