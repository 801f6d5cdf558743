// Package roster remembers, between reconciles, which Pods an owner has in each slot. A slot is a StatefulSet's
// ordinal or a DaemonSet's node. These controllers may act on only one Pod in each reconcile, so a reconcile must
// look only at what has changed, or n Pods would cost O(n²).
package roster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/shared/adopt"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/reconcile"
)

// Book holds the rosters of one kind of owner. K is a slot, and S the controller's own state.
type Book[K cmp.Ordered, S any] struct {
	client client.Client
	clock  clock.PassiveClock
	pods   *reconcile.Cache[*corev1.Pod]
	queue  *reconcile.Queue[reconcile.Key]
	slotOf func(*corev1.Pod) K

	mu      sync.Mutex
	rosters map[reconcile.Key]*Roster[K, S]
}

// Roster holds one owner's Pods. Only that owner's reconcile may use it.
type Roster[K cmp.Ordered, S any] struct {
	// State is for the controller's own use. It is kept as long as the owner exists.
	State S

	book    *Book[K, S]
	key     reconcile.Key
	uid     types.UID
	claimed bool
	byName  map[string]*corev1.Pod
	bySlot  map[K][]*corev1.Pod
	// revisions counts the Pods by their label controller-revision-hash.
	revisions map[string]int
	revisits  map[K]time.Time
	nextVisit time.Time

	// The book's lock guards these.
	touchedPods  map[string]struct{}
	touchedSlots map[K]struct{}
}

// NewBook returns a book, and queues an owner whenever its Pods change. Call it before Run.
func NewBook[K cmp.Ordered, S any, O catalog.Object](rt *reconcile.Runtime, c client.Client, queue *reconcile.Queue[reconcile.Key],
	selectorOf func(O) labels.Selector, slotOf func(*corev1.Pod) K,
) *Book[K, S] {
	b := &Book[K, S]{
		client: c, clock: rt.Clock(), pods: reconcile.CacheOf[*corev1.Pod](rt), queue: queue, slotOf: slotOf,
		rosters: map[reconcile.Key]*Roster[K, S]{},
	}
	owners, kindName := reconcile.CacheOf[O](rt), catalog.For[O]().Name
	// Register this before adopt.Watch, so that the change is recorded before the reconcile starts.
	b.pods.OnChange(func(old, pod *corev1.Pod) {
		was, is := controllerOf(old), controllerOf(pod)
		for _, controller := range [...]*metav1.OwnerReference{was, is} {
			if controller != nil && controller.Kind == kindName {
				either := reconcile.Latest(old, pod)
				b.touchPod(reconcile.Key{Namespace: either.Namespace, Name: controller.Name}, either.Name)
			}
		}
		if pod != nil && is == nil && (old == nil || was != nil || !maps.Equal(old.Labels, pod.Labels)) {
			for _, owner := range owners.In(pod.Namespace) {
				if selectorOf(owner).Matches(labels.Set(pod.Labels)) {
					b.touchPod(reconcile.KeyOf(owner), pod.Name)
				}
			}
		}
	})
	adopt.Watch(owners, b.pods, queue, selectorOf)
	return b
}

func controllerOf(pod *corev1.Pod) *metav1.OwnerReference {
	if pod == nil {
		return nil
	}
	return metav1.GetControllerOfNoCopy(pod)
}

func (b *Book[K, S]) touchPod(owner reconcile.Key, name string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if r := b.rosters[owner]; r != nil {
		r.touchedPods[name] = struct{}{}
	}
}

// Touch marks a slot as changed for the owner's next reconcile. It does not enqueue the owner.
func (b *Book[K, S]) Touch(owner reconcile.Key, slot K) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if r := b.rosters[owner]; r != nil {
		r.touchedSlots[slot] = struct{}{}
	}
}

// Forget drops the roster and timer of an owner that has gone.
func (b *Book[K, S]) Forget(owner reconcile.Key) {
	b.queue.CancelTimer(owner)
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.rosters, owner)
}

