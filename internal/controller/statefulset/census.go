package statefulset

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/controller/roster"
	"kinship.dev/kinship/internal/kube/pods"
)

// A census sorts a set's ordinals by what they need. It lasts while the spec stays the same, and each
// turn corrects it for the ordinals that have changed.
type census struct {
	generation     int64
	updateRevision string
	// The wanted ordinals are from start up to, and without, end.
	start, end int64

	members          map[int64]member
	ready, available int32
	// byRevision counts the Pods that are not terminating.
	byRevision map[string]int32

	// frontier is the lowest wanted ordinal that no turn has reached, so that nothing grows with
	// the replica count.
	frontier int64
	// due has the ordinals below the frontier that must be tended again.
	due roster.Set[int64]
	// unavailable has the wanted ordinals that are known to lack a healthy Pod.
	unavailable roster.Set[int64]
	// outdated has the wanted ordinals whose Pod an update has yet to delete, and broken those of them
	// that are unavailable too.
	outdated, broken roster.Set[int64]

	// surplus has the ordinals of unwanted Pods; surplusDue and surplusUnavailable are parts of it.
	surplus, surplusDue, surplusUnavailable roster.Set[int64]
}

type member struct {
	pod              *corev1.Pod
	ready, available bool
}

func (m member) healthy() bool { return m.available && m.pod.DeletionTimestamp == nil }

func (m member) revision() string { return m.pod.Labels[appsv1.StatefulSetRevisionLabel] }

func (c *census) wants(ordinal int64) bool { return c.start <= ordinal && ordinal < c.end }

func (t *turn) takeCensus(updateRevision string, changed map[int64]struct{}) {
	now := t.clock.Now()
	if t.members != nil && t.generation == t.set.Generation && t.updateRevision == updateRevision {
		for ordinal := range changed {
			t.assess(ordinal, now)
		}
		return
	}
	start := int64(ptr.Deref(t.set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	*t.census = census{
		generation: t.set.Generation, updateRevision: updateRevision,
		start: start, end: start + int64(ptr.Deref(t.set.Spec.Replicas, 1)), frontier: start,
		members: map[int64]member{}, byRevision: map[string]int32{},
	}
	for ordinal := range t.roster.Slots() {
		t.assess(ordinal, now)
	}
}

func (t *turn) assess(ordinal int64, now time.Time) {
	if old, ok := t.members[ordinal]; ok {
		t.tally(old, -1)
		delete(t.members, ordinal)
	}
	var m member
	if slot := t.roster.Slots()[ordinal]; len(slot) > 0 {
		m.pod = slot[0]
		if m.ready = m.pod.Status.Phase == corev1.PodRunning && pods.IsReady(m.pod); m.ready {
			var at time.Time
			m.available, at = pods.Availability(m.pod, t.set.Spec.MinReadySeconds, now)
			t.roster.Revisit(ordinal, at)
		}
		t.members[ordinal] = m
		t.tally(m, 1)
	}
	exists := m.pod != nil
	if !t.wants(ordinal) {
		t.surplus.Put(ordinal, exists)
		t.surplusDue.Put(ordinal, exists)
		t.surplusUnavailable.Put(ordinal, exists && !m.healthy())
		return
	}
	outdated := exists && m.pod.DeletionTimestamp == nil && m.revision() != t.updateRevision
	t.due.Put(ordinal, ordinal < t.frontier)
	t.unavailable.Put(ordinal, !m.healthy())
	t.outdated.Put(ordinal, outdated)
	t.broken.Put(ordinal, outdated && !m.healthy())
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

// ordinalsToTend yields the wanted ordinals that need a look, lowest first. Each stays due until the
// caller says otherwise.
func (c *census) ordinalsToTend(yield func(int64) bool) {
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
