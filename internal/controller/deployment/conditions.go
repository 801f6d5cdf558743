package deployment

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (r *reconciliation) condition(name appsv1.DeploymentConditionType) *appsv1.DeploymentCondition {
	for i := range r.status.Conditions {
		if r.status.Conditions[i].Type == name {
			return &r.status.Conditions[i]
		}
	}
	return nil
}

func (r *reconciliation) progressReason() string {
	if progress := r.condition(appsv1.DeploymentProgressing); progress != nil {
		return progress.Reason
	}
	return ""
}

// setProgress sets Progressing, which a Deployment has only if it has a deadline.
func (r *reconciliation) setProgress(status corev1.ConditionStatus, reason, message string) {
	if r.hasDeadline() {
		r.setCondition(appsv1.DeploymentProgressing, status, reason, message)
	}
}

func (r *reconciliation) setCondition(name appsv1.DeploymentConditionType, status corev1.ConditionStatus, reason, message string) {
	r.putCondition(r.newCondition(name, status, reason, message))
}

func (r *reconciliation) newCondition(
	name appsv1.DeploymentConditionType, status corev1.ConditionStatus, reason, message string,
) appsv1.DeploymentCondition {
	now := metav1.NewTime(r.now).Rfc3339Copy()
	return appsv1.DeploymentCondition{
		Type: name, Status: status, Reason: reason, Message: message, LastUpdateTime: now, LastTransitionTime: now,
	}
}

// putCondition leaves alone a condition that has the same status and reason, whatever its message.
func (r *reconciliation) putCondition(c appsv1.DeploymentCondition) {
	if existing := r.condition(c.Type); existing == nil || existing.Status != c.Status || existing.Reason != c.Reason {
		r.replaceCondition(c)
	}
}

// replaceCondition moves the condition to the end of the list, as Kubernetes does when it updates one.
func (r *reconciliation) replaceCondition(c appsv1.DeploymentCondition) {
	if existing := r.condition(c.Type); existing != nil && existing.Status == c.Status {
		c.LastTransitionTime = existing.LastTransitionTime
	}
	r.removeCondition(c.Type)
	r.status.Conditions = append(r.status.Conditions, c)
}

func (r *reconciliation) removeCondition(name appsv1.DeploymentConditionType) {
	r.status.Conditions = slices.DeleteFunc(r.status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Type == name })
}
