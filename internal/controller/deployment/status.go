package deployment

import (
	"fmt"
	"math"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/reconcile"
)

// The reasons of the Progressing condition.
const (
	reasonCreated      = "NewReplicaSetCreated"
	reasonCreateFailed = "ReplicaSetCreateError"
	reasonFound        = "FoundNewReplicaSet"
	reasonUpdated      = "ReplicaSetUpdated"
	reasonComplete     = "NewReplicaSetAvailable"
	reasonTimedOut     = "ProgressDeadlineExceeded"
	reasonPaused       = "DeploymentPaused"
	reasonResumed      = "DeploymentResumed"
)

// countReplicas sets the status's numbers, and the Available condition.
func (t *turn) countReplicas() {
	s := t.status
	s.ObservedGeneration = t.d.Generation
	s.Replicas, s.UpdatedReplicas, s.ReadyReplicas, s.AvailableReplicas = 0, 0, 0, 0
	terminating, terminatingKnown := int32(0), true
	for _, rs := range t.all() {
		s.Replicas += rs.Status.Replicas
		s.ReadyReplicas += rs.Status.ReadyReplicas
		s.AvailableReplicas += rs.Status.AvailableReplicas
		terminating += ptr.Deref(rs.Status.TerminatingReplicas, 0)
		if rs.Status.TerminatingReplicas == nil && rs.Status.ObservedGeneration > 0 {
			terminatingKnown = false
		}
	}
	if t.current != nil {
		s.UpdatedReplicas = t.current.Status.Replicas
	}
	s.UnavailableReplicas = narrow(max(t.sum(wanted)-int(s.AvailableReplicas), 0))
	if s.TerminatingReplicas = nil; terminatingKnown {
		s.TerminatingReplicas = &terminating
	}
	if int(s.AvailableReplicas) >= t.size.minAvailable {
		t.setCondition(appsv1.DeploymentAvailable, corev1.ConditionTrue, "MinimumReplicasAvailable", "Deployment has minimum availability.")
	} else {
		t.setCondition(appsv1.DeploymentAvailable, corev1.ConditionFalse, "MinimumReplicasUnavailable", "Deployment does not have minimum availability.")
	}
}

func (t *turn) isComplete() bool {
	replicas := narrow(t.size.replicas)
	return t.status.Replicas == replicas && t.status.UpdatedReplicas == replicas && t.status.AvailableReplicas == replicas
}

func (t *turn) hasProgressed() bool {
	before, after := &t.d.Status, t.status
	return after.UpdatedReplicas > before.UpdatedReplicas || after.ReadyReplicas > before.ReadyReplicas ||
		after.AvailableReplicas > before.AvailableReplicas ||
		after.Replicas-after.UpdatedReplicas < before.Replicas-before.UpdatedReplicas
}

func (t *turn) hasDeadline() bool {
	return ptr.Deref(t.d.Spec.ProgressDeadlineSeconds, math.MaxInt32) != math.MaxInt32
}

// notePause stops and restarts the time that a rollout has, unless it has run out already.
func (t *turn) notePause() {
	switch reason := t.progressReason(); {
	case reason == reasonTimedOut:
	case t.d.Spec.Paused:
		t.setProgress(corev1.ConditionUnknown, reasonPaused, "Deployment is paused")
	case reason == reasonPaused:
		t.setProgress(corev1.ConditionUnknown, reasonResumed, "Deployment is resumed")
	}
}

// noteProgress sets the Progressing condition, and the timer for its deadline.
func (t *turn) noteProgress() {
	if !t.hasDeadline() {
		t.removeCondition(appsv1.DeploymentProgressing)
		return
	}
	subject := fmt.Sprintf("Deployment %q", t.d.Name)
	if t.current != nil {
		subject = fmt.Sprintf("ReplicaSet %q", t.current.Name)
	}
	switch {
	case t.progressReason() == reasonComplete && t.status.Replicas == t.status.UpdatedReplicas:
		// Scaling, and Pods that fail later, do not reopen a finished rollout.
	case t.isComplete():
		t.setProgress(corev1.ConditionTrue, reasonComplete, subject+" has successfully progressed.")
	case t.hasProgressed():
		t.replaceCondition(t.newCondition(appsv1.DeploymentProgressing, corev1.ConditionTrue, reasonUpdated, subject+" is progressing."))
	}
	if reason := t.progressReason(); reason == "" || reason == reasonComplete || reason == reasonTimedOut || t.current == nil && reason == reasonCreateFailed {
		return
	}
	deadline := t.condition(appsv1.DeploymentProgressing).LastUpdateTime.Add(time.Duration(*t.d.Spec.ProgressDeadlineSeconds) * time.Second)
	if t.now.After(deadline) {
		t.setProgress(corev1.ConditionFalse, reasonTimedOut, subject+" has timed out progressing.")
		return
	}
	// The stored time has lost up to a second.
	t.queue.AddAt(reconcile.KeyOf(t.d), deadline.Add(time.Second))
}

// noteReplicaFailure repeats a ReplicaSet's ReplicaFailure, the current one's before any other's.
func (t *turn) noteReplicaFailure() {
	for _, rs := range slices.Backward(t.all()) {
		for _, c := range rs.Status.Conditions {
			if c.Type == appsv1.ReplicaSetReplicaFailure {
				t.putCondition(appsv1.DeploymentCondition{
					Type: appsv1.DeploymentReplicaFailure, Status: c.Status, Reason: c.Reason, Message: c.Message,
					LastUpdateTime: c.LastTransitionTime, LastTransitionTime: c.LastTransitionTime,
				})
				return
			}
		}
	}
	t.removeCondition(appsv1.DeploymentReplicaFailure)
}
