package replicaset

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"kinship.dev/kinship/internal/pods"
)

// count returns the numbers of a set's status, and when a Pod will next become available, if any will.
func count(s spec, active []*corev1.Pod, now time.Time) (status appsv1.ReplicaSetStatus, next time.Time) {
	fullyLabeled := labels.SelectorFromValidatedSet(s.template.Labels)
	for _, pod := range active {
		status.Replicas++
		if fullyLabeled.Matches(labels.Set(pod.Labels)) {
			status.FullyLabeledReplicas++
		}
		switch available, at := pods.Availability(pod, s.minReadySeconds, now); {
		case available:
			status.ReadyReplicas++
			status.AvailableReplicas++
		case !at.IsZero():
			status.ReadyReplicas++
			if next.IsZero() || at.Before(next) {
				next = at
			}
		}
	}
	return status, next
}

// withFailure returns the conditions after a turn. ReplicaFailure keeps its first message while the
// failures last: each may name another Pod, and writing it would cut the back-off short.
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
