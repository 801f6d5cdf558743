package kubelet

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

const reasonDeadline = "DeadlineExceeded"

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
	if pod.Spec.NodeName != "" && (old == nil || isNews(old, pod)) {
		k.podQueue.Add(reconcile.KeyOf(pod))
	}
}

// isNews reports whether a change gives a kubelet something to do. Its own writes do not.
func isNews(old, pod *corev1.Pod) bool {
	return old.UID != pod.UID || old.Spec.NodeName == "" || old.Generation != pod.Generation || len(pod.Spec.ReadinessGates) > 0 ||
		!ptr.Equal(old.DeletionGracePeriodSeconds, pod.DeletionGracePeriodSeconds) || !maps.Equal(old.Annotations, pod.Annotations) ||
		awaitsConfirmation(pod) && pods.IsFinished(pod) && !pods.IsFinished(old)
}

func awaitsConfirmation(pod *corev1.Pod) bool {
	return ptr.Deref(pod.DeletionGracePeriodSeconds, 0) > 0
}

func (k *kubelets) forget(pod *corev1.Pod) {
	if key := reconcile.KeyOf(pod); pod.Spec.NodeName != "" {
		k.podQueue.CancelTimer(key)
		k.waiters.drop(key)
		k.containers.forget(pod.UID)
	}
}

func (k *kubelets) syncPod(ctx context.Context, key reconcile.Key) error {
	pod := k.pods.Get(key)
	if pod == nil {
		return nil
	}
	node := k.nodes.Get(reconcile.Key{Name: pod.Spec.NodeName})
	if !answers(node) {
		return nil
	}
	h := k.host(node.Name)
	finished := pods.IsFinished(pod)
	if !finished {
		t := k.newTurn(ctx, node, h, pod)
		if t.play(); t.err != nil {
			return t.err
		}
		if err := t.publish(pod); client.IgnoreNotFound(err) != nil {
			return err
		} else if err != nil {
			k.forget(pod) // It went during the turn, which may have started something since.
			return nil
		}
		finished = pods.IsFinished(t.pod)
	}
	if finished && (awaitsConfirmation(pod) || pods.IsHalfRemoved(pod)) {
		return client.Delete(ctx, h.client, pod, *metav1.NewDeleteOptions(0))
	}
	return nil
}

// turn takes one Pod as far as it can go now, so that all of it costs one write. The Pod's status is
// the state machine's only memory.
type turn struct {
	*kubelets
	ctx  context.Context
	node *corev1.Node
	host *host
	// pod shares all but its status with the cache.
	pod *corev1.Pod
	// now has whole seconds, as stored times do.
	now                     metav1.Time
	inits, mains, ephemeral []container

	// firstToStop is false in the later turns of a slow shutdown, which has been announced.
	firstToStop bool
	// inHook means that a container waits for its postStart hook, so that no other starts.
	inHook bool
	lost   bool
	next   time.Time
	events []event
	// err is a failure to read what the Pod needs.
	err error
}

func (k *kubelets) newTurn(ctx context.Context, node *corev1.Node, h *host, cached *corev1.Pod) *turn {
	pod := &corev1.Pod{ObjectMeta: cached.ObjectMeta, Spec: cached.Spec, Status: *cached.Status.DeepCopy()}
	t := &turn{kubelets: k, ctx: ctx, node: node, host: h, pod: pod, now: wholeSeconds(k.rt.Clock().Now())}
	t.inits = containersOf(pod, pod.Spec.InitContainers, &pod.Status.InitContainerStatuses, roleInit)
	t.mains = containersOf(pod, pod.Spec.Containers, &pod.Status.ContainerStatuses, roleMain)
	var ephemeral []corev1.Container
	for _, c := range pod.Spec.EphemeralContainers {
		ephemeral = append(ephemeral, corev1.Container(c.EphemeralContainerCommon))
	}
	t.ephemeral = containersOf(pod, ephemeral, &pod.Status.EphemeralContainerStatuses, roleEphemeral)
	return t
}

func wholeSeconds(t time.Time) metav1.Time { return metav1.NewTime(t.Truncate(time.Second)) }

func (t *turn) play() {
	status := &t.pod.Status
	t.firstToStop = status.ObservedGeneration != t.pod.Generation
	status.ObservedGeneration = t.pod.Generation
	if status.StartTime == nil {
		status.StartTime = new(t.now)
		t.reportHost()
	}
	t.enforceDeadline()
	if !t.isEnding() && t.setUp() {
		t.runContainers()
	}
	stopped := t.isEnding() && t.stopContainers()
	status.Phase = t.phase(stopped)
	t.setConditions()
}

