// Package scheduler assigns Pods to nodes, one at a time, with kube-scheduler's default plugins. It keeps running totals for
// each node and selector, so that scheduling one Pod does not have to look at all the others.
package scheduler

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/flowcontrol"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/scheduler/devices"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// Scheduled Events are rate-limited, because each costs about as much as the binding.
const (
	eventsPerSecond = 50
	eventBurst      = 500
)

// bindTimeout is how long a Pod keeps its room on a node while it waits for its volumes or devices.
const bindTimeout = 10 * time.Minute

// maxNote is the longest note that an Event may have.
const maxNote = 1024

type scheduler struct {
	rt          *reconcile.Runtime
	client      client.Client
	events      *reconcile.Reporter
	eventBudget flowcontrol.PassiveRateLimiter
	plugins     []plugin
	devices     *devices.Plugin

	pods       *reconcile.Cache[*corev1.Pod]
	nodes      *reconcile.Cache[*corev1.Node]
	namespaces *reconcile.Cache[*corev1.Namespace]
	budgets    *reconcile.Cache[*policyv1.PodDisruptionBudget]
	storage    storageCaches
	workloads  workloadCaches
	// interrupted queues an Event for each attempt whose Pod was deleted while it waited for a preBind hook.
	interrupted *reconcile.Queue[*attempt]

	// mu guards the rest. It is held for a whole attempt, so that no change is missed between a failed attempt and the Pod
	// starting to wait.
	mu        sync.Mutex
	nodeCache nodeCache
	queue     podQueue
	// binding has the attempts that have chosen a node, and wait for a preBind hook.
	binding map[reconcile.Key]*attempt
}

// Register adds the scheduler to a runtime.
func Register(rt *reconcile.Runtime) {
	cluster := rt.Client(client.Identity{User: "system:kube-scheduler", Groups: []string{"system:authenticated"}, Manager: "kube-scheduler"})
	s := &scheduler{
		rt: rt, client: cluster, events: rt.Reporter(cluster, corev1.DefaultSchedulerName),
		eventBudget: flowcontrol.NewTokenBucketPassiveRateLimiterWithClock(eventsPerSecond, eventBurst, rt.Clock()),
		pods:        reconcile.CacheOf[*corev1.Pod](rt),
		nodes:       reconcile.CacheOf[*corev1.Node](rt),
		namespaces:  reconcile.CacheOf[*corev1.Namespace](rt),
		budgets:     reconcile.CacheOf[*policyv1.PodDisruptionBudget](rt),
		storage:     newStorageCaches(rt),
		workloads: workloadCaches{
			services:     reconcile.CacheOf[*corev1.Service](rt).NewIndex(firstSelected),
			controllers:  reconcile.CacheOf[*corev1.ReplicationController](rt),
			replicaSets:  reconcile.CacheOf[*appsv1.ReplicaSet](rt),
			statefulSets: reconcile.CacheOf[*appsv1.StatefulSet](rt),
		},
		nodeCache: newNodeCache(), binding: map[reconcile.Key]*attempt{},
	}
	s.plugins, s.devices = s.defaultPlugins(), s.newDevices()
	s.queue = newPodQueue(reconcile.NewQueue(rt, "scheduler", s.reconcile).Serial())
	s.interrupted = reconcile.NewQueue(rt, "scheduler", s.reportInterrupted)
	s.watch()
}

// isPending reports whether the Pod is for this scheduler, and has no node yet.
func isPending(pod *corev1.Pod) bool {
	return pod != nil && pod.Spec.NodeName == "" && pod.Spec.SchedulerName == corev1.DefaultSchedulerName && pods.IsActive(pod)
}

// isOurs reports whether the Pod is ready for this scheduler.
func isOurs(pod *corev1.Pod) bool { return isPending(pod) && len(pod.Spec.SchedulingGates) == 0 }

