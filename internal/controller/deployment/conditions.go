package deployment

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (t *turn) condition(name appsv1.DeploymentConditionType) *appsv1.DeploymentCondition {
	for i := range t.status.Conditions {
		if t.status.Conditions[i].Type == name {
			return &t.status.Conditions[i]
		}
	}
	return nil
}

func (t *turn) progressReason() string {
	if progress := t.condition(appsv1.DeploymentProgressing); progress != nil {
		return progress.Reason
	}
	return ""
}

// setProgress sets Progressing, which a Deployment has only if it has a deadline.
func (t *turn) setProgress(status corev1.ConditionStatus, reason, message string) {
	if t.hasDeadline() {
		t.setCondition(appsv1.DeploymentProgressing, status, reason, message)
	}
}

func (t *turn) setCondition(name appsv1.DeploymentConditionType, status corev1.ConditionStatus, reason, message string) {
	t.putCondition(t.newCondition(name, status, reason, message))
}

func (t *turn) newCondition(name appsv1.DeploymentConditionType, status corev1.ConditionStatus, reason, message string) appsv1.DeploymentCondition {
	now := metav1.NewTime(t.now).Rfc3339Copy()
	return appsv1.DeploymentCondition{Type: name, Status: status, Reason: reason, Message: message, LastUpdateTime: now, LastTransitionTime: now}
}

// putCondition leaves alone a condition that has the same status and reason, whatever its message.
func (t *turn) putCondition(c appsv1.DeploymentCondition) {
	if existing := t.condition(c.Type); existing == nil || existing.Status != c.Status || existing.Reason != c.Reason {
		t.replaceCondition(c)
	}
}

// replaceCondition puts the condition last, as Kubernetes does with each that it updates.
func (t *turn) replaceCondition(c appsv1.DeploymentCondition) {
	if existing := t.condition(c.Type); existing != nil && existing.Status == c.Status {
		c.LastTransitionTime = existing.LastTransitionTime
	}
	t.removeCondition(c.Type)
	t.status.Conditions = append(t.status.Conditions, c)
}

func (t *turn) removeCondition(name appsv1.DeploymentConditionType) {
	t.status.Conditions = slices.DeleteFunc(t.status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Type == name })
}
