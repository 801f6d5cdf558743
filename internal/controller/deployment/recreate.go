package deployment

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

// recreate starts no Pod until every old one has stopped.
func (r *reconciliation) recreate(ctx context.Context) error {
	if err := r.shrinkOld(ctx, r.sum(wanted), wanted); err != nil {
		return err
	}
	mayRunPods := func(rs *appsv1.ReplicaSet) bool {
		return !isEmpty(rs) || slices.ContainsFunc(r.pods.ControlledBy(rs.Namespace, rs.UID), isStopping)
	}
	switch {
	case slices.ContainsFunc(r.old, mayRunPods):
		return nil
	case r.current == nil:
		return r.createCurrent(ctx)
	case wanted(r.current) != r.size.replicas:
		return r.resize(ctx, r.current, r.size.replicas)
	}
	return nil
}

func isStopping(pod *corev1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp != nil && !pods.IsFinished(pod)
}

// podChanged enqueues a Recreate Deployment when a Pod that it may be waiting for has stopped, or has lost its owner.
func (c *controller) podChanged(old, pod *corev1.Pod) {
	if !isStopping(old) {
		return
	}
	owner := metav1.GetControllerOfNoCopy(old)
	if owner == nil {
		return
	}
	rs := c.replicaSets.Get(reconcile.Key{Namespace: old.Namespace, Name: owner.Name})
	if rs == nil || isStopping(pod) && metav1.IsControlledBy(pod, rs) {
		return
	}
	if owner = metav1.GetControllerOfNoCopy(rs); owner != nil {
		key := reconcile.Key{Namespace: rs.Namespace, Name: owner.Name}
		if d := c.deployments.Get(key); d != nil && d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
			c.queue.Add(key)
		}
	}
}
