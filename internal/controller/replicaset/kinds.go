package replicaset

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// Register adds the ReplicaSet controller to a runtime.
func Register(rt *reconcile.Runtime) {
	register(rt, kind[*appsv1.ReplicaSet]{
		controller: "replicaset", component: "replicaset-controller",
		selector: func(rs *appsv1.ReplicaSet) labels.Selector { return pods.Selector(rs.Spec.Selector) },
		spec: func(rs *appsv1.ReplicaSet) spec {
			return spec{int(ptr.Deref(rs.Spec.Replicas, 1)), rs.Spec.MinReadySeconds, &rs.Spec.Template}
		},
		status:    func(rs *appsv1.ReplicaSet) appsv1.ReplicaSetStatus { return rs.Status },
		setStatus: func(rs *appsv1.ReplicaSet, status appsv1.ReplicaSetStatus) { rs.Status = status },

		reportsTerminating: rt.Release().Enabled("DeploymentReplicaSetTerminatingReplicas"),
	})
}

// RegisterReplicationController adds the controller of ReplicationControllers to a runtime.
func RegisterReplicationController(rt *reconcile.Runtime) {
	register(rt, kind[*corev1.ReplicationController]{
		controller: "replicationcontroller", component: "replication-controller",
		selector: func(rc *corev1.ReplicationController) labels.Selector {
			return labels.SelectorFromValidatedSet(rc.Spec.Selector)
		},
		spec: func(rc *corev1.ReplicationController) spec {
			return spec{int(ptr.Deref(rc.Spec.Replicas, 1)), rc.Spec.MinReadySeconds, rc.Spec.Template}
		},
		status:    replicationStatus,
		setStatus: setReplicationStatus,
	})
}

// kind is all that differs between ReplicaSets and ReplicationControllers.
type kind[T catalog.Object] struct {
	// component names both the ServiceAccount and the source of Events.
	controller, component string
	reportsTerminating    bool

	selector  func(T) labels.Selector
	spec      func(T) spec
	status    func(T) appsv1.ReplicaSetStatus
	setStatus func(T, appsv1.ReplicaSetStatus)
}

type spec struct {
	replicas        int
	minReadySeconds int32
	template        *corev1.PodTemplateSpec
}

func replicationStatus(rc *corev1.ReplicationController) appsv1.ReplicaSetStatus {
	from := rc.Status
	status := appsv1.ReplicaSetStatus{
		ObservedGeneration: from.ObservedGeneration, Replicas: from.Replicas, FullyLabeledReplicas: from.FullyLabeledReplicas,
		ReadyReplicas: from.ReadyReplicas, AvailableReplicas: from.AvailableReplicas,
	}
	for _, c := range from.Conditions {
		status.Conditions = append(status.Conditions, appsv1.ReplicaSetCondition{
			Type: appsv1.ReplicaSetConditionType(c.Type), Status: c.Status, LastTransitionTime: c.LastTransitionTime,
			Reason: c.Reason, Message: c.Message,
		})
	}
	return status
}

func setReplicationStatus(rc *corev1.ReplicationController, from appsv1.ReplicaSetStatus) {
	rc.Status = corev1.ReplicationControllerStatus{
		ObservedGeneration: from.ObservedGeneration, Replicas: from.Replicas, FullyLabeledReplicas: from.FullyLabeledReplicas,
		ReadyReplicas: from.ReadyReplicas, AvailableReplicas: from.AvailableReplicas,
	}
	for _, c := range from.Conditions {
		rc.Status.Conditions = append(rc.Status.Conditions, corev1.ReplicationControllerCondition{
			Type: corev1.ReplicationControllerConditionType(c.Type), Status: c.Status,
			LastTransitionTime: c.LastTransitionTime, Reason: c.Reason, Message: c.Message,
		})
	}
}
