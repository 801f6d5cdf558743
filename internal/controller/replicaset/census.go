package replicaset

import (
	"maps"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// census counts each set's Pods as they change, so that a reconcile need not list them. It groups them by labels and
// by the time they became ready, so the counts stay valid when the set's spec changes.
type census struct {
	ownerKind string

	mu      sync.Mutex
	cohorts map[owner]map[string]*cohort
	counted map[reconcile.Key]member
}

type owner struct {
	namespace string
	uid       types.UID
}

// cohort counts one set's unfinished Pods that have the same labels. Most sets have one cohort.
type cohort struct {
	owner               owner
	name                string
	labels              labels.Set
	active, terminating int32
	// readySince counts the ready Pods by the Unix time at which they became so.
	readySince map[int64]int32
}

// member is how one Pod is counted.
type member struct {
	cohort             *cohort
	terminating, ready bool
	since              int64
}

func newCensus(ownerKind string) *census {
	return &census{ownerKind: ownerKind, cohorts: map[owner]map[string]*cohort{}, counted: map[reconcile.Key]member{}}
}

func (c *census) podChanged(old, pod *corev1.Pod) {
	key := reconcile.KeyOf(reconcile.Latest(old, pod))
	c.mu.Lock()
	defer c.mu.Unlock()
	before, wasCounted := c.counted[key]
	if m, ok := c.memberOf(pod, before.cohort); ok {
		c.counted[key] = m
		c.add(m, 1)
	} else {
		delete(c.counted, key)
	}
	if wasCounted {
		c.add(before, -1)
	}
}

// memberOf takes the cohort that the Pod was in, or nil.
func (c *census) memberOf(pod *corev1.Pod, group *cohort) (member, bool) {
	if pod == nil || pods.IsFinished(pod) {
		return member{}, false
	}
	controller := metav1.GetControllerOfNoCopy(pod)
	if controller == nil || controller.Kind != c.ownerKind {
		return member{}, false
	}
	if o := (owner{pod.Namespace, controller.UID}); group == nil || group.owner != o || !maps.Equal(group.labels, pod.Labels) {
		group = c.cohortOf(o, pod.Labels)
	}
	m := member{cohort: group, terminating: pod.DeletionTimestamp != nil}
	if !m.terminating && pods.IsReady(pod) {
		m.ready, m.since = true, pods.Condition(pod, corev1.PodReady).LastTransitionTime.Unix()
	}
	return m, true
}

func (c *census) cohortOf(o owner, podLabels labels.Set) *cohort {
	if c.cohorts[o] == nil {
		c.cohorts[o] = map[string]*cohort{}
	}
	name := podLabels.String()
	if c.cohorts[o][name] == nil {
		c.cohorts[o][name] = &cohort{owner: o, name: name, labels: podLabels, readySince: map[int64]int32{}}
	}
	return c.cohorts[o][name]
}

// add changes the counts that a member is in, and forgets those that reach zero.
func (c *census) add(m member, n int32) {
	group := m.cohort
	if m.terminating {
		group.terminating += n
	} else {
		group.active += n
	}
	if m.ready {
		group.readySince[m.since] += n
		if group.readySince[m.since] == 0 {
			delete(group.readySince, m.since)
		}
	}
	if group.active+group.terminating > 0 {
		return
	}
	delete(c.cohorts[group.owner], group.name)
	if len(c.cohorts[group.owner]) == 0 {
		delete(c.cohorts, group.owner)
	}
}

// tally holds a set's Pod counts. All but unmatched count only the Pods that its selector matches.
type tally struct {
	active, fullyLabeled, ready, available, terminating, unmatched int32
	// nextAvailable is when a Pod will next become available, if any will.
	nextAvailable time.Time
}

func (c *census) tally(set metav1.Object, s spec, selector labels.Selector, now time.Time) (t tally) {
	fullyLabeled, minReady := labels.SelectorFromValidatedSet(s.template.Labels), int64(s.minReadySeconds)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, group := range c.cohorts[owner{set.GetNamespace(), set.GetUID()}] {
		if !selector.Matches(group.labels) {
			t.unmatched += group.active
			continue
		}
		t.active += group.active
		t.terminating += group.terminating
		if fullyLabeled.Matches(group.labels) {
			t.fullyLabeled += group.active
		}
		for since, n := range group.readySince {
			t.ready += n
			if at := time.Unix(since+minReady, 0); minReady == 0 || !at.After(now) {
				t.available += n
			} else if t.nextAvailable.IsZero() || at.Before(t.nextAvailable) {
				t.nextAvailable = at
			}
		}
	}
	return t
}
