package kubelet

import (
	"context"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/dynamic-resource-allocation/resourceclaim"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// statusSyncPeriod is how long a real kubelet may take to correct a status that another writer changed.
const statusSyncPeriod = 10 * time.Second

func (k *kubelets) podChanged(old, pod *corev1.Pod) {
	switch {
	case pod == nil:
		k.addresses.moved(old.Status.PodIP, "")
		k.forget(old)
		return
	case old == nil:
		k.addresses.moved("", pod.Status.PodIP)
	default:
		k.addresses.moved(old.Status.PodIP, pod.Status.PodIP)
	}
	if pod.Spec.NodeName == "" {
		return
	}
	overwritten := k.admitted.observe(old, pod)
	switch {
	case old == nil || needsSync(old, pod):
		k.podQueue.Add(reconcile.KeyOf(pod))
	case overwritten:
		k.podQueue.AddAfter(reconcile.KeyOf(pod), statusSyncPeriod)
	}
}

// needsSync reports whether a change gives the kubelet something to do. Its own status writes do not.
func needsSync(old, pod *corev1.Pod) bool {
	switch {
	case old.UID != pod.UID, old.Spec.NodeName == "", old.Generation != pod.Generation, len(pod.Spec.ReadinessGates) > 0:
		return true
	case !ptr.Equal(old.DeletionGracePeriodSeconds, pod.DeletionGracePeriodSeconds), !maps.Equal(old.Annotations, pod.Annotations):
		return true
	case !resourceclaim.PodStatusEqual(old.Status.ResourceClaimStatuses, pod.Status.ResourceClaimStatuses):
		return true
	}
	return awaitsConfirmation(pod) && pods.IsFinished(pod) && !pods.IsFinished(old)
}

// awaitsConfirmation reports whether a deleted Pod stays until its kubelet deletes it again, with no grace period.
func awaitsConfirmation(pod *corev1.Pod) bool {
	return ptr.Deref(pod.DeletionGracePeriodSeconds, 0) > 0
}

func (k *kubelets) forget(pod *corev1.Pod) {
	if pod.Spec.NodeName == "" {
		return
	}
	key := reconcile.KeyOf(pod)
	k.podQueue.CancelTimer(key)
	k.waiters.drop(key)
	k.admitted.release(pod.UID)
	k.containers.forget(pod.UID)
}

func (k *kubelets) syncPod(ctx context.Context, key reconcile.Key) error {
	pod := k.pods.Get(key)
	if pod == nil {
		return nil
	}
	node := k.nodes.Get(reconcile.Key{Name: pod.Spec.NodeName})
	if !isReachable(node) {
		return nil
	}
	h := k.host(node.Name)
	finished := pods.IsFinished(pod)
	if !finished {
		s := &podSync{kubelets: k, ctx: ctx, node: node, host: h, now: wholeSeconds(k.rt.Clock().Now())}
		err := s.sync(pod)
		if apierrors.IsNotFound(err) {
			k.forget(pod) // The Pod went during the sync, which may have started a container since.
			return nil
		}
		if err != nil {
			return err
		}
		finished = pods.IsFinished(s.pod)
	}
	if finished && (awaitsConfirmation(pod) || pods.IsHalfRemoved(pod)) && !k.removals.isPaused(key) {
		return client.Delete(ctx, h.client, pod, *metav1.NewDeleteOptions(0))
	}
	return nil
}

// podSync is one reconcile of a Pod. It takes the Pod as far as it can go now, and then writes the status once.
type podSync struct {
	*kubelets
	ctx  context.Context
	node *corev1.Node
	host *host
	// now has whole seconds, as stored times do.
	now metav1.Time

	// pod shares everything but its status with the cache. The containers point into it.
	pod                     *corev1.Pod
	inits, mains, ephemeral []container
	memory                  podMemory

	// announceStops is false in the later syncs of a slow shutdown, whose Killing Events have been recorded.
	announceStops bool
	// inHook means that a container is running its postStart hook, so that no other may start.
	inHook bool
	// awaitsAddress means that containers start in the next sync, once the Pod's new address is written.
	awaitsAddress bool
	// cutShort means that the Pod has failed only because it was deleted before all its containers had started.
	cutShort bool
	// lost means that the phase is Unknown.
	lost bool

	// next, unless it is zero, is when to sync again.
	next   time.Time
	events []event
	// pulled has the Observation.Pulled of each container that has one.
	pulled map[string]string
	// err is a failure to read an object that the Pod refers to.
	err error
}

func wholeSeconds(t time.Time) metav1.Time { return metav1.NewTime(t.Truncate(time.Second)) }

func (s *podSync) sync(cached *corev1.Pod) error {
	s.pod = &corev1.Pod{ObjectMeta: cached.ObjectMeta, Spec: cached.Spec, Status: *cached.Status.DeepCopy()}
	before, wasAdmitted := s.admitted.recall(cached.UID)
	s.memory = before
	if before.status != nil && !sameReport(before.status, &cached.Status) {
		restoreStatus(s.pod, before.status)
	}
	if wasAdmitted || s.admit() {
		s.advancePod()
	}

	err := s.err
	if err == nil {
		// The cache may deliver the write before it returns, and must then recognize it as the kubelet's own.
		s.memory.status = &s.pod.Status
		s.admitted.remember(cached.UID, s.memory)
		err = s.writeStatus(cached)
	}
	switch {
	case err == nil:
		s.recordEvents()
		if !s.next.IsZero() && !pods.IsFinished(s.pod) {
			s.podQueue.AddAt(reconcile.KeyOf(cached), s.next)
		}
	case wasAdmitted:
		s.admitted.remember(cached.UID, before)
	default:
		s.admitted.release(cached.UID)
	}
	return err
}

func (s *podSync) writeStatus(cached *corev1.Pod) error {
	status := &s.pod.Status
	if status.Phase == cached.Status.Phase && equality.Semantic.DeepEqual(status, &cached.Status) {
		return nil
	}
	target := client.RefTo(catalog.For[*corev1.Pod](), cached)
	_, err := s.host.client.Edit(s.ctx, target, "status", func(live catalog.Object) (bool, error) {
		if live.GetResourceVersion() != cached.ResourceVersion {
			return false, client.Stale(target)
		}
		live.(*corev1.Pod).Status = *status
		return true, nil
	})
	return err
}

// syncAt asks for another sync no later than a time. The zero time asks for none.
func (s *podSync) syncAt(t time.Time) { s.next = earlier(s.next, t) }

// earlier returns the earlier of two times, of which zero means never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
