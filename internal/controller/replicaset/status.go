package replicaset

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (c *controller[T]) statusOf(set T, t tally) appsv1.ReplicaSetStatus {
	status := appsv1.ReplicaSetStatus{
		ObservedGeneration: set.GetGeneration(), Replicas: t.active, FullyLabeledReplicas: t.fullyLabeled,
		ReadyReplicas: t.ready, AvailableReplicas: t.available,
	}
	if c.reportsTerminating {
		status.TerminatingReplicas = &t.terminating
	}
	return status
}

// withFailure returns the conditions after a reconcile. ReplicaFailure keeps its first message while the failures
// last, because each may name another Pod, and a status write would cut the back-off short.
func withFailure(conditions []appsv1.ReplicaSetCondition, reason string, failure error, now time.Time) []appsv1.ReplicaSetCondition {
	isFailure := func(c appsv1.ReplicaSetCondition) bool { return c.Type == appsv1.ReplicaSetReplicaFailure }
	conditions = slices.Clone(conditions)
	switch {
	case failure == nil:
		return slices.DeleteFunc(conditions, isFailure)
	case slices.ContainsFunc(conditions, isFailure):
		return conditions
	}
	return append(conditions, appsv1.ReplicaSetCondition{
		Type: appsv1.ReplicaSetReplicaFailure, Status: corev1.ConditionTrue,
		LastTransitionTime: metav1.NewTime(now), Reason: reason, Message: failure.Error(),
	})
}
