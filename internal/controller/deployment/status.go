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
func (r *reconciliation) countReplicas() {
	s := r.status
	s.ObservedGeneration = r.d.Generation
	s.Replicas, s.UpdatedReplicas, s.ReadyReplicas, s.AvailableReplicas = 0, 0, 0, 0
	terminating, terminatingKnown := int32(0), r.release.Enabled("DeploymentReplicaSetTerminatingReplicas")
	for _, rs := range r.all() {
		s.Replicas += rs.Status.Replicas
		s.ReadyReplicas += rs.Status.ReadyReplicas
		s.AvailableReplicas += rs.Status.AvailableReplicas
		terminating += ptr.Deref(rs.Status.TerminatingReplicas, 0)
		if rs.Status.TerminatingReplicas == nil && rs.Status.ObservedGeneration > 0 {
			terminatingKnown = false
		}
	}
	if r.current != nil {
		s.UpdatedReplicas = r.current.Status.Replicas
	}
	s.UnavailableReplicas = clampInt32(max(r.sum(wanted)-int(s.AvailableReplicas), 0))
	s.TerminatingReplicas = nil
	if terminatingKnown {
		s.TerminatingReplicas = &terminating
	}
	if int(s.AvailableReplicas) >= r.size.minAvailable {
		r.setCondition(appsv1.DeploymentAvailable, corev1.ConditionTrue, "MinimumReplicasAvailable", "Deployment has minimum availability.")
	} else {
		r.setCondition(appsv1.DeploymentAvailable, corev1.ConditionFalse, "MinimumReplicasUnavailable",
			"Deployment does not have minimum availability.")
	}
}

func (r *reconciliation) isComplete() bool {
	replicas := clampInt32(r.size.replicas)
	return r.status.Replicas == replicas && r.status.UpdatedReplicas == replicas && r.status.AvailableReplicas == replicas
}

func (r *reconciliation) hasProgressed() bool {
	before, after := &r.d.Status, r.status
	return after.UpdatedReplicas > before.UpdatedReplicas || after.ReadyReplicas > before.ReadyReplicas ||
		after.AvailableReplicas > before.AvailableReplicas ||
		after.Replicas-after.UpdatedReplicas < before.Replicas-before.UpdatedReplicas
}

func (r *reconciliation) hasDeadline() bool {
	return ptr.Deref(r.d.Spec.ProgressDeadlineSeconds, math.MaxInt32) != math.MaxInt32
}

// notePause records a pause or a resume, which stops or restarts the progress deadline, unless that has already
// passed.
func (r *reconciliation) notePause() {
	switch reason := r.progressReason(); {
	case reason == reasonTimedOut:
	case r.d.Spec.Paused:
		r.setProgress(corev1.ConditionUnknown, reasonPaused, "Deployment is paused")
	case reason == reasonPaused:
		r.setProgress(corev1.ConditionUnknown, reasonResumed, "Deployment is resumed")
	}
}

// noteProgress sets the Progressing condition, and the timer for its deadline.
func (r *reconciliation) noteProgress() {
	if !r.hasDeadline() {
		r.removeCondition(appsv1.DeploymentProgressing)
		return
	}
	subject := fmt.Sprintf("Deployment %q", r.d.Name)
	if r.current != nil {
		subject = fmt.Sprintf("ReplicaSet %q", r.current.Name)
	}
	switch {
	case r.progressReason() == reasonComplete && r.status.Replicas == r.status.UpdatedReplicas:
		// Scaling, and Pods that fail later, do not reopen a finished rollout.
	case r.isComplete():
		r.setProgress(corev1.ConditionTrue, reasonComplete, subject+" has successfully progressed.")
	case r.hasProgressed():
		r.replaceCondition(r.newCondition(appsv1.DeploymentProgressing, corev1.ConditionTrue, reasonUpdated, subject+" is progressing."))
	}
	reason := r.progressReason()
	createFailed := r.current == nil && reason == reasonCreateFailed
	if reason == "" || reason == reasonComplete || reason == reasonTimedOut || createFailed {
		return
	}
	timeout := time.Duration(*r.d.Spec.ProgressDeadlineSeconds) * time.Second
	deadline := r.condition(appsv1.DeploymentProgressing).LastUpdateTime.Add(timeout)
	if r.now.After(deadline) {
		r.setProgress(corev1.ConditionFalse, reasonTimedOut, subject+" has timed out progressing.")
		return
	}
	// The stored time was truncated to the second.
	r.queue.AddAt(reconcile.KeyOf(r.d), deadline.Add(time.Second))
}

// noteReplicaFailure copies a ReplicaSet's ReplicaFailure condition, preferring the current ReplicaSet's.
func (r *reconciliation) noteReplicaFailure() {
	for _, rs := range slices.Backward(r.all()) {
		for _, c := range rs.Status.Conditions {
			if c.Type == appsv1.ReplicaSetReplicaFailure {
				r.putCondition(appsv1.DeploymentCondition{
					Type: appsv1.DeploymentReplicaFailure, Status: c.Status, Reason: c.Reason, Message: c.Message,
					LastUpdateTime: c.LastTransitionTime, LastTransitionTime: c.LastTransitionTime,
				})
				return
			}
		}
	}
	r.removeCondition(appsv1.DeploymentReplicaFailure)
}
