// Package podcontrol creates and deletes a controller's Pods, and records the Events that say so.
package podcontrol

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/reconcile"
)

// MaxPerReconcile limits how many Pods a controller creates in one reconcile, so that other keys get a worker too.
const MaxPerReconcile = 2000

// Control creates and deletes Pods for one controller.
type Control struct {
	Client client.Client
	Events *reconcile.Recorder
}

// Create creates a Pod for its owner. It returns the server's error unwrapped, because conditions quote it. If
// client.IsNamespaceClosed(err), no Event is recorded, and the caller should stop without retrying.
func (c Control) Create(ctx context.Context, owner catalog.Object, pod *corev1.Pod) (*corev1.Pod, error) {
	created, err := client.Create(ctx, c.Client, pod)
	switch {
	case err == nil:
		c.Events.Normal(ctx, owner, "SuccessfulCreate", "Created pod: %s", created.Name)
	case !client.IsNamespaceClosed(err):
		c.Events.Warning(ctx, owner, "FailedCreate", "Error creating: %v", err)
	}
	return created, err
}

// Delete deletes one of the owner's Pods gracefully. It ignores NotFound.
func (c Control) Delete(ctx context.Context, owner catalog.Object, pod *corev1.Pod) error {
	err := c.Client.Delete(ctx, client.RefTo(catalog.For[*corev1.Pod](), pod), metav1.DeleteOptions{})
	switch {
	case err == nil:
		c.Events.Normal(ctx, owner, "SuccessfulDelete", "Deleted pod: %s", pod.Name)
	case apierrors.IsNotFound(err), apierrors.IsConflict(err): // A conflict means that a Pod of the same name replaced it.
	default:
		c.Events.Warning(ctx, owner, "FailedDelete", "Error deleting: %v", err)
		return fmt.Errorf("unable to delete pods: %w", err)
	}
	return nil
}