// reconcile schedules a Pod, after the queued Pods of higher priority.
func (s *scheduler) reconcile(ctx context.Context, key reconcile.Key) error {
	s.mu.Lock()
	ahead := s.queue.take(key)
	s.mu.Unlock()
	for _, other := range ahead {
		_ = s.schedule(ctx, other) // If it fails, the Pod's own reconcile, which is still to come, tries again.
		s.rt.Sync()
	}
	return client.IgnoreNotFound(s.schedule(ctx, key))
}

func (s *scheduler) schedule(ctx context.Context, key reconcile.Key) error {
	a := s.decide(key)
	if a == nil {
		return nil
	}
	act := s.bind
	if a.chosen == "" {
		act = s.refuse
	}
	err := act(ctx, a)
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.queue.stopWaiting(key)
		s.abandonBinding(key)
	}
	return err
}

// decide runs an attempt, or returns the one that is binding the Pod. It returns nil if there is nothing to do.
func (s *scheduler) decide(key reconcile.Key) *attempt {
	s.mu.Lock()
	defer s.mu.Unlock()
	pod := s.pods.Get(key)
	if !isOurs(pod) {
		return nil
	}
	a := s.binding[key]
	if a == nil {
		if s.queue.isWaiting(key) || s.holdBack(pod) {
			return nil
		}
		a = s.newAttempt(pod)
		a.run()
	}
	switch {
	case a.chosen == "":
		s.queue.wait(pod, a.retryOn)
	case a.needsPreBind():
		if s.binding[key] == nil {
			// The Pod takes its room now, because its volumes or devices may tie it to this node.
			s.binding[key], a.deadline = a, s.rt.Clock().Now().Add(bindTimeout)
			s.nodeCache.add(pod, a.chosen)
			s.queue.note(podsMoved)
		}
		s.queue.wait(pod, storageChanged|devicesChanged)
	}
	return a
}

func (s *scheduler) holdBack(pod *corev1.Pod) bool {
	for _, p := range s.plugins {
		if p.holdsBack == nil {
			continue
		}
		if until := p.holdsBack(pod); until != 0 {
			s.queue.wait(pod, until)
			return true
		}
	}
	return false
}

// abandonBinding frees the room that a Pod holds while it waits to be bound. It needs s.mu held.
func (s *scheduler) abandonBinding(key reconcile.Key) {
	if a := s.binding[key]; a != nil {
		delete(s.binding, key)
		s.queue.work.CancelTimer(key)
		s.nodeCache.remove(a.pod.UID)
		s.queue.note(podsMoved | podLeft)
	}
}

func (s *scheduler) bind(ctx context.Context, a *attempt) error {
	pod, key := a.pod, reconcile.KeyOf(a.pod)
	ready, err := s.preBind(ctx, a)
	if err == nil && !ready {
		s.queue.work.AddAt(key, a.deadline)
		return nil
	}
	if err == nil {
		err = s.client.Bind(ctx, &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
			Target:     corev1.ObjectReference{Kind: "Node", Name: a.chosen},
		})
		if err != nil {
			err = fmt.Errorf("running Bind plugin %q: %w", "DefaultBinder", err)
		}
	}
	if err != nil {
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) && !client.IsNamespaceClosed(err) {
			_ = s.report(ctx, pod, corev1.PodReasonSchedulerError, err.Error(), "")
		}
		return err
	}
	if s.eventBudget.TryAccept() {
		s.events.Report(ctx, reconcile.Report{
			Regarding: reconcile.Involved(pod), Type: corev1.EventTypeNormal, Reason: "Scheduled", Action: "Binding",
			Note: fmt.Sprintf("Successfully assigned %s to %s", key, a.chosen),
		})
	}
	return nil
}

