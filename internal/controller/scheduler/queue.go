package scheduler

import (
	"cmp"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"kinship.dev/kinship/internal/reconcile"
)

// sweepPeriod is how often Kubernetes retries every waiting Pod.
const sweepPeriod = 5 * time.Minute

// change is a bit set of the cluster events that can make a Pod schedulable.
type change uint8

const (
	nodeChanged change = 1 << iota
	// podLeft is any change that frees room on a node.
	podLeft
	// podLeftUnnoticed is podLeft for a Pod that Kubernetes fails to retry until its next sweep.
	podLeftUnnoticed
	// podsMoved is any change in which Pods a selector finds on which nodes.
	podsMoved
	storageChanged
	devicesChanged
	// ownClaimChanged is never noted. A change to a ResourceClaim retries just the Pods that use it.
	ownClaimChanged
)

// podQueue orders the Pods by priority, and keeps those that fit nowhere until something changes.
//
// Each queued Pod also has its own key in the work queue. With one key for all, the scheduler would go to the back of the
// shared FIFO after each Pod, and a ReplicaSet would be reconciled once for each of its Pods.
type podQueue struct {
	work *reconcile.Queue[reconcile.Key]
	// sweeps retries every waiting Pod.
	sweeps *reconcile.Queue[struct{}]

	queued     map[reconcile.Key]entry
	byPriority index[int32, reconcile.Key]
	waiting    map[reconcile.Key]entry
	arrivals   uint64

	// awaited and highest cover at least the changes and the priorities of the waiting Pods.
	awaited change
	highest int32
	// happened has the awaited changes since the waiting Pods were last retried.
	happened change
}

type entry struct {
	key      reconcile.Key
	priority int32
	arrival  uint64
	retryOn  change
}

func newPodQueue(work *reconcile.Queue[reconcile.Key]) podQueue {
	return podQueue{
		work: work, queued: map[reconcile.Key]entry{}, byPriority: index[int32, reconcile.Key]{},
		waiting: map[reconcile.Key]entry{}, highest: math.MinInt32,
	}
}

func (q *podQueue) entryOf(pod *corev1.Pod, retryOn change) entry {
	q.arrivals++
	return entry{reconcile.KeyOf(pod), corev1helpers.PodPriority(pod), q.arrivals, retryOn}
}

func sortEntries(entries []entry) {
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.arrival, b.arrival))
	})
}

func (q *podQueue) add(pod *corev1.Pod) { q.push(q.entryOf(pod, 0)) }

func (q *podQueue) push(e entry) {
	q.stopWaiting(e.key)
	if _, queued := q.queued[e.key]; !queued {
		q.queued[e.key] = e
		q.byPriority.add(e.priority, e.key)
	}
	q.work.Add(e.key)
}

func (q *podQueue) remove(key reconcile.Key) {
	q.stopWaiting(key)
	q.dequeue(key)
}

func (q *podQueue) dequeue(key reconcile.Key) {
	if e, queued := q.queued[key]; queued {
		delete(q.queued, key)
		q.byPriority.remove(e.priority, key)
	}
}

// take removes a key that is being reconciled. It also removes the Pods of higher priority, and returns them in order.
func (q *podQueue) take(key reconcile.Key) (ahead []reconcile.Key) {
	e, queued := q.queued[key]
	if key == (reconcile.Key{}) || queued && q.highest > e.priority {
		q.retryWaiting()
	}
	if !queued {
		return nil
	}
	q.dequeue(key)
	var higher []entry
	for priority, keys := range q.byPriority {
		if priority > e.priority {
			for key := range keys {
				higher = append(higher, q.queued[key])
			}
		}
	}
	sortEntries(higher)
	for _, e := range higher {
		q.dequeue(e.key)
		ahead = append(ahead, e.key)
	}
	return ahead
}

// wait keeps a Pod out of the queue until the nodes change, or one of the other changes happens.
func (q *podQueue) wait(pod *corev1.Pod, retryOn change) {
	e := q.entryOf(pod, retryOn|nodeChanged)
	q.waiting[e.key] = e
	q.awaited, q.highest = q.awaited|e.retryOn, max(q.highest, e.priority)
}

func (q *podQueue) isWaiting(key reconcile.Key) bool {
	_, waiting := q.waiting[key]
	return waiting
}

func (q *podQueue) stopWaiting(key reconcile.Key) { delete(q.waiting, key) }

// note records a change. It enqueues the empty key, which stands for all waiting Pods, so that a burst of changes costs one
// pass over them.
func (q *podQueue) note(what change) {
	if what&q.awaited != 0 {
		q.happened |= what
		q.work.Add(reconcile.Key{})
	}
	if what&podLeft != 0 && q.awaited&podLeftUnnoticed != 0 {
		q.noteLate()
	}
}

// noteLate records a change that Kubernetes does not watch for.
func (q *podQueue) noteLate() {
	if len(q.waiting) > 0 {
		q.sweeps.AddAfter(struct{}{}, sweepPeriod)
	}
}

// retryOutrankedBy queues the other Pods that may have been kept out of the room that a Pod was nominated to.
func (q *podQueue) retryOutrankedBy(pod *corev1.Pod) {
	var helped []entry
	for _, e := range q.waiting {
		keptOut := e.retryOn&(podLeft|podLeftUnnoticed) != 0 && e.priority <= corev1helpers.PodPriority(pod)
		if keptOut && e.key != reconcile.KeyOf(pod) {
			helped = append(helped, e)
		}
	}
	q.pushAll(helped)
}

// retryWaiting queues the Pods that recent changes might help.
func (q *podQueue) retryWaiting() {
	if q.happened == 0 {
		return
	}
	var helped []entry
	q.awaited, q.highest = 0, math.MinInt32
	for _, e := range q.waiting {
		if e.retryOn&q.happened != 0 {
			helped = append(helped, e)
		} else {
			q.awaited, q.highest = q.awaited|e.retryOn, max(q.highest, e.priority)
		}
	}
	q.happened = 0
	q.pushAll(helped)
}

func (q *podQueue) pushAll(entries []entry) {
	sortEntries(entries)
	for _, e := range entries {
		q.push(e)
	}
}