// Open returns the owner's roster, up to date, and the slots that have changed since the last call
// that succeeded. It adopts and releases Pods by the terms.
func (b *Book[K, S]) Open(
	ctx context.Context, owner catalog.Object, terms adopt.Terms[*corev1.Pod],
) (*Roster[K, S], map[K]struct{}, error) {
	r, touched, changed := b.takeNotes(owner)
	for name := range touched {
		pod := b.pods.Get(reconcile.Key{Namespace: r.key.Namespace, Name: name})
		if pod != nil {
			controller := controllerOf(pod)
			controlled, wanted := controller != nil && controller.UID == r.uid, terms.Match(pod)
			if controlled && !wanted || controller == nil && wanted && pod.DeletionTimestamp == nil {
				r.claimed = false
			}
			if !controlled || !wanted {
				pod = nil
			}
		}
		r.replace(name, pod, changed)
	}
	if !r.claimed {
		claimed, err := adopt.Claim(ctx, b.client, b.pods, owner, terms)
		if err != nil {
			for slot := range changed {
				b.Touch(r.key, slot)
			}
			return nil, nil, fmt.Errorf("claim Pods: %w", err)
		}
		// Any Pod that the roster should no longer have was touched meanwhile, so the next call removes it.
		for _, pod := range claimed {
			r.replace(pod.Name, pod, changed)
		}
		r.claimed = true
	}
	r.collectRevisits(changed)
	return r, changed, nil
}

func (b *Book[K, S]) takeNotes(owner catalog.Object) (r *Roster[K, S], pods map[string]struct{}, slots map[K]struct{}) {
	key := reconcile.KeyOf(owner)
	b.mu.Lock()
	defer b.mu.Unlock()
	r = b.rosters[key]
	if r == nil || r.uid != owner.GetUID() {
		r = &Roster[K, S]{
			book: b, key: key, uid: owner.GetUID(),
			byName: map[string]*corev1.Pod{}, bySlot: map[K][]*corev1.Pod{}, revisions: map[string]int{},
			revisits: map[K]time.Time{}, touchedSlots: map[K]struct{}{},
		}
		b.rosters[key] = r
	}
	pods, slots = r.touchedPods, r.touchedSlots
	r.touchedPods, r.touchedSlots = map[string]struct{}{}, map[K]struct{}{}
	return r, pods, slots
}

// replace stores pod under the name, or removes that entry if pod is nil.
func (r *Roster[K, S]) replace(name string, pod *corev1.Pod, changed map[K]struct{}) {
	old := r.byName[name]
	if old == pod {
		return
	}
	if old != nil {
		slot, revision := r.book.slotOf(old), old.Labels[appsv1.ControllerRevisionHashLabelKey]
		changed[slot] = struct{}{}
		delete(r.byName, name)
		r.bySlot[slot] = slices.DeleteFunc(r.bySlot[slot], func(peer *corev1.Pod) bool { return peer == old })
		if len(r.bySlot[slot]) == 0 {
			delete(r.bySlot, slot)
		}
		r.revisions[revision]--
		if r.revisions[revision] == 0 {
			delete(r.revisions, revision)
		}
	}
	if pod != nil {
		slot := r.book.slotOf(pod)
		changed[slot] = struct{}{}
		r.byName[name] = pod
		r.bySlot[slot] = append(r.bySlot[slot], pod)
		r.revisions[pod.Labels[appsv1.ControllerRevisionHashLabelKey]]++
	}
}

// Slots returns the Pods of each slot that has any. Neither the map nor its slices may be changed.
func (r *Roster[K, S]) Slots() map[K][]*corev1.Pod { return r.bySlot }

// Uses reports whether any Pod has this value in its label controller-revision-hash.
func (r *Roster[K, S]) Uses(revision string) bool { return r.revisions[revision] > 0 }

// Revisit requeues the owner at the given time, with the slot marked as changed. A zero time does nothing.
func (r *Roster[K, S]) Revisit(slot K, at time.Time) {
	if earlier, ok := r.revisits[slot]; at.IsZero() || ok && !at.Before(earlier) {
		return
	}
	r.revisits[slot] = at
	if r.nextVisit.IsZero() || at.Before(r.nextVisit) {
		r.nextVisit = at
		r.book.queue.AddAt(r.key, at)
	}
}

func (r *Roster[K, S]) collectRevisits(changed map[K]struct{}) {
	if now := r.book.clock.Now(); !r.nextVisit.After(now) {
		r.nextVisit = time.Time{}
		for slot, at := range r.revisits {
			if !at.After(now) {
				changed[slot] = struct{}{}
				delete(r.revisits, slot)
			} else if r.nextVisit.IsZero() || at.Before(r.nextVisit) {
				r.nextVisit = at
			}
		}
	}
	// A key has only one timer, and a retry may have used it, so set it again.
	if !r.nextVisit.IsZero() {
		r.book.queue.AddAt(r.key, r.nextVisit)
	}
}