// preBind runs the preBind hooks in order, up to the first that is not ready.
func (s *scheduler) preBind(ctx context.Context, a *attempt) (ready bool, err error) {
	if !a.needsPreBind() {
		return true, nil
	}
	if s.rt.Release().Enabled("NominatedNodeNameForExpectation") {
		if err := s.nominate(ctx, a.pod, a.chosen); err != nil {
			return false, err
		}
	}
	if !s.rt.Clock().Now().Before(a.deadline) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, 0)
		defer cancel()
	}
	for i := range a.hooks {
		h := &a.hooks[i]
		if h.preBind == nil {
			continue
		}
		if node := s.nodes.Get(reconcile.Key{Name: a.chosen}); node == nil {
			err = fmt.Errorf("failed to get node %[1]q: node %[1]q not found", a.chosen)
		} else if ready, err = h.preBind(ctx, node); err == nil && !ready {
			err = ctx.Err()
		}
		if err != nil {
			return false, s.plugins[i].preBindError(err)
		}
		if !ready {
			return false, nil
		}
		a.hooksPassed.Store(int32(i) + 1)
	}
	return true, nil
}

// refuse carries out an attempt that found no node.
func (s *scheduler) refuse(ctx context.Context, a *attempt) error {
	if a.failure != nil {
		return s.report(ctx, a.pod, corev1.PodReasonSchedulerError, a.failure.Error(), "")
	}
	var err error
	for _, write := range a.writes {
		err = errors.Join(err, write(ctx))
	}
	if err != nil {
		a.nominated = ""
	}
	return errors.Join(err, s.report(ctx, a.pod, corev1.PodReasonUnschedulable, a.refusal, a.nominated))
}

// reportInterrupted writes the Event about a Pod that was deleted while it waited for a preBind hook.
func (s *scheduler) reportInterrupted(ctx context.Context, a *attempt) error {
	if i := slices.IndexFunc(a.hooks, func(h hooks) bool { return h.podGone != nil }); i >= int(a.hooksPassed.Load()) {
		s.warn(ctx, a.pod, s.plugins[i].preBindError(a.hooks[i].podGone).Error())
	}
	return nil
}

// warn writes a FailedScheduling Event.
func (s *scheduler) warn(ctx context.Context, pod *corev1.Pod, note string) {
	if len(note) > maxNote {
		note = note[:maxNote-len(" ...")] + " ..."
	}
	s.events.Report(ctx, reconcile.Report{
		Regarding: reconcile.Involved(pod), Type: corev1.EventTypeWarning, Reason: "FailedScheduling", Action: "Scheduling", Note: note,
	})
}

// report records a failed attempt: in an Event, in the PodScheduled condition, and in the Pod's nominated node.
func (s *scheduler) report(ctx context.Context, pod *corev1.Pod, reason, message, nominated string) error {
	s.warn(ctx, pod, message)
	said := pods.Condition(pod, corev1.PodScheduled)
	if said != nil && said.Message == message && said.ObservedGeneration == pod.Generation && pod.Status.NominatedNodeName == nominated &&
		reason == corev1.PodReasonUnschedulable {
		return nil
	}
	_, err := client.EditStatus(ctx, s.client, pod, func(live *corev1.Pod) bool {
		changed := pods.SetCondition(live, corev1.PodCondition{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: reason, Message: message,
			LastTransitionTime: metav1.NewTime(s.rt.Clock().Now()), ObservedGeneration: pod.Generation,
		})
		changed = changed || live.Status.NominatedNodeName != nominated
		live.Status.NominatedNodeName = nominated
		return changed && live.Spec.NodeName == ""
	})
	return client.IgnoreNotFound(err)
}

// nominate sets or clears the nominated node of a Pod that is not bound yet.
func (s *scheduler) nominate(ctx context.Context, pod *corev1.Pod, node string) error {
	_, err := client.EditStatus(ctx, s.client, pod, func(live *corev1.Pod) bool {
		changed := live.Spec.NodeName == "" && live.Status.NominatedNodeName != node
		live.Status.NominatedNodeName = node
		return changed
	})
	return client.IgnoreNotFound(err)
}