func (t *turn) reportHost() {
	for _, address := range t.node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			t.pod.Status.HostIP, t.pod.Status.HostIPs = address.Address, []corev1.HostIP{{IP: address.Address}}
			return
		}
	}
}

func (t *turn) enforceDeadline() {
	status, limit := &t.pod.Status, t.pod.Spec.ActiveDeadlineSeconds
	if limit == nil || status.Reason == reasonDeadline {
		return
	}
	if deadline := status.StartTime.Add(pods.Seconds(*limit)); deadline.After(t.now.Time) {
		t.next = earlier(t.next, deadline)
		return
	}
	status.Reason, status.Message = reasonDeadline, "Pod was active on the node longer than the specified deadline"
	t.firstToStop = true
	t.events = append(t.events, event{kind: notable, reason: status.Reason, message: status.Message})
}

// isEnding reports whether the Pod will start no more containers.
func (t *turn) isEnding() bool {
	return t.pod.DeletionTimestamp != nil || t.pod.Status.Reason == reasonDeadline ||
		slices.ContainsFunc(t.inits, func(c container) bool { return c.role == roleInit && c.hasEnded() && !c.hasSucceeded() }) ||
		all(t.mains, container.hasEnded)
}

// setUp mounts the Pod's volumes and gives it an address, once, and reports whether that is done.
func (t *turn) setUp() bool {
	status := &t.pod.Status
	if status.PodIP != "" {
		return true
	}
	if problem := t.mountProblem(); problem != "" {
		t.events = append(t.events, event{kind: warning, reason: "FailedMount", message: problem})
		return false
	}
	if status.PodIP = status.HostIP; !t.pod.Spec.HostNetwork || status.HostIP == "" {
		status.PodIP = t.addresses.take()
	}
	status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
	if t.processes != nil {
		// A process may be told the address, which is the Pod's only once it is written.
		t.next = t.now.Time
		return false
	}
	return true
}

func (t *turn) runContainers() {
	for _, c := range t.ephemeral {
		t.advance(c)
	}
	initialized := slices.ContainsFunc(t.mains, container.hasRun)
	for _, c := range t.inits {
		if !initialized || c.role == roleSidecar {
			t.advance(c)
		}
		if !initialized && !c.letsNextStart() {
			return
		}
	}
	for _, c := range t.mains {
		t.advance(c)
	}
}

// stopContainers reports whether all have stopped. Sidecars outlive the others, and go in reverse.
func (t *turn) stopContainers() bool {
	stopped := true
	every := slices.Concat(t.inits, t.mains, t.ephemeral)
	for _, c := range every {
		if c.podEnds = true; c.role != roleSidecar {
			stopped = t.stop(c) && stopped
		}
	}
	for _, c := range slices.Backward(t.inits) {
		c.podEnds = true
		stopped = stopped && t.stop(c)
	}
	if !stopped {
		return false
	}
	wouldHaveStarted := len(t.incompleteInits()) == 0
	for _, c := range every {
		switch {
		case c.hasEnded():
		case c.hasRun():
			c.status.State, c.status.LastTerminationState = c.status.LastTerminationState, corev1.ContainerState{}
		case wouldHaveStarted:
			c.status.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
				ExitCode: exitKilled, Reason: "ContainerStatusUnknown", Message: "The container could not be located when the pod was terminated",
			}}
		}
	}
	return true
}

func (t *turn) phase(stopped bool) corev1.PodPhase {
	switch {
	case stopped && t.pod.Status.Reason != reasonDeadline && all(t.mains, container.hasSucceeded):
		return corev1.PodSucceeded
	case stopped:
		return corev1.PodFailed
	case t.lost:
		return corev1.PodUnknown
	case all(t.mains, container.hasRun):
		return corev1.PodRunning
	}
	return corev1.PodPending
}

// publish writes what the turn has made of the cached Pod, and arranges the next turn.
func (t *turn) publish(cached *corev1.Pod) error {
	status := &t.pod.Status
	if status.Phase != cached.Status.Phase || !equality.Semantic.DeepEqual(status, &cached.Status) {
		target := client.RefTo(catalog.For[*corev1.Pod](), cached)
		_, err := t.host.client.Edit(t.ctx, target, "status", func(live catalog.Object) (bool, error) {
			if live.GetResourceVersion() != cached.ResourceVersion {
				return false, client.Stale(target)
			}
			live.(*corev1.Pod).Status = *status
			return true, nil
		})
		if err != nil {
			return err
		}
	}
	t.recordEvents()
	if !t.next.IsZero() && !pods.IsFinished(t.pod) {
		t.podQueue.AddAt(reconcile.KeyOf(cached), t.next)
	}
	return nil
}

func all(containers []container, is func(container) bool) bool {
	return !slices.ContainsFunc(containers, func(c container) bool { return !is(c) })
}
